"""What LVIS and Open Images share: each image is labelled for only some of the classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags
from detbench.plugin import Dataset, Note, Pair, Tags

KEY_FACTOR = 2_654_435_761  # Above any class count, and odd, which spreads images over the low bits.


def is_federated(truth: Dataset) -> bool:
    """Ground truth without verified labels is taken to be labelled for every class, on every image."""
    # LVIS's lists may all be empty. Open Images' are empty when the file of labels was not read.
    return "incomplete" in truth.tags or any(map(len, image_tags(truth, "absent", "present")))


def as_federated(pair: Pair) -> Pair:
    """For a cluster's share of a federated dataset, whose own images may have no verified labels."""
    if is_federated(pair.truth):
        return pair
    nothing = np.empty(0, dtype=np.int64)
    return replace(pair, truth=replace(pair.truth, tags={**pair.truth.tags, "incomplete": Tags(nothing, nothing)}))


def image_tags(truth: Dataset, *facts: str) -> list[Tags]:
    return [truth.tags[fact] for fact in facts if fact in truth.tags]


def is_tagged(detections: Dataset | engine.Detections, tags: Sequence[Tags]) -> Flags:
    """Whether any of the tags holds for each detection's image and class."""
    keys = [tag.image * KEY_FACTOR + tag.label for tag in tags if tag.image is not None]
    listed = np.sort(np.concatenate([*keys, [np.iinfo(np.int64).max]]))  # The last one ends every search.
    wanted = detections.image * KEY_FACTOR + detections.label
    # A small table rules out most, which spares them the search.
    occupied = np.zeros(2 ** (16 * len(listed)).bit_length(), dtype=np.bool_)
    occupied[listed & (len(occupied) - 1)] = True
    tagged: Flags = occupied[wanted & (len(occupied) - 1)]
    rows = np.flatnonzero(tagged)
    tagged[rows] = listed[np.searchsorted(listed, wanted[rows])] == wanted[rows]
    return tagged


def no_labels_note(truth: Dataset, metric: str, remedy: str, setting: str = "") -> Note:
    cause = (
        f"{truth.origin} has no verified labels, so {metric} takes every image as labelled for every class. "
        "If it is not, the figures are too low, and not comparable with published ones."
    )
    return Note.of("no-verified-labels", 1, "", cause, remedy=remedy, setting=setting)
