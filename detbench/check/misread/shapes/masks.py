"""Finds masks that are at another size than their image, or transposed. Only the boxes around them are compared."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from detbench.base.arrays import Flags
from detbench.base.errors import InputError, MisreadError, rows_placed
from detbench.check.misread.fit import best_reading, better_readings
from detbench.check.misread.readings import Reading, points_in_other_unit
from detbench.check.misread.sample import MATCH_IOU, Sample
from detbench.check.misread.verdict import Advice, misread, only
from detbench.check.misread.views import at_input_size
from detbench.schema.dataset import Dataset
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.shapes.masks import Masks

CODE = "misread-masks"


def _masks(dataset: Dataset) -> Masks:
    return cast(Masks, dataset.shapes["mask"])


def have_other_size(dataset: Dataset) -> Flags:
    """Whether each row has an RLE whose size is not its image's."""
    masks = _masks(dataset)
    sizes = dataset.images.known_sizes()[dataset.image]
    return np.asarray(masks.is_rle & (masks.size != sizes).any(axis=1) & ~np.isnan(sizes[:, 0]))


def check_mask_sizes(dataset: Dataset) -> None:
    """Scoring the masks would find this too, but scoring the boxes around them would not."""
    if "mask" not in dataset.shapes:
        return
    encoded = dataset.take(np.flatnonzero(have_other_size(dataset)))
    try:
        with rows_placed(encoded.place):
            _masks(encoded).on_images(encoded.images.known_sizes()[encoded.image])
    except InputError as error:
        raise MisreadError(error.cause, error.code, place=error.place, remedy=error.remedy) from None


def check_masks_alone(dataset: Dataset) -> None:
    """A mask fills its own box."""
    if not dataset.boxes_derived:
        check_masks(dataset, dataset)


def check_masks(reference: Dataset, dataset: Dataset) -> None:
    """Holds the dataset's masks against the boxes of `reference`."""
    if "mask" not in dataset.shapes:
        return
    around = _masks(dataset).enclosing()
    rows = np.flatnonzero((around.areas() > 0) & ~have_other_size(dataset))  # Those get the error `mask-size`.
    if not len(rows):
        return
    sample = Sample.of(reference, replace(dataset, boxes=around, boxes_derived=True), rows)
    if (sample.best_iou >= 0.8).mean() >= 0.7:
        return
    readings = [*_of_pixels(sample), *([] if dataset.boxes_derived else _of_polygons(sample))]
    if not (best := best_reading(better_readings(readings))):
        return
    evidence = (
        f"{only(sample.matched)} of {len(sample.detections):,} masks span "
        f"{'their own box' if reference is dataset else 'the box of an object'} at IoU {MATCH_IOU}. "
        f"{best.manner}, {best.outcome.matched.mean():.0%} do"
    )
    raise misread(dataset, "the masks look misread", evidence, best.remedy, best.code)


def _of_pixels(sample: Sample) -> Iterator[Reading]:
    """Mistakes that leave an RLE with its image's size."""
    if not _masks(sample.detections).is_rle.all():
        return
    remedy = Advice(
        "An RLE runs down the columns, and its `size` is [height, width]. "
        "Encode each mask again from its (height, width) array, with pycocotools.mask.encode"
    )
    yield Reading(sample, _along_rows, "With their runs read along the rows", remedy, CODE)
    remedy = Advice(
        "They seem to have been resized from the network's input with its padding: cut that off before resizing"
    )
    fractions = sample.with_boxes(sample.detections.boxes.in_units(True, _masks(sample.detections).size.astype(float)))
    for reading in at_input_size(fractions, slightly=False):
        yield replace(reading, remedy=remedy)


def _along_rows(sample: Sample) -> Sample:
    masks = _masks(sample.detections)
    top, left, height, width = masks.runs().tight_boxes(masks.size[:, 0]).T
    return sample.with_boxes(Boxes(np.column_stack([left, top, width, height]), "xywh"))


def _of_polygons(sample: Sample) -> Iterator[Reading]:
    """Where a side has only polygons, the checks on boxes find these."""
    if _masks(sample.detections).is_rle.all():
        return
    normalized = sample.detections.boxes.normalized

    def in_other_unit(sample: Sample) -> Sample:
        return sample.with_boxes(replace(sample.detections.boxes, normalized=not normalized))

    def exchanged(sample: Sample) -> Sample:
        return sample.with_boxes(Boxes(sample.detections.boxes.to("yxyx"), "xyxy", normalized))

    manner, remedy = points_in_other_unit(normalized)
    yield Reading(sample, in_other_unit, manner, remedy, CODE)
    yield Reading(sample, exchanged, "With x and y exchanged", Advice("Write each point as x and then y"), CODE)
    yield from at_input_size(sample, slightly=False)
