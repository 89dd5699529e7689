"""The common options that act on each row: `bad_boxes`, `duplicates`, `area` and `crowds`."""

from dataclasses import replace

import numpy as np

from detbench.base.wording import counted
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note


def with_row_options(dataset: Dataset) -> Dataset:
    options = dataset.origin.options
    if options.area == "box":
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
    count = int(negative.sum())
    first = dataset.place(int(negative.argmax()))
    if dataset.origin.options.bad_boxes == "drop":
        verb = "Dropped"
        dataset = dataset.take(np.flatnonzero(~negative))
    else:
        verb = "Flipped"
        dataset = replace(dataset, boxes=dataset.boxes.with_positive_sizes())
    message = f"{verb} {counted(count, 'box')} with a negative width or height. The first: {first}."
    return dataset.noted(Note("bad-boxes", count, message))


def _with_duplicates_handled(dataset: Dataset) -> Dataset:
    repeats = dataset.duplicate_rows()
    if not len(repeats):
        return dataset
    drop = dataset.origin.options.duplicates == "drop"
    message = (
        f"{dataset.origin} has {counted(len(repeats), 'exact duplicate')} of earlier rows, all "
        f"{'dropped' if drop else 'kept'}. The first: {dataset.place(int(repeats[0]))}."
    )
    if drop:
        dataset = dataset.take(np.delete(np.arange(len(dataset)), repeats))
    return dataset.noted(Note("duplicate-rows", len(repeats), message))
