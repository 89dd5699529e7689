"""Gives a dataset the outlines and turned boxes that some of its rows were drawn as, a column at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, SupportsInt

import numpy as np

from detbench.hooks.helpers import Floats, Ints, quoted
from detbench.plugin import Boxes, Dataset, InputError, Places, Source
from detbench_formats.shared.drawings import outline_notes
from detbench_formats.shared.drawn_attributes import Columns, attribute_fields

ELLIPSE_POINTS = 64


class Outlines(NamedTuple):
    """One polygon for each of some rows."""

    rows: Ints  # (outlines,), rising
    lengths: Ints  # (outlines,)
    points: Floats  # (points, 2)


@dataclass(frozen=True, eq=False)
class ImagePlaces(Places):
    """For one file with many images, where rows are counted within each image."""

    names: Sequence[str] = ()
    image: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))  # (rows,) positions in `names`

    def describe(self, row: SupportsInt) -> str:
        return f"{self.files[0]}, image {quoted(self.names[self.image[int(row)]])}, {self.unit} {self.number[int(row)]}"

    def take(self, rows: Ints) -> "ImagePlaces":
        return replace(self, file=self.file[rows], number=np.asarray(self.number)[rows], image=self.image[rows])


def ellipse_points(x: float, y: float, x_radius: float, y_radius: float, radians: float) -> Floats:
    """(points, 2) on the edge of an ellipse that is turned clockwise, the four outermost among them."""
    cos = np.cos(radians)
    sin = np.sin(radians)
    outermost = np.arctan2([-y_radius * sin, y_radius * cos], [x_radius * cos, x_radius * sin])
    evenly = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS - 4, endpoint=False)
    steps = np.sort(np.concatenate([evenly, outermost, outermost + np.pi]) % (2 * np.pi))
    along = x_radius * np.cos(steps)
    across = y_radius * np.sin(steps)
    return np.column_stack([x + along * cos - across * sin, y + along * sin + across * cos])


def with_drawn_shapes(dataset: Dataset, source: Source, outlines: Outlines, degrees: Floats | None = None) -> Dataset:
    """The dataset's boxes are xywh. `degrees` turns each clockwise about its first corner, in formats that can."""
    boxes = dataset.boxes.values.copy()
    wanted = source.origin.shapes
    turned = np.empty(0, dtype=np.int64) if degrees is None else np.flatnonzero(degrees % 360)
    counts = {"mask": len(outlines.rows), "rotated": len(turned)}
    is_derived = 0 < len(dataset) == sum(counts.values())
    shapes: dict[str, Any] = {}
    unread = {}

    if (is_short := outlines.lengths < 2).any():
        place = dataset.place(int(outlines.rows[is_short.argmax()]))
        raise InputError("the shape has fewer than two points.", place=place, remedy="Complete or remove it.")
    if counts["mask"]:
        from detbench.hooks.shapes import Masks, rows_placed

        part_count = np.bincount(outlines.rows, minlength=len(dataset))
        with rows_placed(dataset.place):
            shapes["mask"] = Masks.of_polygons(outlines.points, outlines.lengths, part_count, dataset.boxes.normalized)
        boxes[outlines.rows] = shapes["mask"].enclosing().to("xywh")[outlines.rows]
    if degrees is not None and (counts["rotated"] or "rotated" in wanted):
        shapes["rotated"] = _rotated(dataset.boxes, degrees, outlines.rows)
        boxes[turned] = shapes["rotated"].enclosing().to("xywh")[turned]

    notes = []
    for shape, plural, noun in (("mask", "masks", "outline"), ("rotated", "rotated boxes", "rotated box")):
        if shape in shapes and shape not in wanted and not is_derived:
            notes += outline_notes(source, counts[shape], noun)
            unread[plural] = counts[shape]
            del shapes[shape]
    enclosing = replace(dataset.boxes, values=boxes)
    return replace(dataset, boxes=enclosing, shapes=shapes, boxes_derived=is_derived, unread=unread).noted(*notes)


def _rotated(boxes: Boxes, degrees: Floats, missing_rows: Ints) -> Any:
    from detbench.hooks.shapes import RotatedBoxes

    if boxes.normalized:  # None is turned: that takes the image's size.
        rotated = RotatedBoxes.of_boxes(boxes)
        rotated.corners[missing_rows] = np.nan
        return rotated
    x, y, width, height = boxes.values.T
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    centre = x + (width * cos - height * sin) / 2, y + (width * sin + height * cos) / 2
    numbers = np.column_stack([*centre, width, height, degrees])
    numbers[missing_rows] = np.nan
    return RotatedBoxes.of_numbers(numbers, "degrees-cw")


def with_attributes(dataset: Dataset, columns: Columns, source: Source) -> Dataset:
    """Scores and flags among them, in any spelling, go to their own columns."""
    assert dataset.places is not None
    filled = {name: np.where(np.equal(column, np.array(None)), "", column) for name, column in columns.items()}
    return replace(dataset, **attribute_fields(filled, dataset.places, source))
