"""Finds detections that cover only part of the ground truth: a partial run."""

import numpy as np

from detbench.align.join import Join
from detbench.base.arrays import Flags
from detbench.base.errors import MisreadError
from detbench.base.wording import examples
from detbench.check.misread.coverage_counts import too_few_nearly_empty
from detbench.check.misread.coverage_patterns import every_nth_image, matching_image_set, one_stretch
from detbench.check.misread.verdict import Advice, misread
from detbench.check.missed_images import image_set_advice
from detbench.check.rows import images_with
from detbench.schema.dataset import Dataset

# Fewer images without detections get only a note.
MIN_ABSENT = 10
MIN_ABSENT_SHARE = 0.06


def check_coverage(truth: Dataset, detections: Dataset, join: Join) -> None:
    seen = np.zeros(len(truth.images), dtype=np.bool_)
    # An image that is listed, though empty, was seen by the detector.
    seen[join.image_position[join.image_position >= 0]] = True
    if truth.images.rejected:  # So was one that the detector's own loader skips.
        seen |= np.array([key in truth.images.rejected for key in truth.images.keys])
    has_objects = images_with(truth)
    absent = has_objects & ~seen
    if absent.sum() < max(1, MIN_ABSENT_SHARE * has_objects.sum()):
        return

    # A detector that knows only some classes rightly leaves the images of the others empty.
    detected_classes = join.class_position[np.flatnonzero(np.bincount(detections.label))]
    findable = np.isin(truth.label, detected_classes)
    detectable = images_with(truth, findable)

    if image_set := matching_image_set(truth, seen, detectable):
        evidence = f"All the detections are on images that {image_set} lists"
        remedy = (
            f"If those are the images that the detector was run on, set {truth.origin.setting('image_set', image_set)}"
        )
        raise _partial_run(truth, detections, absent, evidence, remedy)
    if absent.sum() < MIN_ABSENT:
        return
    evidence = (
        one_stretch(seen[detectable])
        or every_nth_image(seen, detectable)
        or too_few_nearly_empty(truth, detections, seen, findable)
    )
    if evidence:
        remedy = f"Run the detector on the rest, or {image_set_advice(truth.origin)}"
        if not truth.origin.has_reader:
            remedy += ". If it was run on them all, list them in the detections' `all_images`"
        raise _partial_run(truth, detections, absent, evidence, remedy)


def _partial_run(truth: Dataset, detections: Dataset, absent: Flags, evidence: str, remedy: str) -> MisreadError:
    names = examples(truth.images.keys[position] for position in np.flatnonzero(absent).tolist())
    share = absent.sum() / images_with(truth).sum()
    evidence = f"{share:.0%} of the images with objects have no detection ({absent.sum():,}: {names}). {evidence}"
    problem = "the detections seem to cover only part of the ground truth"
    return misread(detections, problem, evidence, Advice(remedy, "image_set"), "partial-detections")
