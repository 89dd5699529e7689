"""The options that act on rows: `box_format`, `normalized`, `bad_boxes`, `duplicates`, `area` and `crowds`."""

from dataclasses import replace

import numpy as np

from detbench.base.arrays import Flags
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import IN_WORDS
from detbench.schema.notes import Note

MANY_DUPLICATES = 0.1  # Fewer than this share of the rows never stop a run.


def largest_area(dataset: Dataset) -> float:
    return 0.0 if dataset.area is None else float(np.fmax.reduce(dataset.area, initial=0))


def with_box_options(dataset: Dataset, largest_stored_area: float) -> Dataset:
    """Says how the numbers are meant, and changes none of them."""
    options = dataset.origin.options
    normalized = dataset.boxes.normalized if options.normalized is None else options.normalized
    if normalized and largest_stored_area <= 1:
        dataset = replace(dataset, area=None)  # Stored areas are fractions too, and so say nothing about size.
    boxes = replace(dataset.boxes, format=options.box_format or dataset.boxes.format, normalized=normalized)
    if dataset.shapes and (options.box_format or options.normalized is not None):
        from detbench.read.shape_options import restated  # Only now are the other shapes' modules needed.

        return restated(dataset, boxes)
    return replace(dataset, boxes=boxes)


def with_row_options(dataset: Dataset) -> Dataset:
    options = dataset.origin.options
    if options.area in ("box", "shape"):
        dataset = replace(dataset, area=None)
    if options.crowds == "count":
        dataset = replace(dataset, crowd=None)
    if options.bad_boxes != "error":
        dataset = _without_negative_sizes(dataset)
    return _with_duplicates_handled(dataset)


def negative_sizes(dataset: Dataset) -> Flags:
    """The box around a rotated one hides a negative size among its five numbers."""
    negative = dataset.boxes.has_negative_size()
    numbers = getattr(dataset.shapes.get("rotated"), "numbers", None)
    return negative if numbers is None else negative | (numbers[:, 2:4] < 0).any(axis=1)


def _without_negative_sizes(dataset: Dataset) -> Dataset:
    negative = negative_sizes(dataset)
    if not negative.any():
        return dataset
    first = dataset.place(int(negative.argmax()))
    if dataset.origin.options.bad_boxes == "drop":
        verb = "Dropped"
        dataset = dataset.take(np.flatnonzero(~negative))
    else:
        verb = "Flipped"
        dataset = replace(dataset, boxes=dataset.boxes.with_positive_sizes())
        if "rotated" in dataset.shapes:
            from detbench.read.shape_options import with_positive_sides

            dataset = with_positive_sides(dataset)
    cause = f"{verb} {{count}} with a negative width or height."
    return dataset.noted(Note.of("bad-boxes", int(negative.sum()), "box", cause, place=first))


def _with_duplicates_handled(dataset: Dataset) -> Dataset:
    repeats = dataset.duplicate_rows()
    if not len(repeats):
        return dataset
    drop = dataset.origin.options.duplicates == "drop"
    cause = f"{dataset.origin} has {{count}} of earlier rows, all {'dropped' if drop else 'kept'}."
    if unread := _unread_shapes(dataset):
        cause += f" Their {' and '.join(IN_WORDS[shape] for shape in sorted(unread))} were not compared."
    note = Note.of("duplicate-rows", len(repeats), "exact duplicate", cause, place=dataset.place(int(repeats[0])))
    if drop:
        dataset = dataset.take(np.delete(np.arange(len(dataset)), repeats))
    return dataset.noted(note)


def shapes_to_compare(dataset: Dataset) -> set[str]:
    """The unread shapes that must tell rows apart, where duplicates have been dropped or could stop the run."""
    rule = dataset.origin.options.duplicates
    count = sum(note.count for note in dataset.notes if note.code == "duplicate-rows")
    matters = rule == "drop" or (rule == "auto" and count >= MANY_DUPLICATES * len(dataset))
    return _unread_shapes(dataset) if count and matters else set()


def _unread_shapes(dataset: Dataset) -> set[str]:
    return dataset.held_shapes() - set(dataset.shapes) - dataset.origin.shapes
