"""For the labelling tools' writers: what to draw for each object.

In these tools each shape is an object unless it is a part of an outline, so only one can stand for a row: its mask,
or else its rotated box, or else its box. Keypoints go in a group with it.
"""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from detbench.hooks.helpers import Flags, Floats
from detbench.hooks.shapes import Keypoints, Masks, RotatedBoxes
from detbench.plugin import Dataset, Note
from detbench_formats.shared.corners import is_turned
from detbench_formats.shared.figures import Patch
from detbench_formats.shared.patches import patch_of

SAME_BOX = 1e-6  # pixels


class DrawnObject(NamedTuple):
    row: int
    group: int | None  # where it takes several shapes; counted from 1
    polygons: list[Floats]  # each (points, 2)
    patch: Patch | None
    corners: Floats | None  # (4, 2), of a rotated box
    keypoints: Floats | None  # (points, 3)


def drawn_objects(dataset: Dataset) -> Iterator[DrawnObject]:
    """Of a dataset in pixels."""
    masks = cast(Masks, dataset.shapes.get("mask"))
    rotated = cast(RotatedBoxes, dataset.shapes.get("rotated"))
    keypoints = cast(Keypoints, dataset.shapes.get("keypoints"))
    has_mask = _has(dataset, "mask")
    is_rle = masks.is_rle if has_mask.any() else has_mask
    has_corners = is_turned(dataset) & ~has_mask
    has_keypoints = _has(dataset, "keypoints")
    for row in range(len(dataset)):
        polygons = masks.polygons(row) if has_mask[row] and not is_rle[row] else []
        points = keypoints.values[row].copy() if has_keypoints[row] else None
        if points is not None and dataset.score is not None:
            points[:, 2] = 2  # A detection's third number is a confidence, and all its points count.
        group = row + 1 if len(polygons) > 1 or points is not None else None
        patch = patch_of(masks, row) if is_rle[row] else None
        yield DrawnObject(row, group, polygons, patch, rotated.corners[row] if has_corners[row] else None, points)


def replaced_box_notes(dataset: Dataset) -> list[Note]:
    has_mask = _has(dataset, "mask")
    turned = is_turned(dataset)
    boxes = dataset.boxes.to("xyxy")
    drawn = boxes.copy()
    for shape, rows in (("rotated", turned), ("mask", has_mask)):
        if rows.any():
            drawn[rows] = dataset.shapes[shape].enclosing().to("xyxy")[rows]
    notes = []
    if not dataset.boxes_derived and (count := int((np.abs(drawn - boxes) > SAME_BOX).any(axis=1).sum())):
        cause = "Wrote only the shape of {count} whose box is not the one around that shape."
        remedy = "To write the boxes instead, set `target.shapes: []`."
        notes.append(Note.of("boxes-replaced", count, "object", cause, remedy=remedy, setting="target.shapes"))
    if count := int((turned & has_mask).sum()):
        cause = "Wrote the mask, and not the rotated box, of {count} with both."
        remedy = "To write those instead, set `target.shapes: [rotated]`."
        notes.append(Note.of("not-stored", count, "object", cause, remedy=remedy, setting="target.shapes"))
    return notes


def _has(dataset: Dataset, shape: str) -> Flags:
    return ~dataset.shapes[shape].missing() if shape in dataset.shapes else np.zeros(len(dataset), dtype=np.bool_)
