"""Fits a dataset's shapes to what a format stores, so that no writer has to, and says what that changes."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from detbench.base.arrays import Flags
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.masks.outlines import joined_polygon, outer_outlines
from detbench.schema.shapes.rotated import RotatedBoxes

ROUNDING = 1e-3
"""Corners in files are rounded. A rectangle that is larger than their own area by less than this share is theirs."""


def without_redundant_shapes(dataset: Dataset) -> Dataset:
    """Without the kinds that no row has, or that say no more than the boxes do."""
    shapes = {
        kind: column
        for kind, column in dataset.shapes.items()
        if (~column.missing() if dataset.boxes_derived else differs_from_box(dataset, kind)).any()
    }
    return replace(dataset, shapes=shapes)


def differs_from_box(dataset: Dataset, kind: str) -> Flags:
    """Whether each row has this shape, and it is more than the box."""
    column = dataset.shapes[kind]
    if isinstance(column, RotatedBoxes):
        is_the_box = np.isclose(column.enclosing().to("xyxy"), dataset.boxes.to("xyxy"), rtol=1e-9).all(axis=1)
        is_the_box &= np.isclose(column.areas(), dataset.boxes.areas(), rtol=1e-9, atol=0)
        return np.asarray(~column.missing() & ~is_the_box)
    return ~column.missing()


def fitted(dataset: Dataset, stores: Collection[str], kinds: Collection[str]) -> tuple[Dataset, dict[str, list[Note]]]:
    """With only these `kinds` of shape. Also gives the notes on each."""
    shapes: dict[str, Shapes] = {kind: column for kind, column in dataset.shapes.items() if kind in kinds}
    notes = {}
    if isinstance(masks := shapes.get("mask"), Masks):
        shapes["mask"], changes = _fitted_masks(masks, stores)
        notes["mask"] = _notes(dataset, changes, "mask")
    dataset = replace(dataset, shapes=shapes)
    if "rotated" in shapes and "rotated.quadrilaterals" not in stores:
        dataset, changes = _with_rectangles(dataset)
        notes["rotated"] = _notes(dataset, changes, "rotated box")
    return dataset, notes


CAUSES = {
    "holes-filled": "Filled the holes of {count}, since a polygon has none.",
    "parts-joined": "Joined the parts of {count} into one polygon each, by seams of no width.",
    "empty-masks": "Left out {count} without a pixel, which no polygon can stand for.",
    "made-rectangles": "Wrote the smallest rectangle around {count} whose corners make none.",
}


def _notes(dataset: Dataset, changes: dict[str, Flags], noun: str) -> list[Note]:
    return [
        Note.of(code, int(changed.sum()), noun, CAUSES[code], place=dataset.place(int(changed.argmax())))
        for code, changed in changes.items()
        if changed.any()
    ]


def _fitted_masks(masks: Masks, stores: Collection[str]) -> tuple[Masks, dict[str, Flags]]:
    joins = "mask.parts" not in stores
    traced = masks.is_rle & ("mask.rle" not in stores)
    rows = np.flatnonzero(traced | (joins & (masks.part_length.length > 1)))
    if not len(rows):
        return masks, {}
    has_holes, has_parts, is_empty = np.zeros((3, len(masks)), dtype=np.bool_)
    polygons = []
    part_count = []
    for row in rows.tolist():
        parts = masks.polygons(row)
        if traced[row]:
            outlines = parts
            parts = outer_outlines(outlines)
            has_holes[row] = len(parts) < len(outlines)
            is_empty[row] = not parts
        if joins and len(parts) > 1:
            has_parts[row] = True
            parts = [joined_polygon(parts)]
        polygons += parts
        part_count.append(len(parts))
    points = np.concatenate([np.empty((0, 2)), *polygons])
    part_length = np.array([len(polygon) for polygon in polygons], dtype=np.int64)
    redrawn = Masks.of_polygons(points, part_length, np.array(part_count), masks.normalized)
    source = np.arange(len(masks))
    source[rows] = len(masks) + np.arange(len(rows))
    changes = {"holes-filled": has_holes, "parts-joined": has_parts, "empty-masks": is_empty}
    return masks.concat([redrawn]).take(source), changes


def _with_rectangles(dataset: Dataset) -> tuple[Dataset, dict[str, Flags]]:
    """In pixels, since fractions of an oblong image keep no right angles."""
    dataset = dataset.in_units(normalized=False)
    given = dataset.shapes["rotated"]
    assert isinstance(given, RotatedBoxes)
    if given.numbers is not None:
        return dataset, {}
    rectangles = RotatedBoxes.of_numbers(given.to_numbers("radians-cw"), "radians-cw")
    has_grown = rectangles.areas() > given.areas() * (1 + ROUNDING)
    return replace(dataset, shapes={**dataset.shapes, "rotated": rectangles}), {"made-rectangles": has_grown}
