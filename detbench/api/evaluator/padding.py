"""Finds targets whose boxes are fractions of a padded image, as DETR's processor makes them for a batch.

The targets cannot show it: a processor that stretches its images gives the same `size`. So the predictions decide.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from detbench.base.arrays import Floats
from detbench.check.misread.fit import TIGHT_IOU, best_reading, better_readings
from detbench.check.misread.readings import Reading
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import Advice, misread, only
from detbench.schema.dataset import Dataset
from detbench.schema.shapes.boxes import Boxes

MIN_ASPECT_CHANGE = 1.02  # Less padding moves the boxes too little to be told from a model's own errors.
SHORT_SIDE_SHARES = 0.96 ** np.arange(30)  # of the longest that fits, down to 0.3
CODE = "misread-padded-targets"
REMEDY = Advice(
    "A Hugging Face processor pads the images of one call to one size. Get each image's labels from a call of its "
    "own, without `pad_size`, or give the Evaluator a `ground_truth` in place of targets"
)


def check_padding(truth: Dataset, detections: Dataset, input_sizes: Floats) -> None:
    """`input_sizes` is (images, 2): the width and height in each target's `size`, NaN where it has none."""
    scales = input_sizes / truth.images.known_sizes()  # (images, 2)
    has_other_aspect = scales.max(axis=1) > MIN_ASPECT_CHANGE * scales.min(axis=1)
    truth, detections = (
        replace(side, shapes={}).take(np.flatnonzero(has_other_aspect[side.image])) for side in (truth, detections)
    )
    if not len(truth) or not len(detections):
        return
    sample = Sample.most_confident(truth, detections)
    if best := best_reading(better_readings(_readings(sample, scales))):
        evidence = (
            f"Where `size` has another aspect than `orig_size`, {only(sample.best_iou >= TIGHT_IOU).lower()} of the "
            f"{len(sample.detections):,} most confident detections match an object at IoU {TIGHT_IOU}. "
            f"{best.manner}, {(best.outcome.best_iou >= TIGHT_IOU).mean():.0%} do"
        )
        raise misread(truth, "the targets' boxes look like fractions of a padded image", evidence, REMEDY, CODE)


def _readings(sample: Sample, scales: Floats) -> Iterator[Reading]:
    """An image may be padded on both axes, so each reading tries one length to which the short sides were resized."""
    truth = sample.truth
    short_sides = truth.images.known_sizes().min(axis=1)  # (images,)
    filling_scale = scales.min(axis=1)  # (images,): at which the image fills its `size` on one axis
    longest = (short_sides * filling_scale)[truth.image].max()
    far_corners = truth.boxes.to("xyxy")[:, 2:]
    for short_side in longest * SHORT_SIDE_SHARES:
        scale = np.minimum(short_side / short_sides, filling_scale)
        padding = scales / scale[:, None]  # (images, 2): the padded size over the resized one
        in_padding = (far_corners * padding[truth.image] > 1.05).any(axis=1)
        if in_padding.mean() > 0.1:  # No object lies there, and a shorter side would only add to them.
            return
        yield Reading(sample, partial(_in_padded_image, padding), "With the padding allowed for", REMEDY, CODE)


def _in_padded_image(padding: Floats, sample: Sample) -> Sample:
    """Shrinking the detections gives the same IoU as enlarging the targets."""
    corners = sample.boxes_in_truth_units().to("xyxy") / np.tile(padding[sample.detections.image], 2)
    return sample.with_boxes(Boxes(corners, "xyxy", normalized=True))
