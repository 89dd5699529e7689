"""Stops a run whose input fits the ground truth far better under another reading than the stated one.

Nothing here ever applies its guess: it gives the evidence and names the setting.
"""

import numpy as np

from detbench.base.arrays import Ints
from detbench.check.misread.boxes import check_image_sizes, check_shared_format, check_units, leaving_image
from detbench.check.misread.classes import check_classes
from detbench.check.misread.columns import check_columns
from detbench.check.misread.corner import check_corner
from detbench.check.misread.coverage import check_coverage
from detbench.check.misread.crowds import check_crowds
from detbench.check.misread.duplicates import check_duplicates
from detbench.check.misread.fit import check_fit
from detbench.check.misread.frames import check_larger_images, check_turned_images
from detbench.check.misread.image_ids import check_image_ids
from detbench.check.misread.sample import Sample
from detbench.check.misread.spelling import check_spelling
from detbench.check.misread.synonyms import check_synonyms
from detbench.schema.catalogs import Images
from detbench.schema.dataset import Dataset

__all__ = ["check_alone", "check_reading", "check_shapes_alone"]


def check_reading(
    truth: Dataset, detections: Dataset, class_position: Ints, detected_images: Images, image_position: Ints
) -> float:
    """Returns the share of the most confident detections that lie on an object of their class.

    The datasets share images, but still have their own classes and units.

    `detected_images` are the images that the detections came with, and `image_position` is where each one went.
    """
    check_crowds(truth)
    for dataset, other_side in ((truth, detections), (detections, truth)):
        check_duplicates(dataset)
        check_spelling(dataset, other_side.classes)
    if not len(truth) or detections.score is None or not len(detections):
        return 0.0
    sample = Sample.most_confident(truth, detections, detections.score)
    objects = truth.take(np.arange(0, len(truth), len(truth) // 1_000 + 1))
    outside = leaving_image(objects)
    has_shapes = bool(truth.shapes or detections.shapes)
    # Keypoints span less than their object's box, or reach to (0, 0) where one is left out.
    has_boxes = not any(side.boxes_derived and set(side.shapes) == {"keypoints"} for side in (truth, detections))
    if has_shapes:
        from detbench.check.misread import shapes  # Only now are the other shapes' modules needed.

        shapes.check_sources_of_boxes(sample)
    check_shared_format(sample, objects, outside)
    if has_boxes:
        check_fit(sample, detections, truth_is_doubtful=outside.mean() > 0.1)
    else:
        sample = shapes.by_keypoints(sample) or sample
    check_image_ids(sample, detected_images, image_position)
    check_units(truth)
    check_units(detections)
    check_corner(detections, sample)
    if has_boxes:
        check_turned_images(sample, detections)
    check_image_sizes(objects, outside, detections)
    if has_shapes:
        shapes.check_shapes(sample)
    check_larger_images(sample)
    check_classes(sample, class_position)
    if "present" not in truth.tags:  # There an unknown class that lands on another is most likely its ancestor.
        check_synonyms(sample, detections, class_position)
    check_coverage(shapes.scorable(truth) if has_shapes else truth, detections, image_position, class_position)
    return sample.fit(class_position)


def check_alone(dataset: Dataset) -> None:
    """The mistakes that show without another side, and that a conversion would hide from later checks."""
    check_units(dataset)
    check_columns(dataset)
    check_corner(dataset)
    check_spelling(dataset)
    check_shapes_alone(dataset)


def check_shapes_alone(dataset: Dataset) -> None:
    if dataset.shapes and len(dataset):
        from detbench.check.misread import shapes

        shapes.check_alone(dataset)
