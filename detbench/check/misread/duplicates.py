"""Finds a dataset that was written twice into the same files."""

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.check.misread.verdict import advice, misread
from detbench.schema.dataset import Dataset

SCREENED_ROWS = 2_000
EDGE = 0.002  # of the image: what rounding leaves of a box's distance to the edge
# Duplicates stop a run if they reach any of these (count, share of the rows). Annotators and merged datasets
# repeat some objects. A detector has no reason to.
TOO_MANY_DETECTIONS = ((10, 0.1), (4, 0.2), (2, 0.5))
TOO_MANY_OBJECTS = ((10, 0.3),)


def check_duplicates(dataset: Dataset) -> None:
    if dataset.origin.options.duplicates != "auto":
        return
    are_detections = dataset.score is not None
    limits = TOO_MANY_DETECTIONS if are_detections else TOO_MANY_OBJECTS
    if len(dataset) > SCREENED_ROWS:
        screened = _on_some_images(dataset)
        if len(_duplicates(screened)) < 0.02 * len(screened):
            return
    duplicates = _duplicates(dataset)
    if all(len(duplicates) < max(count, share * len(dataset)) for count, share in limits):
        return
    evidence = (
        f"{len(duplicates):,} of the {len(dataset):,} rows are exact duplicates of earlier ones. "
        f"The first: {dataset.place(int(duplicates[0]))}"
    )
    if are_detections:
        evidence += ". Duplicates are false positives, and Ultralytics' save_txt appends them on a second run"
    remedy = advice(dataset, {"duplicates": "drop"}, " to count each once, or `keep` to count them all")
    problem = f"the {'detections' if are_detections else 'objects'} seem to be there twice"
    raise misread(dataset, problem, evidence, remedy, "doubled-rows")


def _on_some_images(dataset: Dataset) -> Dataset:
    """The rows of random images. Sound input is cleared on those alone."""
    image_count = len(dataset.images)
    screened_count = max(image_count * SCREENED_ROWS // len(dataset), 20)
    # Multiples of the golden ratio spread evenly, and follow no period such as that of a sampler's ranks.
    chosen = np.arange(image_count) * 0.6180339887 % 1 < screened_count / image_count
    return dataset.take(np.flatnonzero(chosen.take(dataset.image, mode="clip")))


def _duplicates(dataset: Dataset) -> Ints:
    """Those that no sound model gives. Exported ones pad with empty boxes, and clipping makes untrained ones repeat."""
    if not len(rows := dataset.duplicate_rows()):
        return rows
    rows = rows[dataset.boxes.take(rows).areas() > 0]
    return rows if dataset.score is None or not len(rows) else rows[~_span_their_image(dataset)[rows]]


def _span_their_image(dataset: Dataset) -> Flags:
    """Whether each box runs from edge to edge. An image of unknown size ends where its furthest box does."""
    low, high = dataset.boxes.to("xyxy").reshape(-1, 2, 2).transpose(1, 0, 2)  # each (boxes, 2)
    furthest = np.zeros((len(dataset.images), 2))
    np.maximum.at(furthest, dataset.image, high)
    sizes = np.ones_like(furthest) if dataset.boxes.normalized else dataset.images.known_sizes()
    size = np.where(np.isnan(sizes), furthest, sizes)[dataset.image]
    return np.asarray(((low <= EDGE * size) & (high >= (1 - EDGE) * size)).any(axis=1))
