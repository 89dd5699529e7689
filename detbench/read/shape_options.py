"""What `box_format`, `normalized` and `bad_boxes` do to masks, keypoints and rotated boxes."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from detbench.schema.dataset import Dataset
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.rotated import RotatedBoxes


def restated(dataset: Dataset, boxes: Boxes) -> Dataset:
    """`boxes` are the dataset's numbers, in the format and unit that the user has stated."""
    if dataset.origin.options.box_format and (dataset.boxes_derived or boxes.format != dataset.boxes.format):
        dataset = _in_format(dataset, replace(dataset.boxes, format=boxes.format))
    if boxes.normalized != dataset.boxes.normalized:
        dataset = _in_unit(dataset, boxes.normalized)
    return dataset


def _in_format(dataset: Dataset, boxes: Boxes) -> Dataset:
    """Only boxes that the files state have a format. An unrotated box that stands for a rotated one follows it."""
    rotated = cast(RotatedBoxes | None, dataset.shapes.get("rotated"))
    if dataset.boxes_derived and (rotated is None or rotated.numbers is None or boxes.format == "cxcywh"):
        return dataset
    if rotated is None:
        return replace(dataset, boxes=boxes)
    is_own_box = np.isclose(rotated.corners, RotatedBoxes.of_boxes(dataset.boxes).corners).all(axis=(1, 2))
    if dataset.boxes_derived or not (is_own_box | rotated.missing()).all():
        cause = f"has rotated boxes, which cannot be read as {boxes.format}."
        remedy = "Rewrite them as the format defines them, and remove {setting}."
        raise dataset.origin.error(cause, remedy, "box_format", code="bad-setting")
    corners = np.where(rotated.missing()[:, None, None], np.nan, RotatedBoxes.of_boxes(boxes).corners)
    return replace(dataset, boxes=boxes, shapes={**dataset.shapes, "rotated": RotatedBoxes(corners, boxes.normalized)})


def _in_unit(dataset: Dataset, normalized: bool) -> Dataset:
    """The unit holds for every coordinate. An RLE has none: it is always in pixels."""
    numbers = getattr(dataset.shapes.get("rotated"), "numbers", None)
    if normalized and numbers is not None and np.nan_to_num(numbers[:, 4]).any():
        cause = "the sides of a rotated box cannot be fractions of the image, since they do not run along its edges."
        remedy = "Write the five numbers in pixels, and remove {setting}."
        raise dataset.origin.error(cause, remedy, "normalized", code="bad-setting")
    shapes = {name: replace(cast(Any, column), normalized=normalized) for name, column in dataset.shapes.items()}
    boxes = replace(dataset.boxes, normalized=normalized)
    masks = shapes.get("mask")
    if dataset.boxes_derived and isinstance(masks, Masks):
        values = np.where(masks.is_rle[:, None], masks.enclosing().to(boxes.format), boxes.values)
        boxes = replace(boxes, values=values)
    return replace(dataset, boxes=boxes, shapes=shapes)


def with_positive_sides(dataset: Dataset) -> Dataset:
    """A side's sign moves no corner."""
    rotated = cast(RotatedBoxes, dataset.shapes["rotated"])
    if rotated.numbers is None:
        return dataset
    numbers = rotated.numbers.copy()
    numbers[:, 2:4] = np.abs(numbers[:, 2:4])
    return replace(dataset, shapes={**dataset.shapes, "rotated": replace(rotated, numbers=numbers)})
