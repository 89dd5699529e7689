"""Stops a run whose input fits the ground truth far better under another reading than the stated one.

Nothing here ever applies its guess: it gives the evidence and names the setting.
"""

import numpy as np

from detbench.align.checks.boxes import check_image_sizes, check_shared_format, check_units
from detbench.align.checks.classes import check_classes
from detbench.align.checks.corner import check_corner
from detbench.align.checks.coverage import check_coverage
from detbench.align.checks.crowds import check_crowds
from detbench.align.checks.duplicates import check_duplicates
from detbench.align.checks.fit import check_fit
from detbench.align.checks.frames import check_larger_images, check_turned_images
from detbench.align.checks.image_ids import check_image_ids
from detbench.align.checks.sample import Sample
from detbench.align.checks.spelling import check_spelling
from detbench.align.checks.synonyms import check_synonyms
from detbench.errors import MisreadError
from detbench.schema.arrays import Ints
from detbench.schema.catalog import Images
from detbench.schema.dataset import Dataset

__all__ = ["MisreadError", "check_alone", "check_reading"]


def check_reading(
    truth: Dataset, detections: Dataset, class_position: Ints, own_images: Images, image_position: Ints
) -> float:
    """Returns the share of the most confident detections that land on an object of their class.

    The datasets share images, but still have their own classes and units.

    `own_images` are the images that the detections came with, and `image_position` is where each one went.
    """
    check_crowds(truth)
    for dataset, other_side in ((truth, detections), (detections, truth)):
        check_duplicates(dataset)
        check_spelling(dataset, other_side.classes)
    if not len(truth) or detections.score is None or not len(detections):
        return 0.0
    sample = Sample.most_confident(truth, detections, detections.score)
    objects = truth.take(np.arange(0, len(truth), len(truth) // 1_000 + 1))
    astray = objects.astray()
    check_shared_format(sample, objects, astray)
    check_fit(sample, detections, truth_is_doubtful=astray.mean() > 0.1)
    check_image_ids(sample, own_images, image_position)
    check_units(truth)
    check_units(detections)
    check_corner(detections, sample)
    check_turned_images(sample, detections)
    check_image_sizes(objects, astray, detections)
    check_larger_images(sample)
    check_classes(sample, class_position)
    if "present" not in truth.tags:  # There an unknown class that lands on another is most likely its ancestor.
        check_synonyms(sample, detections, class_position)
    check_coverage(truth, detections, image_position, class_position)
    return sample.fit(class_position)


def check_alone(dataset: Dataset) -> None:
    """The mistakes that show without another side, and that a conversion would hide from later checks."""
    check_units(dataset)
    check_corner(dataset)
    check_spelling(dataset)
