"""What looks wrong in one dataset's masks, keypoints and rotated boxes."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from detbench.base.arrays import Flags
from detbench.check.misread.shapes.masks import have_other_size
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import IN_WORDS
from detbench.schema.shapes.keypoints import Keypoints
from detbench.schema.shapes.masks import Masks


def shape_faults(dataset: Dataset) -> Iterator[tuple[str, str, Flags]]:
    """The code, the fault in words, and the rows that have it."""
    for shape in sorted(dataset.held_shapes() & set(dataset.shapes)):
        yield "missing-shapes", f"without the {IN_WORDS[shape]} that others have", dataset.shapes[shape].missing()

    if (masks := cast(Masks | None, dataset.shapes.get("mask"))) is not None:
        yield "mask-size", "with a mask of another size than the image", have_other_size(dataset)
        yield "empty-masks", "with a mask that has no pixel", masks.pixels == 0

    keypoints = cast(Keypoints | None, dataset.shapes.get("keypoints"))
    if keypoints is not None and "num_keypoints" in dataset.extras and dataset.score is None:
        stated = np.asarray(dataset.extras["num_keypoints"], dtype=np.float64)
        is_stale = np.where(keypoints.labelled.any(axis=1), stated == 0, stated > 0)
        yield "stale-num-keypoints", "whose `num_keypoints` is wrong on whether any point is labelled", is_stale
