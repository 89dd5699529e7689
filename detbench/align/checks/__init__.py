"""Stops a run whose input fits the ground truth far better under another reading than the stated one.

Nothing here ever applies its guess: it gives the evidence and names the setting.
"""

from detbench.align.checks.boxes import check_bounds, check_fit, check_units
from detbench.align.checks.classes import check_classes
from detbench.align.checks.coverage import check_coverage, check_image_ids
from detbench.align.checks.sample import MisreadError, Sample
from detbench.schema.arrays import Ints
from detbench.schema.catalog import Images
from detbench.schema.dataset import Dataset

__all__ = ["MisreadError", "check_reading"]


def check_reading(
    truth: Dataset, detections: Dataset, class_position: Ints, own_images: Images, image_position: Ints
) -> None:
    """The datasets share images, but still have their own classes and units.

    `own_images` are the images that the detections came with, and `image_position` is where each one went.
    """
    if not len(truth) or detections.score is None or not len(detections):
        return
    sample = Sample.most_confident(truth, detections, detections.score)
    check_fit(sample)
    check_image_ids(sample, own_images, image_position)
    check_units(truth)
    check_units(detections)
    check_bounds(truth, detections)
    check_classes(sample, detections, class_position)
    check_coverage(truth, detections, image_position)
