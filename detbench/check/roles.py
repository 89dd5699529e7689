"""What ground truth and detections must each be like."""

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError, MisreadError
from detbench.base.wording import counted
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note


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
    if len(negative := np.flatnonzero(truth.boxes.has_negative_size())):
        raise _negative_size_error(truth, negative)
    if truth.area is not None and len(negative := np.flatnonzero(truth.area < 0)):
        raise InputError(
            f"{truth.place(int(negative[0]))}: the area is negative. Correct it, or set "
            f"{truth.origin.setting('area', 'box')}.",
            code="bad-file",
        )
    _, _, width, height = detections.boxes.corner_and_size()
    if not len(flat := np.flatnonzero((width <= 0) | (height <= 0))):
        return detections
    message = (
        f"{counted(len(flat), 'detection')} with a zero or negative size, kept and scored by each "
        f"protocol's own arithmetic, which may not count them as false. The first: {detections.place(int(flat[0]))}."
    )
    return detections.noted(Note("degenerate-detections", len(flat), message))


def _negative_size_error(truth: Dataset, rows: Ints) -> InputError:
    origin, row = truth.origin, int(rows[0])
    problem = (
        f"{truth.place(row)}: the box {truth.boxes.values[row].tolist()}, read as {truth.boxes.format}, has a "
        f"negative width or height ({counted(len(rows), 'such box')} in all)."
    )
    way_on = f"set {origin.setting('bad_boxes')} to `drop`, or to `flip` if they were drawn from another corner"
    if len(rows) >= max(3, 0.1 * len(truth)):
        remedy = f"So many point to another {origin.setting('box_format')}."
        remedy += f" If that is right as it is, {way_on}." if origin.path else ""
        return MisreadError(f"{problem} {remedy}", code="misread-box-format")
    remedy = f"Check {origin.setting('box_format')}. If that is right, correct the box"
    return InputError(f"{problem} {remedy}{f', or {way_on}' if origin.path else ''}.", code="bad-file")


def note_doubtful_sizes(truth: Dataset, detections: Dataset) -> Dataset:
    """Where image sizes turn the detections into pixels, an object outside its image casts doubt on that size."""
    if (
        truth.boxes.normalized
        or not detections.boxes.normalized
        or not len(rows := np.flatnonzero(truth.outside_image()))
    ):
        return truth
    message = (
        f"The stated image size, which scales the detections, is too small for {counted(len(rows), 'object')}. "
        f"The first: {truth.place(int(rows[0]))}. Set {truth.origin.setting('images')} to use the real sizes."
    )
    return truth.noted(Note("objects-outside-image", len(rows), message))
