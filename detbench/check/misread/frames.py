"""Finds two sides that do not see the images alike: a size stated the wrong way round, a turned or a larger image."""

from dataclasses import replace

import numpy as np

from detbench.base.arrays import Flags
from detbench.base.wording import counted, examples
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import Advice, misread
from detbench.check.misread.views import turned_or_swapped, with_sizes_swapped
from detbench.check.rows import images_with
from detbench.schema.dataset import Dataset

FAR_OFF = 0.4  # An IoU below which a detection is not on its object.
ON_OBJECT = 0.5
MIN_GAIN = 0.25  # in IoU
MIN_GAINED = 4  # Detections that another frame must put on an object, unless boxes also leave their image.
MIN_GAINED_SHARE = 0.3
MIN_BEYOND = 5
MAX_TRIED = 200


def check_turned_images(sample: Sample, detections: Dataset) -> None:
    """Only some images may be affected, so those on which no detection fits are judged apart from the rest."""
    truth = sample.truth
    if truth.images.sizes is None:
        return
    fitted = images_with(sample.detections, sample.best_iou >= FAR_OFF)
    unfitted_rows = np.flatnonzero(~fitted[sample.detections.image])
    if detections.boxes.normalized != truth.boxes.normalized:  # Sizes scale one side, so every image is worth a look.
        overflowing = _overflowing_images(truth if detections.boxes.normalized else detections)
        suspects = detections
    else:
        suspects = sample.detections.take(unfitted_rows)
        overflowing = _overflowing_images(suspects)
    if overflowing.any():
        suspects = suspects.take(np.flatnonzero(overflowing[suspects.image]))
        objects = int(overflowing[truth.image].sum())
        if objects and len(suspects):
            _check_frames(Sample.most_confident(truth, suspects, objects), sample, overflowing=True)
    if len(unfitted_rows) >= max(MIN_GAINED, 0.03 * len(sample.detections)):
        _check_frames(Sample.of(truth, sample.detections, unfitted_rows[:MAX_TRIED]), sample, overflowing=False)


def _overflowing_images(in_pixels: Dataset) -> Flags:
    """(images,): those with a box that leaves the image, and would not if width and height were exchanged."""
    if len(rows := np.flatnonzero(in_pixels.outside_image())):
        rows = rows[~with_sizes_swapped(in_pixels.take(rows)).outside_image()]
    return images_with(in_pixels, rows)


def _check_frames(sample: Sample, whole: Sample, overflowing: bool) -> None:
    """Where boxes also leave their images, less evidence is needed. `sample` is the suspect part of `whole`."""
    reading = max(turned_or_swapped(sample), key=lambda reading: reading.outcome.best_iou.sum())
    other = reading.outcome
    gained = (other.best_iou >= ON_OBJECT) & (other.best_iou > sample.best_iou + MIN_GAIN)
    if overflowing:
        # Of the many turns, one may put a stray box loosely on some object by luck.
        is_tight = (gained & (other.best_iou >= 0.8)).sum() >= 2 or (gained & (other.best_iou >= 0.9)).any()
        is_sure = gained.any() if reading.code == "misread-image-sizes" else is_tight or gained.sum() >= MIN_GAINED
        is_better = is_sure and (other.best_iou - sample.best_iou).mean() >= MIN_GAIN / 2
    else:
        is_better = (gained & other.matched).sum() >= max(MIN_GAINED, MIN_GAINED_SHARE * len(gained))
    if not is_better:
        return
    _check_axes(whole)
    images = np.unique(sample.detections.image[gained]).tolist()
    names = examples(sample.truth.images.keys[image] for image in images)
    evidence = (
        f"{reading.manner}, the detections come to lie on the objects of {counted(len(images), 'image')} ({names})"
    )
    raise misread(sample.truth, "the two sides do not see some images alike", evidence, reading.remedy, reading.code)


def _check_axes(sample: Sample) -> None:
    """On loose boxes, exchanged axes can pass for a turn of some images. But they bring all the detections closer."""
    boxes = sample.detections.boxes
    if sample.detections.boxes_derived or boxes.format not in ("xyxy", "yxyx"):
        return
    exchanged = replace(boxes, format="xyxy" if boxes.format == "yxyx" else "yxyx")
    before = sample.best_iou.mean()
    after = sample.with_boxes(exchanged).best_iou.mean()
    best_turn = max(reading.outcome.best_iou.mean() for reading in turned_or_swapped(sample))
    if after > max(before + MIN_GAIN / 2, best_turn):
        evidence = f"Their mean IoU with the closest object is {before:.2f}. With x and y exchanged, it is {after:.2f}"
        remedy = {"box_format": exchanged.format}
        raise misread(sample.detections, "the boxes look misread", evidence, remedy, "misread-box-format")


def check_larger_images(sample: Sample) -> None:
    """Originals of many sizes have no one scale to find. But no detector puts boxes wholly outside the image."""
    boxes = sample.detections.boxes
    if boxes.normalized or sample.matched.mean() > 0.5:
        return
    beyond = (boxes.to("xywh")[:, :2] > sample.image_sizes()).any(axis=1)
    if beyond.sum() < max(MIN_BEYOND, 0.2 * len(boxes)) or sample.objects_leave_their_images():
        return
    evidence = (
        f"{beyond.mean():.0%} of the {len(boxes):,} most confident detections lie wholly beyond the size that the "
        "ground truth gives their image"
    )
    remedy = Advice("Run the detector on the images that were labelled, or scale its boxes to their size")
    problem = "the detections seem to be on larger images"
    raise misread(sample.detections, problem, evidence, remedy, "misread-input-size")
