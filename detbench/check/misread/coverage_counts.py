"""Tells a partial run from a cautious detector by the images that are nearly empty.

A detector that leaves many images empty leaves many more nearly so: with a box or two, and with a top score just above
its threshold. A partial run has the empty images without the nearly empty ones.

The model: an image's number of detections is Poisson, with a mean in proportion to what there is to find on it. The
rate is fitted so that it explains the empty images, and then predicts how many of the others have few detections.
"""

from collections.abc import Iterator

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.wording import counted
from detbench.check.misread.verdict import too_rare
from detbench.check.rows import images_with
from detbench.schema.dataset import Dataset

# A weak detector does leave hard images empty, so the test is repeated without these shares of the hardest.
HARDEST_SHARES = (0, 0.3, 0.5, 0.7, 0.85)
MIN_EMPTY_SHARE = 0.05  # Real detectors do fail outright on a few images, however easy.
FEW = (1, 2, 4)  # detections on an image
MAX_SINGLE_SHARE = 0.9  # However cautious a detector is, some of its images get a second box.
SHORTFALL = 0.5  # Real counts vary more than Poisson's, so only under this part of the prediction is evidence.
STANDARD_ERRORS = 2  # The count of empty images is lowered by so many before the fit, to allow for luck.
SCORE_MARGIN = 0.1  # of the highest score
MIN_MARGINS_BELOW = 2
MAX_EMPTY_SHARE = 0.7  # Beyond this, emptier runs do not crowd their scores more against the threshold.


def too_few_nearly_empty(truth: Dataset, detections: Dataset, seen: Flags, findable: Flags) -> str:
    """The evidence for a partial run, if any. `findable` marks the objects of the classes that were ever detected."""
    counts = _distinct_counts(detections)
    barely_detected, margins_below = _near_threshold(detections)
    findable = findable & ~truth.flags("crowd") & _of_detected_size(truth, detections)
    for content, group in _groups_of_images(truth, findable):
        covered = group & (counts > 0)
        covered_count = int(covered.sum())
        empty_count = int((group & ~seen).sum())
        total = int(group.sum())
        if not covered_count or empty_count < MIN_EMPTY_SHARE * total:
            continue
        surely_empty = empty_count - STANDARD_ERRORS * np.sqrt(empty_count * (1 - empty_count / total))
        empty_share = surely_empty / total
        # If top scores go on below the threshold as densely as just above it, they may explain the empty images.
        if barely_detected[covered].mean() * margins_below >= min(empty_share, MAX_EMPTY_SHARE):
            continue
        single_share = min(_predicted_single_share(content[group], empty_share), MAX_SINGLE_SHARE)
        for few in FEW:
            predicted_share = 1 - (1 - single_share) ** few  # A geometric tail is longer than Poisson's, and so safer.
            sparse_count = int((counts[covered] <= few).sum())
            falls_short = sparse_count < SHORTFALL * predicted_share * covered_count
            if falls_short and too_rare(sparse_count, covered_count, predicted_share):
                return (
                    f"Of the {total:,} images with the most to find, {empty_count:,} have none. A detector that missed "
                    f"so many would leave about {predicted_share * covered_count:,.0f} of the others with at most "
                    f"{counted(few, 'detection')}, but this one leaves {sparse_count:,}"
                )
    return ""


def _groups_of_images(truth: Dataset, findable: Flags) -> Iterator[tuple[Floats, Flags]]:
    """How much there is to find on each image, with ever smaller groups of the images that have the most.

    Objects count by their rank in size, as most detectors miss the small ones; and then equally, as some do not.
    """
    if not findable.any():
        return
    areas = truth.boxes.areas()[findable]
    sampled_areas = np.sort(areas[:: len(areas) // 100 + 1])
    size_rank = (np.searchsorted(sampled_areas, areas) + 1) / len(sampled_areas)
    for weights in (size_rank, np.ones(len(areas))):
        content = np.bincount(truth.image[findable], weights, len(truth.images)).astype(np.float64)
        rising = np.sort(content[content > 0])
        for min_content in sorted({rising[int(share * len(rising))] for share in HARDEST_SHARES}):
            yield content, content >= min_content


def _predicted_single_share(content: Floats, empty_share: float) -> float:
    """Of the images with any detection, the share with just one, at the rate that leaves `empty_share` with none."""
    rate = 0.0
    for _ in range(6):  # Newton's method on the logarithm of the share, which is convex and nearly straight.
        chance_empty = np.exp(-rate * content)
        rate += np.log(chance_empty.mean() / empty_share) / np.average(content, weights=chance_empty)
    chance_empty = np.exp(-rate * content)
    return float((rate * content * chance_empty).sum() / (1 - chance_empty).sum())


def _of_detected_size(truth: Dataset, detections: Dataset) -> Flags:
    """The objects that are no smaller or larger than every detection. Some detectors filter their boxes by size."""
    truth_areas = truth.boxes.areas()
    if truth.boxes.normalized != detections.boxes.normalized:
        sizes = truth.images.known_sizes()[truth.image]
        truth_areas = truth.boxes.in_units(detections.boxes.normalized, sizes).areas()  # NaN where sizes are unknown
    areas = detections.boxes.areas()
    return np.asarray(~((truth_areas < areas.min()) | (truth_areas > areas.max())))


def _near_threshold(detections: Dataset) -> tuple[Flags, float]:
    """The images whose top score is within a margin above the threshold, and how many such margins fit below it."""
    score = np.asarray(detections.score)
    threshold = float(score.min())
    # Scores that are all equal show no threshold.
    margin = SCORE_MARGIN * float(np.abs(score).max()) if score.max() > threshold else 0
    has_clear_score = images_with(detections, score >= threshold + margin)
    return ~has_clear_score, max(MIN_MARGINS_BELOW, threshold / margin if margin else 0)


def _distinct_counts(detections: Dataset) -> Ints:
    """The detections of each image. Where they are few, a box that is repeated counts once."""
    counts = np.bincount(detections.image, minlength=len(detections.images))
    rows = np.flatnonzero((counts <= 30)[detections.image])
    boxes = np.unique(detections.image[rows] + 1j * detections.boxes.values[rows].sum(axis=1))
    return np.where(counts <= 30, np.bincount(boxes.real.astype(np.int64), minlength=len(counts)), counts)
