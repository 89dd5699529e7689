"""Gives a dataset the outlines and turned boxes that some of its rows were drawn as, a column at a time."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, SupportsInt

import numpy as np

from detbench.hooks.helpers import Floats, Ints, quoted
from detbench.plugin import Boxes, Dataset, InputError, Note, Places, Source
from detbench_formats.shared.drawn_attributes import MOST_ATTRIBUTES, attribute_fields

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
    cos, sin = np.cos(radians), np.sin(radians)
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
            cause = f"{source.path} has {{count}}, each read as its enclosing box."
            notes.append(Note.of("polygons", counts[shape], noun, cause))
            unread[plural] = counts[shape]
            del shapes[shape]
    dataset = replace(dataset, boxes=replace(dataset.boxes, values=boxes), shapes=shapes, boxes_derived=is_derived)
    return replace(dataset, unread=unread).noted(*notes)


def _rotated(boxes: Boxes, degrees: Floats, missing_rows: Ints) -> Any:
    from detbench.hooks.shapes import RotatedBoxes

    if boxes.normalized:  # None is turned: that takes the image's size.
        rotated = RotatedBoxes.of_boxes(boxes)
        rotated.corners[missing_rows] = np.nan
        return rotated
    x, y, width, height = boxes.values.T
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    centre = x + (width * cos - height * sin) / 2, y + (width * sin + height * cos) / 2
    numbers = np.column_stack([*centre, width, height, degrees])
    numbers[missing_rows] = np.nan
    return RotatedBoxes.of_numbers(numbers, "degrees-cw")


def attribute_columns(
    records: Sequence[Mapping[str, object]], names: Collection[str], source: Source
) -> dict[str, Any]:
    """One column for each name, with None where a record lacks it."""
    if len(names) > MOST_ATTRIBUTES:
        raise InputError(f"has over {MOST_ATTRIBUTES} kinds of attribute.", place=source.path, remedy="Remove some.")
    return {name: np.fromiter((record.get(name) for record in records), object, len(records)) for name in names}


def with_attributes(dataset: Dataset, columns: Mapping[str, Any], source: Source) -> Dataset:
    """Scores and flags among them, in any spelling, go to their own columns."""
    assert dataset.places is not None
    by_row = {
        name: {row: value for row, value in enumerate(column) if value is not None} for name, column in columns.items()
    }
    return replace(dataset, **attribute_fields(by_row, dataset.places, source))


def skipped_notes(kinds: Counter[str], source: Source) -> list[Note]:
    listed = ", ".join(f"{kind}: {count:,}" for kind, count in kinds.most_common(5))
    cause = f"Left out {{count}} of {source.path} with no box or outline ({listed})."
    return [Note.of("shapes-skipped", kinds.total(), "shape", cause)] if kinds else []
