"""Finds masks, keypoints and rotated boxes that are misread."""

import numpy as np

from detbench.check.misread.sample import Sample
from detbench.check.misread.shapes.angles import check_angle_range, check_angles
from detbench.check.misread.shapes.keypoints import by_keypoints, check_keypoints, check_points_alone, keypoints_of
from detbench.check.misread.shapes.masks import check_mask_sizes, check_masks, check_masks_alone
from detbench.check.rows import thinned
from detbench.schema.dataset import Dataset

__all__ = ["by_keypoints", "check_alone", "check_shapes", "check_sources_of_boxes", "scorable"]

MAX_ROWS = 200  # Shapes cost more to compare than boxes.


def check_sources_of_boxes(sample: Sample) -> None:
    """Mistakes that spoil the boxes around the shapes. The checks on boxes would give the wrong advice for them."""
    check_angles(sample)
    for side in (thinned(sample.truth, MAX_ROWS), sample.detections):
        check_angle_range(side)
        if side.boxes_derived:
            check_mask_sizes(side)
    if sample.detections.boxes_derived:
        check_masks(sample.truth, _first_rows(sample))


def check_shapes(sample: Sample) -> None:
    """For when the boxes have been found sound, so that a shape can be held against its own."""
    objects = thinned(sample.truth, MAX_ROWS)
    check_masks_alone(objects)
    check_masks_alone(_first_rows(sample))
    check_points_alone(objects)
    check_keypoints(sample)


def check_alone(dataset: Dataset) -> None:
    rows = thinned(dataset, MAX_ROWS)
    check_angle_range(rows)
    check_masks_alone(rows)
    check_points_alone(rows)


def scorable(truth: Dataset) -> Dataset:
    """Less the objects that lack a shape. A detector need not be run on images that have only those."""
    lacking = np.zeros(len(truth), dtype=np.bool_)
    if truth.origin.options.missing_shapes != "box":
        for column in truth.shapes.values():
            lacking |= column.missing()
    if (keypoints := keypoints_of(truth)) is not None:
        lacking |= ~keypoints.labelled.any(axis=1)
    return truth.take(np.flatnonzero(~lacking)) if lacking.any() and not lacking.all() else truth


def _first_rows(sample: Sample) -> Dataset:
    return sample.detections.take(np.arange(min(len(sample.detections), MAX_ROWS)))
