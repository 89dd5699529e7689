"""What ground truth and detections must each be like."""

import numpy as np

from detbench.align.checks.verdict import MisreadError
from detbench.errors import InputError, counted
from detbench.schema.dataset import Dataset
from detbench.schema.result import Note


def check_roles(truth: Dataset, detections: Dataset) -> None:
    unscored = detections.score is None and len(detections) > 0
    if truth.score is not None and len(truth) and (unscored or not truth.images.complete):
        remedy = "The two look swapped: give the ground truth first." if unscored else "Check which is which."
        raise InputError(f"{truth.origin}: was given as the ground truth, but holds scores. {remedy}", code="swapped")
    if unscored:
        advice = detections.origin.score_advice or "Add a score to each."
        raise InputError(
            f"{detections.place(0)}: the detections have no scores, and AP needs them. {advice}", code="no-scores"
        )
    if not len(truth.images):
        raise InputError(f"{truth.origin}: the ground truth has no images. Check the path.", code="bad-path")


def check_sizes(truth: Dataset, detections: Dataset) -> Dataset:
    """Negative sizes are an error in ground truth. In detections they are noted and scored as they are."""
    _, _, width, height = truth.boxes.corner_and_size()
    if len(negative := np.flatnonzero((width < 0) | (height < 0))):
        row, widespread = int(negative[0]), len(negative) >= max(3, 0.1 * len(truth))
        raise (MisreadError if widespread else InputError)(
            f"{truth.place(row)}: the box {truth.boxes.values[row].tolist()}, read as {truth.boxes.format}, has a "
            f"negative width or height ({counted(len(negative), 'such box')} in all). Correct it, or set "
            f"{truth.origin.setting('box_format')}.",
            code="misread-box-format" if widespread else "bad-file",
        )
    if truth.area is not None and len(negative := np.flatnonzero(truth.area < 0)):
        raise InputError(
            f"{truth.place(int(negative[0]))}: the area is negative. Correct or remove it.", code="bad-file"
        )
    _, _, width, height = detections.boxes.corner_and_size()
    if not len(flat := np.flatnonzero((width <= 0) | (height <= 0))):
        return detections
    message = (
        f"{counted(len(flat), 'detection')} with a zero or negative size, kept and scored by each "
        f"protocol's own arithmetic, which may not count them as false. The first: {detections.place(int(flat[0]))}."
    )
    return detections.noted(Note("degenerate-detections", len(flat), message))


def note_doubtful_sizes(truth: Dataset, detections: Dataset) -> Dataset:
    """Where image sizes turn the detections into pixels, an object outside its image casts doubt on that size."""
    if truth.boxes.normalized or not detections.boxes.normalized or not len(rows := np.flatnonzero(truth.astray())):
        return truth
    message = (
        f"The stated image size, which scales the detections, is too small for {counted(len(rows), 'object')}. "
        f"The first: {truth.place(int(rows[0]))}. Set {truth.origin.setting('images')} to use the real sizes."
    )
    return truth.noted(Note("objects-outside-image", len(rows), message))
