"""Finds what fit cannot, from the range of the numbers: both sides misread alike, and wrong image sizes."""

from dataclasses import replace

import numpy as np

from detbench.base.arrays import Flags, Floats
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import Advice, advice, misread
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import BOX_FORMATS
from detbench.schema.shapes.boxes import Boxes


def beyond_fractions(values: Floats) -> bool:
    return bool(np.count_nonzero(np.abs(values) > 2) > 0.4 * values.size)


def leaving_image(dataset: Dataset) -> Flags:
    """The corners of a rotated box, and a limb out of view, may well lie outside. Their middle is judged instead."""
    if not dataset.boxes_derived or "mask" in dataset.shapes:
        return dataset.outside_image()
    middles = Boxes(dataset.boxes.to("cxcywh") * [1, 1, 0, 0], "cxcywh", dataset.boxes.normalized)
    return replace(dataset, boxes=middles).outside_image()


def check_units(dataset: Dataset) -> None:
    values = dataset.boxes.values[:: len(dataset) // 1_000 + 1]
    largest = np.abs(values).max()
    if dataset.boxes.normalized and beyond_fractions(values):
        evidence = f"They should be fractions of the image, but reach {largest:g}"
        raise misread(dataset, "the boxes look like pixels", evidence, {"normalized": False}, "misread-units")
    if dataset.boxes.normalized or largest >= 1.5 or len(values) < 3:
        return
    # An untrained model's boxes can all be tiny, so detections are judged by fit alone where they can be.
    range_is_evidence = dataset.score is None or np.isnan(dataset.images.known_sizes()).all()
    if range_is_evidence and (values % 1 != 0).mean() > 0.5:
        problem = "the boxes look like fractions of the image"
        evidence = f"They should be pixels, but none exceeds {largest:g}"
        raise misread(dataset, problem, evidence, {"normalized": True}, "misread-units")


def check_shared_format(sample: Sample, objects: Dataset, outside: Flags) -> None:
    """Two sides in one wrong format fit each other, but objects then leave their images or are inside out."""
    if objects.boxes_derived or outside.sum() < max(4, 0.1 * len(objects)):
        return
    stated = objects.boxes.format
    for box_format in BOX_FORMATS:
        if {stated, box_format} == {"xyxy", "yxyx"}:  # With x and y exchanged on both sides, the score is right.
            continue
        other = replace(objects, boxes=replace(objects.boxes, format=box_format)).outside_image()
        # Boxes cut off by the frame shrink into it when read as centres, so that reading takes more evidence.
        many = outside.sum() >= max(10, 0.2 * len(objects)) or box_format in ("xyxy", "yxyx")
        if many and other.sum() <= outside.sum() / 50:
            evidence = (
                f"Read as {stated}, {outside.mean():.0%} of the objects leave their image or are inside out. "
                f"Read as {box_format}, {other.mean():.0%} do"
            )
            corrected = replace(sample, object_boxes=replace(sample.object_boxes, format=box_format))
            both = corrected.with_boxes(replace(sample.detections.boxes, format=box_format))
            also = f", and {sample.detections.origin.setting('box_format', box_format)} for the detections"
            is_shared = not sample.detections.boxes_derived and both.best_iou.sum() > corrected.best_iou.sum()
            remedy = advice(objects, {"box_format": box_format}, also if is_shared else "")
            raise misread(objects, "the boxes look misread", evidence, remedy, "misread-box-format")


def check_image_sizes(objects: Dataset, outside: Flags, detections: Dataset) -> None:
    if detections.boxes.normalized and not objects.boxes.normalized and outside.sum() >= max(10, 0.2 * len(objects)):
        evidence = f"{outside.mean():.0%} of the objects leave their image"
        remedy = Advice(
            f"The sizes scale the detections: correct them, or set {objects.origin.setting('images')}", "images"
        )
        raise misread(objects, "the image sizes look wrong", evidence, remedy, "misread-image-sizes")
