"""Finds detections that belong to another split of the ground truth."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from detbench.base.errors import InputError
from detbench.base.wording import quoted
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import misread
from detbench.hooks.registry import Registry, registry_with
from detbench.read.image_lookup import join_images
from detbench.read.image_sizes import with_header_sizes
from detbench.read.load import read_dataset
from detbench.schema.dataset import Dataset

POOR_FIT = 0.3  # Where more of the confident detections lie on an object, the split is theirs.


class Fit(NamedTuple):
    """Shares of the detections."""

    on_known_images: float
    on_objects: float  # of the most confident ones


def check_split(truth: Dataset, detections: Dataset, registry: Registry | None) -> None:
    """Splits may share file names (img1.jpg in each), so names alone do not settle it."""
    if len(truth.origin.splits) < 2 or detections.score is None or not len(detections):
        return
    stated = _fit(truth, detections)
    if stated.on_objects >= POOR_FIT and stated.on_known_images > 0:
        return
    stated_split = truth.origin.split
    for other_truth in _other_splits(truth, registry):
        other = _fit(other_truth, detections)
        split = other_truth.origin.split
        if other.on_objects >= max(POOR_FIT, 3 * stated.on_objects):
            evidence = (
                f"{stated.on_objects:.0%} of the most confident detections lie on an object of {quoted(stated_split)}, "
                f"and {other.on_objects:.0%} on one of {quoted(split)}"
            )
        elif not stated.on_known_images and other.on_known_images == 1:
            evidence = f"None of their images is in {quoted(stated_split)}, and all are in {quoted(split)}"
        else:
            continue
        raise misread(truth, "the detections seem to be of another split", evidence, {"split": split}, "misread-split")


def _other_splits(truth: Dataset, registry: Registry | None) -> Iterator[Dataset]:
    """The training split comes last, since it takes longest to read."""
    origin = truth.origin
    for split in sorted(set(origin.splits) - {str(origin.split)}, key=lambda name: ("train" in name.lower(), name)):
        with suppress(InputError):  # Datasets are often shared without some of their splits.
            yield read_dataset(origin.with_split(split), registry or registry_with(()))


def _fit(truth: Dataset, detections: Dataset) -> Fit:
    try:
        by_name = detections.origin.options.image_ids == "names"
        position = join_images(truth.images, detections.images, "", "", by_name)
    except InputError:
        return Fit(0, 0)
    joined = detections.reindexed("image", position, images=truth.images)
    if not len(joined) or not len(truth):
        return Fit(len(joined) / len(detections), 0)
    sample = Sample.most_confident(truth, joined)
    if truth.boxes.normalized != joined.boxes.normalized:
        sample = replace(sample, truth=replace(truth, images=with_header_sizes(truth.images)))
    return Fit(len(joined) / len(detections), float(sample.matched.mean()))
