"""Finds detections that belong to other images, or to only part of the ground truth."""

from itertools import product

import numpy as np

from detbench.align.checks.verdict import LUCK, misread, too_rare
from detbench.errors import counted, examples
from detbench.schema.arrays import Flags, Ints
from detbench.schema.dataset import Dataset

FEWEST_ABSENT, LEAST_ABSENT_SHARE = 10, 0.06  # Fewer get the note about images without detections.
CROWDS = (1, 2, 3, 5, 8)  # The more objects an image has, the harder it is for a detector to leave it empty.
FEW = (1, 3, 8)  # detections on an image


def check_coverage(truth: Dataset, detections: Dataset, position: Ints, class_position: Ints) -> None:
    objects = np.bincount(truth.image, minlength=len(truth.images))
    absent = objects > 0
    absent[position[position >= 0]] = False  # An image that is listed, though empty, was seen by the detector.
    if absent.sum() < max(FEWEST_ABSENT, LEAST_ABSENT_SHARE * np.count_nonzero(objects)):
        return
    named = class_position[np.flatnonzero(np.bincount(detections.label))]
    findable = np.bincount(truth.image[np.isin(truth.label, named)], minlength=len(objects))  # of classes ever named
    counts, score_range = _distinct_counts(detections), float(np.ptp(np.asarray(detections.score)))
    evidence = (
        _too_few_sparse(absent, findable, counts)
        or _one_stretch(absent, findable, counts)
        or _thorough_on_a_few(absent, findable, counts, score_range)
    )
    if not evidence:
        return
    names = examples(truth.images.keys[at] for at in np.flatnonzero(absent).tolist())
    evidence = (
        f"{absent.sum() / np.count_nonzero(objects):.0%} of the images with objects have no detection "
        f"({absent.sum():,}: {names}). {evidence}"
    )
    remedy = (
        f"Set {truth.origin.setting('image_set')} to a list of the images that the detector saw"
        if truth.origin.path
        else "Keep the ground truth of the images that the detector saw, or list them in `all_images`"
    )
    problem = "the detections seem to cover only part of the ground truth"
    raise misread(detections, problem, evidence, remedy, "partial-detections")


def _distinct_counts(detections: Dataset) -> Ints:
    """The detections of each image. Where they are few, a box that is repeated counts once."""
    counts = np.bincount(detections.image, minlength=len(detections.images))
    rows = np.flatnonzero((counts <= 30)[detections.image])
    boxes = np.unique(detections.image[rows] + 1j * detections.boxes.values[rows].sum(axis=1))
    return np.where(counts <= 30, np.bincount(boxes.real.astype(np.int64), minlength=len(counts)), counts)


def _too_few_sparse(absent: Flags, objects: Ints, counts: Ints) -> str:
    """A detector that leaves many images empty also leaves many with few detections. A partial run does not."""
    for crowd, few in product(CROWDS, FEW):
        judged = counts[objects >= crowd]
        empty, covered = int(absent[objects >= crowd].sum()), np.count_nonzero(judged)
        sparse = int(covered - (judged > few).sum())
        # As many empty images as those with any one low count are usual, and more as those get common.
        usual = (1 + 10 * (sparse + 1) / (covered + 1)) / few
        if covered >= 5 and sparse <= 0.25 * covered and too_rare(sparse, empty + sparse, 1 / (1 + usual)):
            return (
                f"A cautious detector would leave many with few as well, but of the images with at least "
                f"{counted(crowd, 'object')}, {empty:,} have none, {sparse:,} have at most {few} and "
                f"{covered - sparse:,} have more"
            )
    return ""


def _one_stretch(absent: Flags, objects: Ints, counts: Ints) -> str:
    """A run that was cut short leaves all the last images empty; one that began late, all the first."""
    absent, counts = absent[objects > 0], counts[objects > 0]
    for end, step in (("first", 1), ("last", -1)):
        covered = np.flatnonzero(counts[::step])
        stretch = int(covered.max(initial=-1)) + 1
        beyond = absent[::step][stretch:].sum()
        unbroken = len(covered) >= max(4, 0.8 * stretch) and beyond >= max(FEWEST_ABSENT, 0.08 * len(counts))
        picked = np.arange(len(covered))
        chance = np.prod((stretch - picked) / (len(counts) - picked))  # that random images all lie in the stretch
        if unbroken and chance < LUCK:
            return f"Those that have some are the {end} in order, with hardly a gap"
    return ""


def _thorough_on_a_few(absent: Flags, objects: Ints, counts: Ints, score_range: float) -> str:
    """A cautious detector has a box or two on each of its few images, and none with a much lower score."""
    covered, total = int((counts > 0).sum()), int(counts.sum())
    rare = absent[objects > 0].sum() >= max(FEWEST_ABSENT, 3 * covered)
    if rare and total >= max(10, 3 * covered) and np.median(counts[counts > 0]) >= 2 and score_range >= 0.3:
        return f"Yet {counted(covered, 'image')} got {total:,}, with scores both high and low"
    return ""
