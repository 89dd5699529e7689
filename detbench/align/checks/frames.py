"""Finds two sides that do not see the images alike: a size stated the wrong way round, a turned or a larger image."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detbench.align.checks.sample import Sample
from detbench.align.checks.verdict import misread
from detbench.errors import counted, examples
from detbench.schema.arrays import Flags
from detbench.schema.boxes import Boxes
from detbench.schema.dataset import Dataset

FAR_OFF = 0.4  # An IoU below which a detection is not on its object.
FEWEST_GAINED = 4  # Detections that another frame must put on an object, unless boxes also leave their image.
LEAST_GAINED_SHARE = 0.3


def check_turned_images(sample: Sample, detections: Dataset) -> None:
    """Only some images may be affected, so those on which no detection fits are judged apart from the rest."""
    truth = sample.truth
    if truth.images.sizes is None:
        return
    overflowing = _overflowing_images(sample, detections)
    unfitted = np.zeros(len(truth.images), dtype=np.bool_)
    unfitted[sample.found.image] = True
    unfitted[sample.found.image[sample.best >= FAR_OFF]] = False
    if overflowing.any():
        on_them = detections.take(np.flatnonzero(overflowing[detections.image]))
        objects = int(overflowing[truth.image].sum())
        if objects and len(on_them):
            _check_frames(Sample.most_confident(truth, on_them, np.asarray(on_them.score), objects), fewest=1)
    rows = np.flatnonzero(unfitted[sample.found.image])
    if len(rows) >= max(FEWEST_GAINED, 0.03 * len(sample.found)):
        _check_frames(Sample.of(truth, sample.found, rows), FEWEST_GAINED)


def _overflowing_images(sample: Sample, detections: Dataset) -> Flags:
    """(images,): those with a box that leaves the image, and would not if width and height were exchanged."""
    truth = sample.truth
    # Where sizes scale one side, every box of the other is worth a look. Elsewhere the sample will do.
    in_pixels = sample.found
    if detections.boxes.normalized != truth.boxes.normalized:
        in_pixels = truth if detections.boxes.normalized else detections
    outside = in_pixels.take(np.flatnonzero(in_pixels.astray()))
    overflowing = np.zeros(len(truth.images), dtype=np.bool_)
    if len(outside):
        overflowing[outside.image[~_with_sizes_swapped(outside).astray()]] = True
    return overflowing


def _with_sizes_swapped(dataset: Dataset) -> Dataset:
    return replace(dataset, images=replace(dataset.images, sizes=dataset.images.known_sizes()[:, ::-1]))


def _check_frames(sample: Sample, fewest: int) -> None:
    def gained(other: Sample) -> Flags:
        return other.landed & (sample.best < FAR_OFF)

    truth = sample.truth
    is_turn, other = max(_other_frames(sample), key=lambda frame: gained(frame[1]).sum())
    enough = max(fewest, LEAST_GAINED_SHARE * len(sample.found), 3 * sample.landed.sum())
    if gained(other).sum() < enough:
        return
    images = np.unique(sample.found.image[gained(other)]).tolist()
    where = f"On at least {counted(len(images), 'image')} ({examples(truth.images.keys[image] for image in images)})"
    if is_turn:
        evidence = f"{where}, the detections lie on the objects only once the image is turned"
        remedy = (
            "One side follows the photos' EXIF orientation and the other does not. Apply the orientation to the "
            "images, or remove it, so that they look as they did when they were labelled; then run the detector again"
        )
        raise misread(truth, "the two sides see some images turned", evidence, remedy, "misread-orientation")
    evidence = f"{where}, the detections lie on the objects only with width and height exchanged"
    remedy = (
        f"Correct the stated sizes, or set {truth.origin.setting('images')} to the folder of images. If the sizes are "
        "the files' own, check their EXIF orientation"
    )
    raise misread(truth, "some image sizes look swapped", evidence, remedy, "misread-image-sizes")


def _other_frames(sample: Sample) -> Iterator[tuple[bool, Sample]]:
    """The sample under each other view of its images, and whether that view is a turn."""
    boxes, objects = sample.found.boxes, sample.objects
    sizes = sample.truth.images.known_sizes()[sample.found.image]  # (detections, 2)
    if boxes.normalized != objects.normalized:
        yield False, replace(sample, truth=_with_sizes_swapped(sample.truth))
    # The known size is that of either side's view. The other side's has width and height exchanged.
    for detector_saw, labeller_saw in ((sizes, sizes[:, ::-1]), (sizes[:, ::-1], sizes)):
        left, top, right, bottom = boxes.in_units(True, detector_saw).corners()
        for corners in ((top, 1 - right, bottom, 1 - left), (1 - bottom, left, 1 - top, right)):
            turned = Boxes(np.column_stack(corners), "xyxy", normalized=True)
            yield True, sample.with_boxes(turned.in_units(objects.normalized, labeller_saw))
    left, top, right, bottom = boxes.in_units(True, sizes).corners()
    upside_down = Boxes(np.column_stack((1 - right, 1 - bottom, 1 - left, 1 - top)), "xyxy", normalized=True)
    yield True, sample.with_boxes(upside_down)


def check_larger_images(sample: Sample) -> None:
    """Originals of many sizes have no one scale to find. But no detector puts boxes wholly outside the image."""
    boxes = sample.found.boxes
    if boxes.normalized or sample.landed.mean() > 0.5:
        return
    sizes = sample.truth.images.known_sizes()[sample.found.image]
    beyond = (boxes.to("xywh")[:, :2] > sizes).any(axis=1)
    if beyond.sum() < max(3, 0.1 * len(boxes)) or sample.objects_leave_their_images():
        return
    evidence = (
        f"{beyond.mean():.0%} of the {len(boxes):,} most confident detections lie wholly beyond the size that the ground "
        "truth gives their image"
    )
    remedy = "Run the detector on the images that were labelled, or scale its boxes to their size"
    raise misread(sample.found, "the detections seem to be on larger images", evidence, remedy, "misread-input-size")
