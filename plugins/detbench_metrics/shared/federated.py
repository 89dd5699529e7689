"""What LVIS and Open Images share: each image is labelled for only some of the classes."""

from collections.abc import Sequence

import numpy as np

from detbench.hooks.helpers import Flags, Ints
from detbench.plugin import Dataset, Note, Tags

KEY_FACTOR = 2_654_435_761  # Above any class count, and odd, which spreads images over the low bits.


def is_federated(truth: Dataset) -> bool:
    """Ground truth without verified labels is taken to be labelled for every class, on every image."""
    # LVIS's lists may all be empty. Open Images' are empty when the file of labels was not read.
    return "incomplete" in truth.tags or any(map(len, image_tags(truth, "absent", "present")))


def image_tags(truth: Dataset, *facts: str) -> list[Tags]:
    return [truth.tags[fact] for fact in facts if fact in truth.tags]


def is_tagged(image: Ints, label: Ints, tags: Sequence[Tags]) -> Flags:
    """Whether any of the tags holds for each (image, class)."""
    keys = [own.image * KEY_FACTOR + own.label for own in tags if own.image is not None]
    listed = np.sort(np.concatenate([*keys, [np.iinfo(np.int64).max]]))  # The last one ends every search.
    wanted = image * KEY_FACTOR + label
    # A small table rules out most, which spares them the search.
    occupied = np.zeros(2 ** (16 * len(listed)).bit_length(), dtype=np.bool_)
    occupied[listed & (len(occupied) - 1)] = True
    tagged: Flags = occupied[wanted & (len(occupied) - 1)]
    rows = np.flatnonzero(tagged)
    tagged[rows] = listed[np.searchsorted(listed, wanted[rows])] == wanted[rows]
    return tagged


def no_labels_note(truth: Dataset, metric: str, remedy: str) -> Note:
    message = (
        f"{truth.origin} has no verified labels, so {metric} takes every image as labelled for every class. "
        f"If it is not, the figures are too low, and not comparable with published ones: {remedy}."
    )
    return Note("no-verified-labels", 1, message)
