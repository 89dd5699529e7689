"""Finds detections that belong to other images, or to only part of the ground truth."""

import numpy as np

from detbench.align.checks.sample import Sample, far_better, misread
from detbench.align.images import join_images
from detbench.errors import InputError, examples
from detbench.schema.arrays import Ints
from detbench.schema.catalog import Images
from detbench.schema.dataset import Dataset


def check_image_ids(sample: Sample, own_images: Images, position: Ints) -> None:
    """Bare ids can fit the ground truth's ids by accident, when they are really numbered file names."""
    images = sample.truth.images
    if own_images.names is not None or images.names is None or (stated := sample.fits()).mean() > 0.5:
        return
    try:
        by_name = join_images(images, own_images, "", "", by_name=True).position
    except InputError:
        return
    joined = (position >= 0) & (by_name >= 0)
    instead = np.arange(len(images))
    instead[position[joined]] = by_name[joined]
    fits = sample.on_images(instead[sample.found.image]).fits()[: len(stated)]
    if far_better(fits, stated[: len(fits)], fewest=5, share=0.25):
        evidence = (
            f"Of {len(fits)} confident detections, {stated[: len(fits)].sum()} lie on an object when joined "
            f"by id, but {fits.sum()} do when joined by file name"
        )
        raise misread(sample.found, "the image ids look like file names", evidence, {"image_ids": "names"})


def check_coverage(truth: Dataset, detections: Dataset, position: Ints) -> None:
    """A detector that leaves many images empty also leaves many with one detection. A partial run does not."""
    objects = np.bincount(truth.image, minlength=len(truth.images))
    judged = objects >= (2 if (objects >= 2).sum() >= 20 else 1)  # Where one object is all, one detection is too.
    absent = judged.copy()
    absent[position[position >= 0]] = False  # An image that is listed, though empty, was seen by the detector.
    if absent.sum() < max(10, 0.1 * judged.sum()):
        return
    counts = np.bincount(detections.image, minlength=len(truth.images))[judged]
    covered, single = int((counts > 0).sum()), int((counts == 1).sum())
    enough = covered >= 10 or (covered >= 3 and counts.sum() >= 4 * covered)
    if enough and single <= 0.25 * covered and absent.sum() > 6 * (single + 1):
        names = examples(truth.images.keys[at] for at in np.flatnonzero(absent).tolist())
        evidence = (
            f"{absent.sum():,} images with objects have no detection ({names}), yet of {covered:,} like them that "
            f"have some, only {single:,} have just one"
        )
        remedy = (
            f"Set {truth.origin.setting('image_set')} to a list of the images that the detector saw"
            if truth.origin.path
            else "Keep the ground truth of the images that the detector saw, or list them in `all_images`"
        )
        raise misread(detections, "the detections seem to cover only part of the ground truth", evidence, remedy)
