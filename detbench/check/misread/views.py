"""The ways in which the detector may have seen an image otherwise than the labeller: resized, or turned."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from detbench.base.arrays import Floats
from detbench.check.misread.readings import FORMAT_IN_WORDS, Reading
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import Advice, advice
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import BoxFormat
from detbench.schema.shapes.boxes import Boxes

INPUT_SHAPES = [
    *((side, side) for side in (*range(96, 673, 32), 300, 768, 800, 896, 960, 1024, 1280, 1536)),
    *((512, 288), (640, 352), (640, 384), (640, 480), (640, 512), (960, 544), (1024, 576), (1280, 720), (1280, 736)),
    (1333, 800),
]
RESIZINGS = ("stretched", "letterboxed", "scaled", "letterboxed with the least padding")
STRIDE = 32
SCALE_SLACK = 0.15  # in the logarithm of a factor
MAX_VOTES = 300


def at_input_size(sample: Sample, slightly: bool) -> Iterator[Reading]:
    """Boxes that were never mapped back from the input that the network saw, perhaps in its own format too.

    With `slightly`, only inputs of about the images' own size are tried.
    """
    boxes = sample.detections.boxes
    sides = sample.image_sizes().max(axis=1)
    if np.isnan(sides).all():
        return
    known = np.sort(sides[~np.isnan(sides)])
    low = 0.85 * known[len(known) // 10]
    high = 1.15 * known[len(known) * 9 // 10]
    shapes = [shape for shape in INPUT_SHAPES if not slightly or low <= max(shape) <= high]
    keeps_format = slightly or sample.detections.boxes_derived
    for box_format in dict.fromkeys([boxes.format] if keeps_format else [boxes.format, "xyxy", "cxcywh"]):
        corners = Boxes(boxes.values, box_format).to("xyxy").reshape(-1, 2, 2)
        if (corners[:, 1] < corners[:, 0]).mean() > 0.2:
            continue
        remedy = _input_size_advice(sample.detections, box_format)
        extent = np.sort(corners.max(axis=(1, 2)))[len(corners) * 9 // 10]
        plausible = [shape for shape in shapes if 0.5 <= extent / max(shape) <= 1.1]
        for shape, resizing in product([(1, 1)] if boxes.normalized else plausible, RESIZINGS):
            manner = f"Mapped back from images {resizing}"
            manner += "" if boxes.normalized else f" to {shape[0]} x {shape[1]}"
            manner += "" if box_format == boxes.format else f" and read as {FORMAT_IN_WORDS[box_format]}"
            apply = partial(_mapped_back, box_format, np.array(shape), resizing)
            yield Reading(sample, apply, manner, remedy, "misread-input-size")


def _input_size_advice(detections: Dataset, box_format: BoxFormat) -> Advice:
    if box_format == detections.boxes.format:
        return Advice("They seem to be left at the network's input size: map them back to the original images")
    # The format may be the only mistake: among so many input sizes, one can improve loose boxes by luck.
    also = ". If they were also left at the network's input size, map them back to the original images"
    return advice(detections, {"box_format": box_format}, also)


def _mapped_back(box_format: BoxFormat, shape: Floats, resizing: str, sample: Sample) -> Sample:
    sizes = sample.image_sizes()  # (detections, 2)
    scale = shape / sizes
    if resizing != "stretched":
        scale = scale.min(axis=1, keepdims=True)
    spare = np.round(shape - sizes * scale, 6)
    padding = 0 * spare if resizing == "scaled" else spare / 2 if resizing == "letterboxed" else spare % STRIDE / 2
    corners = Boxes(sample.detections.boxes.values, box_format).to("xyxy").reshape(-1, 2, 2)
    return sample.with_boxes(Boxes(((corners - padding[:, None]) / scale[:, None]).reshape(-1, 4), "xyxy"))


def at_one_scale(sample: Sample) -> Iterator[Reading]:
    """Boxes on copies of the images that all have one other size, such as the originals of resized images.

    A detection and its object then differ by the same factors in their centres as in their sizes.
    """
    centred = sample.boxes_in_truth_units().take(sample.detection_row).to("cxcywh")
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratio = np.log(centred / sample.object_boxes.to("cxcywh"))  # (pairs, 4)
        consistent = (np.abs(log_ratio[:, :2] - log_ratio[:, 2:]) < SCALE_SLACK).all(axis=1)
    factors = log_ratio[consistent, :2][:MAX_VOTES]  # (votes, 2)
    if not len(factors):
        return
    agree = (np.abs(factors[:, None] - factors) < SCALE_SLACK / 2).all(axis=2)  # (votes, votes)
    scale = np.exp(np.median(factors[agree[agree.sum(axis=1).argmax()]], axis=0))
    if np.abs(np.log(scale)).max() < SCALE_SLACK:  # So small a scale can stand in for any steady offset.
        return

    def apply(sample: Sample) -> Sample:
        boxes = sample.detections.boxes
        return sample.with_boxes(Boxes(boxes.to("xyxy") / np.tile(scale, 2), "xyxy", boxes.normalized))

    manner = f"With x divided by {scale[0]:.3g} and y by {scale[1]:.3g}"
    remedy = Advice("They seem to be on images of another size than those that were labelled: scale them to that size")
    yield Reading(sample, apply, manner, remedy, "misread-input-size")


def turned_or_swapped(sample: Sample) -> Iterator[Reading]:
    """The two sides may not see an image alike: its size is stated the wrong way round, or one side has it turned."""
    if sample.truth.images.sizes is None:
        return
    if not sample.has_one_unit:
        remedy = Advice(
            f"Correct the stated sizes, or set {sample.truth.origin.setting('images')} to the folder of images. If the "
            "sizes are the files' own, check their EXIF orientation",
            "images",
        )
        manner = "With each image's width and height exchanged"
        yield Reading(sample, _with_sizes_swapped, manner, remedy, "misread-image-sizes")
    remedy = Advice(
        "One side follows the photos' EXIF orientation and the other does not. Apply the orientation to the images, "
        "or remove it, so that they look as they did when they were labelled; then run the detector again"
    )
    for degrees, swapped in ((90, False), (90, True), (180, False), (270, False), (270, True)):
        apply = partial(_turned, degrees, swapped)
        yield Reading(sample, apply, f"With the images turned by {degrees} degrees", remedy, "misread-orientation")


def _with_sizes_swapped(sample: Sample) -> Sample:
    return replace(sample, truth=with_sizes_swapped(sample.truth))


def with_sizes_swapped(dataset: Dataset) -> Dataset:
    return replace(dataset, images=replace(dataset.images, sizes=dataset.images.known_sizes()[:, ::-1]))


def _turned(degrees: int, swapped: bool, sample: Sample) -> Sample:
    """The known size is that of either side's view. With `swapped` it is the labeller's, and not the detector's."""
    detector_saw = sample.image_sizes()[:, ::-1] if swapped else sample.image_sizes()  # (detections, 2)
    labeller_saw = detector_saw if degrees == 180 else detector_saw[:, ::-1]
    left, top, right, bottom = sample.detections.boxes.in_units(True, detector_saw).corners()
    for _ in range(degrees // 90):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    turned = Boxes(np.column_stack((left, top, right, bottom)), "xyxy", normalized=True)
    return sample.with_boxes(turned.in_units(sample.object_boxes.normalized, labeller_saw))
