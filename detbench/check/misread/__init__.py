"""Stops a run whose input fits the ground truth far better under another reading than the stated one.

Nothing here ever applies its guess: it gives the evidence and names the setting.
"""

from detbench.align.join import Join
from detbench.check.misread.boxes import check_image_sizes, check_shared_format, check_units, leaving_image
from detbench.check.misread.classes import AnyClassMatches, check_classes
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
from detbench.check.rows import thinned
from detbench.schema.dataset import Dataset


def check_reading(truth: Dataset, detections: Dataset, join: Join) -> float:
    """Returns the share of the most confident detections that lie on an object of their class.

    The datasets share images, but still have their own classes and units.
    """
    check_crowds(truth)
    for dataset, other_side in ((truth, detections), (detections, truth)):
        check_duplicates(dataset)
        check_spelling(dataset, other_side.classes)
    if not len(truth) or detections.score is None or not len(detections):
        return 0.0
    sample = Sample.most_confident(truth, detections)
    objects = thinned(truth, 1_000)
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
    check_image_ids(sample, join.detected_images, join.image_position)
    check_units(truth)
    check_units(detections)
    check_corner(detections, sample)
    if has_boxes:
        check_turned_images(sample, detections)
    check_image_sizes(objects, outside, detections)
    if has_shapes:
        shapes.check_shapes(sample)
    check_larger_images(sample)
    matches = AnyClassMatches(sample, join.class_position)
    check_classes(matches)
    if "present" not in truth.tags:  # There an unknown class that lies on another is most likely its ancestor.
        check_synonyms(matches, detections)
    check_coverage(shapes.scorable(truth) if has_shapes else truth, detections, join)
    return float(matches.has_right_class.sum() / len(sample.detections))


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
