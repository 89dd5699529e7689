"""Turns the shapes that callers hold (lists, arrays, tensors) into columns.

A fault of one row is a RowError, to which `rows_placed` adds the place.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from detbench.base.arrays import Floats
from detbench.base.errors import ArrayError, RowError
from detbench.schema.catalogs import LARGEST_NUMBER
from detbench.schema.columns import Column, as_array
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.shapes.keypoints import Keypoints
from detbench.schema.shapes.masks.from_objects import masks_from
from detbench.schema.shapes.rotated import RotatedBoxes


def keypoints_from(values: Column, normalized: bool = False) -> Keypoints:
    """From (rows, points, 3). A row of NaN is missing."""
    points = _numbers(values, "keypoints")
    if not points.size and points.shape[:1] == (0,):
        return Keypoints(np.empty((0, 0, 3)), normalized)
    if points.ndim != 3 or points.shape[2] != 3 or not points.size:
        cause = f"`keypoints` must have the shape (n, points, 3), not {points.shape}."
        raise ArrayError(cause, remedy="Give x, y and visibility for each point; 0 is a point that is not labelled.")
    return Keypoints(_finite_or_missing(points, "a keypoint"), normalized)


def rotated_from(values: Column, normalized: bool = False) -> RotatedBoxes:
    """From (rows, 4, 2). A row of NaN is missing."""
    corners = _numbers(values, "rotated")
    if corners.shape[:1] != (0,) and corners.shape[1:] != (4, 2):
        cause = f"`rotated` must have the shape (n, 4, 2), not {corners.shape}."
        raise ArrayError(cause, remedy="Give the four corners of each box, in order around it.")
    return RotatedBoxes(_finite_or_missing(corners.reshape(-1, 4, 2), "a corner"), normalized)


READERS: dict[str, Callable[[Column, bool], Shapes]] = {
    "mask": masks_from,
    "rotated": rotated_from,
    "keypoints": keypoints_from,
}
"""By the key in `Dataset.shapes`. The earlier a shape, the better it shows an object's box."""


def shapes_from(values: Mapping[str, Column | None], normalized: bool = False) -> dict[str, Shapes]:
    """`values` has the keys of `Dataset.shapes`."""
    return {name: read(values[name], normalized) for name, read in READERS.items() if values.get(name) is not None}


def boxes_around(shapes: Mapping[str, Shapes], is_truth: bool) -> Boxes:
    """The boxes of rows that state none."""
    column = next(shapes[name] for name in READERS if name in shapes)
    if (missing := column.missing()).any():
        raise RowError(missing.argmax(), "there is neither a box nor a shape.", "Give one, or remove the row.")
    if is_truth and isinstance(column, Keypoints) and len(column):
        # A point that is not labelled lies at 0, 0, and would stretch the box. A labelled one stands in for it.
        first_labelled = column.values[np.arange(len(column)), column.labelled.argmax(axis=1), None]
        column = replace(column, values=np.where(column.labelled[:, :, None], column.values, first_labelled))
    return column.enclosing()


def _numbers(values: Column, name: str) -> Floats:
    array = as_array(values, name)
    try:
        return array.astype(np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ArrayError(f"`{name}` must hold numbers: {error}") from error


def _finite_or_missing(values: Floats, what: str) -> Floats:
    if not -LARGEST_NUMBER <= values.min(initial=0) <= values.max(initial=0) <= LARGEST_NUMBER:  # NaN fails.
        is_sound = (np.abs(values) <= LARGEST_NUMBER).all(axis=(1, 2)) | np.isnan(values).all(axis=(1, 2))
        if not is_sound.all():
            raise RowError(is_sound.argmin(), f"{what} is not a finite number below {LARGEST_NUMBER}.", "Correct it.")
    return values
