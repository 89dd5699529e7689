"""What ground truth and detections must each be like."""

from dataclasses import replace

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError, MisreadError
from detbench.base.wording import counted
from detbench.check.misread.boxes import leaving_image
from detbench.read.row_options import negative_sizes
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.plan import Plan


def check_roles(truth: Plan, detections: Plan) -> None:
    unscored = not detections.has_scores and len(detections) > 0
    if truth.has_scores and len(truth) and (unscored or not truth.images.complete):
        remedy = "The two look swapped: give the ground truth first." if unscored else "Check which is which."
        cause = "was given as the ground truth, but holds scores."
        raise InputError(cause, code="swapped", place=truth.origin, remedy=remedy)
    if unscored:
        place, _ = detections.first()
        raise no_scores_error(detections.origin, place)
    if not len(truth.images):
        raise truth.origin.error("the ground truth has no images.", "Check the path.", "path", code="bad-path")


def no_scores_error(origin: Origin, place: object) -> InputError:
    advice = origin.score_advice.replace("{section}", origin.section or "detections") or "Add a score to each."
    remedy = f"{advice} Without scores, `-m thresholds` and `-m confusion` still work."
    return InputError("the detections have no scores, and AP needs them.", "no-scores", place=place, remedy=remedy)


def with_equal_scores(truth: Dataset, detections: Dataset) -> Dataset:
    """For metrics that need no scores. Two sides that look swapped are left to `check_roles`."""
    if detections.score is not None or truth.score is not None or not len(detections):
        return detections
    note = Note.of("no-scores", len(detections), "detection", "Gave a score of 1 to {count} without one.")
    origin = replace(detections.origin, lacks_scores=True)
    return replace(detections, score=np.ones(len(detections)), origin=origin).noted(note)


def check_sizes(truth: Dataset) -> None:
    """Negative sizes are an error in ground truth."""
    if len(negative := np.flatnonzero(negative_sizes(truth))):
        raise _negative_size_error(truth, negative)
    if truth.area is not None and len(negative := np.flatnonzero(truth.area < 0)):
        place = truth.place(int(negative[0]))
        remedy = "Correct it, or set {setting}."
        raise truth.origin.error("the area is negative.", remedy, "area", "box", code="bad-file", place=place)


def _negative_size_error(truth: Dataset, rows: Ints) -> InputError:
    origin = truth.origin
    place = truth.place(int(rows[0]))
    if not truth.boxes.has_negative_size()[rows[0]]:
        cause = f"the rotated box has a negative width or height ({counted(len(rows), 'such box')} in all)."
        remedy = "Correct it, or set {setting} to `drop` or `flip`." if origin.has_reader else "Correct it."
        return origin.error(cause, remedy, "bad_boxes", code="bad-file", place=place)
    cause = (
        f"the box {truth.boxes.values[rows[0]].tolist()}, read as {truth.boxes.format}, has a "
        f"negative width or height ({counted(len(rows), 'such box')} in all)."
    )
    tolerate = f"set {origin.setting('bad_boxes')} to `drop`, or to `flip` if they were drawn from another corner"
    if len(rows) >= max(3, 0.1 * len(truth)):
        remedy = f"So many point to another {origin.setting('box_format')}."
        remedy += f" If that is right as it is, {tolerate}." if origin.has_reader else ""
        setting = origin.config_key("box_format")
        return MisreadError(cause, code="misread-box-format", place=place, remedy=remedy, setting=setting)
    remedy = f"Check {{setting}}. If that is right, correct the box{f', or {tolerate}' if origin.has_reader else ''}."
    return origin.error(cause, remedy, "box_format", code="bad-file", place=place)


def degenerate_notes(detections: Dataset) -> list[Note]:
    """Detections without a positive size are scored as they are."""
    _, _, width, height = detections.boxes.corner_and_size()
    if not len(rows := np.flatnonzero(np.minimum(width, height) <= 0)):
        return []
    cause = (
        "{count} with a zero or negative size, kept and scored by each protocol's own arithmetic, "
        "which may not count them as false positives."
    )
    return [Note.of("degenerate-detections", len(rows), "detection", cause, place=detections.place(int(rows[0])))]


def doubtful_size_notes(truth: Dataset, detections: Dataset) -> list[Note]:
    """Where image sizes turn the detections into pixels, an object outside its image casts doubt on that size."""
    sizes_scale_detections = detections.boxes.normalized and not truth.boxes.normalized
    if not sizes_scale_detections or not len(rows := np.flatnonzero(leaving_image(truth))):
        return []
    note = Note.of(
        "objects-outside-image",
        len(rows),
        "object",
        "The stated image size, which scales the detections, is too small for {count}.",
        place=truth.place(int(rows[0])),
        remedy=f"Set {truth.origin.setting('images')} to use the real sizes.",
        setting=truth.origin.config_key("images"),
    )
    return [note]
