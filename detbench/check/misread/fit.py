"""Finds boxes that match far more objects in another format, unit or scale."""

from collections.abc import Iterable

import numpy as np

from detbench.base.arrays import Flags
from detbench.check.misread.readings import Reading, of_boxes, of_score_column
from detbench.check.misread.sample import MATCH_IOU, Sample
from detbench.check.misread.verdict import Advice, far_better, misread, only
from detbench.check.misread.views import at_input_size, at_one_scale, turned_or_swapped
from detbench.check.rows import images_with
from detbench.schema.dataset import Dataset

NEAR_IOU = 0.3
TIGHT_IOU = 0.85
MIN_GAIN = 0.1  # A change of IoU that counts.
GAINS = ((12, 0.1), (6, 0.25), (4, 0.4), (3, 0.5))
"""Among so many readings, one gains a few by luck. It takes at least this many, and this share of the sample."""
SCREENED = 100  # Detections on which every reading is tried first.


def check_fit(sample: Sample, detections: Dataset, truth_is_doubtful: bool) -> None:
    top_quarter_iou = sample.top_quarter_iou()
    if (top_quarter_iou >= 0.8).mean() >= 0.85:  # Most sound input leaves here: no other reading can be far better.
        return
    shifted = (top_quarter_iou >= NEAR_IOU).mean() < 0.6 or _offset_bias(sample) > 0.08
    mostly_fits = bool((top_quarter_iou >= MATCH_IOU).mean() >= 0.6)
    if mostly_fits and not shifted:
        return
    readings = [*of_boxes(sample), *of_score_column(sample.truth, detections), *turned_or_swapped(sample)]
    if shifted:
        readings += at_input_size(sample, slightly=mostly_fits)
    better = better_readings(readings)
    # A scale that is fitted to the data explains the least, so it comes last. Between fractions and pixels, it
    # would only stand in for wrong image sizes.
    if not better and not mostly_fits and sample.has_one_unit:
        better = [reading for reading in better_readings(at_one_scale(sample)) if reading.outcome.matched.sum() >= 5]
    if best := best_reading(better, truth_is_doubtful):
        at_fault = sample.truth if best.of_truth or best.code == "misread-image-sizes" else sample.detections
        raise misread(at_fault, "the boxes look misread", _evidence(best), best.remedy, best.code)


def _evidence(reading: Reading) -> str:
    matches_more = reading.outcome.matched.mean() >= reading.sample.matched.mean() + 0.1
    iou = MATCH_IOU if matches_more else TIGHT_IOU
    before = reading.sample.best_iou >= iou
    after = reading.outcome.best_iou >= iou
    return (
        f"{only(before)} of the {len(before):,} most confident detections match an object at IoU {iou}. "
        f"{reading.manner}, {after.mean():.0%} do"
    )


def _offset_bias(sample: Sample) -> float:
    """By what share of detections those that miss an object to one side outnumber those that miss it to the other."""
    pairs = np.flatnonzero((sample.iou >= NEAR_IOU) & sample.is_closest)
    detected = sample.boxes_in_truth_units().take(sample.detection_row[pairs]).to("cxcywh")
    objects = sample.object_boxes.take(pairs).to("cxcywh")
    offset = detected[:, :2] - objects[:, :2]  # (pairs, 2)
    slack = 0.05 * objects[:, 2:]
    return float(np.abs((offset > slack).sum(axis=0) - (offset < -slack).sum(axis=0)).max() / len(pairs))


def better_readings(readings: Iterable[Reading]) -> list[Reading]:
    screens: dict[Sample, Sample] = {}
    promising = []
    for reading in readings:
        screen = screens[reading.sample] = screens.get(reading.sample) or _screen(reading.sample)
        if _closer(reading.apply(screen), screen).sum() > 0.04 * len(screen.detections):
            promising.append(reading)
    return list(filter(_is_better, promising))


def _screen(sample: Sample) -> Sample:
    """Some of the detections that could lie closer."""
    rows = np.flatnonzero(sample.best_iou < TIGHT_IOU)
    return sample.of(sample.truth, sample.detections, rows[:: len(rows) // SCREENED + 1])


def _closer(sample: Sample, other: Sample) -> Flags:
    return sample.matched & (sample.best_iou > other.best_iou + MIN_GAIN)


def _is_better(reading: Reading) -> bool:
    gained = _closer(reading.outcome, reading.sample)
    lost = _closer(reading.sample, reading.outcome)
    matched = reading.sample.matched.mean()
    gains = GAINS if matched <= 0.4 else GAINS[:2] if matched < 0.8 else GAINS[:1]  # Matches can come closer by luck.
    if not any(far_better(gained, lost, count, share) for count, share in gains):
        return False
    # Too tight for chance, even where objects stand in the same place in every image.
    return bool((reading.outcome.best_iou >= TIGHT_IOU).mean() >= 0.5) or _beats_chance(reading.outcome)


def _beats_chance(sample: Sample) -> bool:
    """Large boxes lie on something in any image, so a reading must do far worse on the wrong images."""
    images = np.flatnonzero(images_with(sample.truth))
    if len(images) == 1:
        return True
    wrong_image = images[(np.searchsorted(images, sample.detections.image) + len(images) // 2) % len(images)]
    on_wrong_images = sample.on_images(wrong_image)
    matches = sample.matched.sum()
    # Where one large object fills each image, most boxes match anywhere, but still best on their own image.
    best_on_right_image = (sample.best_iou > on_wrong_images.best_iou).mean() >= 0.8 and matches >= max(
        6, len(wrong_image) / 2
    )
    return bool(matches >= 3 * on_wrong_images.matched.sum() or best_on_right_image)


def best_reading(readings: Iterable[Reading], truth_is_doubtful: bool = False) -> Reading | None:
    return max(readings, key=lambda reading: _quality(reading, truth_is_doubtful), default=None)


def _quality(reading: Reading, truth_is_doubtful: bool) -> float:
    # Misreading both sides alike fits as well as reading both rightly. Objects that lie within their images
    # as stated are then the side to trust.
    weight = (1.4 if truth_is_doubtful else 0.7) if reading.of_truth else 1
    # Of the many input sizes, some change next to nothing, and may beat a plain reading by luck.
    weight *= 0.85 if isinstance(reading.remedy, Advice) else 1
    outcome = reading.outcome
    return round(weight * float(outcome.best_iou[outcome.matched].sum()) / len(outcome.matched), 6)
