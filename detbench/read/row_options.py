"""The options that act on rows: `box_format`, `normalized`, `bad_boxes`, `duplicates`, `area` and `crowds`."""

from dataclasses import replace

import numpy as np

from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note


def largest_area(dataset: Dataset) -> float:
    return 0.0 if dataset.area is None else float(np.fmax.reduce(dataset.area, initial=0))


def with_box_options(dataset: Dataset, largest_stored_area: float) -> Dataset:
    """Says how the numbers are meant, and changes none of them."""
    options = dataset.origin.options
    normalized = dataset.boxes.normalized if options.normalized is None else options.normalized
    if normalized and largest_stored_area <= 1:
        dataset = replace(dataset, area=None)  # Stored areas are fractions too, and so say nothing about size.
    boxes = replace(dataset.boxes, format=options.box_format or dataset.boxes.format, normalized=normalized)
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


def _without_negative_sizes(dataset: Dataset) -> Dataset:
    negative = dataset.boxes.has_negative_size()
    if not negative.any():
        return dataset
    first = dataset.place(int(negative.argmax()))
    if dataset.origin.options.bad_boxes == "drop":
        verb = "Dropped"
        dataset = dataset.take(np.flatnonzero(~negative))
    else:
        verb = "Flipped"
        dataset = replace(dataset, boxes=dataset.boxes.with_positive_sizes())
    cause = f"{verb} {{count}} with a negative width or height."
    return dataset.noted(Note.of("bad-boxes", int(negative.sum()), "box", cause, place=first))


def _with_duplicates_handled(dataset: Dataset) -> Dataset:
    repeats = dataset.duplicate_rows()
    if not len(repeats):
        return dataset
    drop = dataset.origin.options.duplicates == "drop"
    cause = f"{dataset.origin} has {{count}} of earlier rows, all {'dropped' if drop else 'kept'}."
    note = Note.of("duplicate-rows", len(repeats), "exact duplicate", cause, place=dataset.place(int(repeats[0])))
    if drop:
        dataset = dataset.take(np.delete(np.arange(len(dataset)), repeats))
    return dataset.noted(note)
