"""A sample of confident detections, each paired with every object of its image."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import expand_ranges, index_key, places_in_runs, sort_with_order
from detbench.geometry.boxes import BoxOverlap
from detbench.schema.dataset import Dataset
from detbench.schema.shapes.boxes import Boxes

MOST_CANDIDATES = 3_000
MOST_DETECTIONS = 1_000
MOST_PAIRS = 12_000
FEWEST_DETECTIONS = 40  # However crowded the images are.
CLOSE = 0.7  # An IoU that confident detections mostly reach, and chance seldom does.

_IOU = BoxOverlap("sizes")


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    truth: Dataset
    found: Dataset  # the sampled rows
    detection: Ints  # (pairs,) rows of `found`
    target: Ints  # (pairs,) rows of `truth`
    objects: Boxes  # (pairs,)

    @classmethod
    def most_confident(
        cls, truth: Dataset, detections: Dataset, score: Floats, most: int = MOST_CANDIDATES
    ) -> "Sample":
        """Takes the best of every class in turn, so that a rare class is not crowded out by a common one.

        It draws on no more detections than there are objects, since further ones can only be false.
        """
        rows = _highest(score, min(most, MOST_CANDIDATES, len(truth), len(detections)))
        labels, by_class = sort_with_order(index_key(detections.label[rows], len(detections.classes)))
        _, in_turns = sort_with_order(index_key(places_in_runs(labels), len(rows)))
        return cls.of(truth, detections, rows[by_class[in_turns[:MOST_DETECTIONS]]])

    @classmethod
    def of(cls, truth: Dataset, detections: Dataset, rows: Ints) -> "Sample":
        """Of as many of the first rows as keep the pairs few."""
        per_image = np.bincount(truth.image, minlength=len(truth.images))
        count = int(np.searchsorted(np.cumsum(per_image[detections.image[rows]]), MOST_PAIRS))
        return cls.whole(truth, detections.take(rows[: max(count, FEWEST_DETECTIONS)]))

    @classmethod
    def whole(cls, truth: Dataset, found: Dataset) -> "Sample":
        sampled = np.zeros(len(truth.images), dtype=np.bool_)
        sampled[found.image] = True
        nearby = np.flatnonzero(sampled[truth.image])
        images, by_image = sort_with_order(index_key(truth.image[nearby], len(sampled)))
        per_image = np.bincount(images, minlength=len(sampled))
        detection, member = expand_ranges((np.cumsum(per_image) - per_image)[found.image], per_image[found.image])
        target = nearby[by_image[member]]
        return cls(truth, found, detection, target, truth.boxes.take(target))

    def on_images(self, image: Ints) -> "Sample":
        """With the detections on other images than their own."""
        moved = Sample.whole(self.truth, replace(self.found, image=image))
        return replace(moved, objects=replace(self.objects, values=moved.objects.values))

    def with_boxes(self, boxes: Boxes) -> "Sample":
        return replace(self, found=replace(self.found, boxes=boxes))

    def found_in_truth_units(self) -> Boxes:
        if self.found.boxes.normalized == self.objects.normalized:
            return self.found.boxes
        return self.found.boxes.in_units(self.objects.normalized, self.truth.images.known_sizes()[self.found.image])

    @cached_property
    def overlaps(self) -> Floats:
        """(pairs,) IoU; 0 where an image size is needed but unknown."""
        found = self.found_in_truth_units()
        with np.errstate(over="ignore", invalid="ignore"):  # A wrong reading can make nonsense of the numbers.
            return np.fmax(_IOU.between(_IOU.rectangles(found.take(self.detection)), _IOU.rectangles(self.objects)), 0)

    @cached_property
    def best(self) -> Floats:
        """(detections,): each one's highest IoU with an object of any class."""
        best = np.zeros(len(self.found))
        np.maximum.at(best, self.detection, self.overlaps)
        return best

    def objects_leave_their_images(self) -> bool:
        """Whether many do, in which case the image sizes say little."""
        return len(self.target) > 0 and bool(self.truth.take(self.target).outside_image().mean() > 0.1)

    def fit(self, class_position: Ints) -> float:
        """The share of the detections that land on an object of their class."""
        same_class = class_position[self.found.label[self.detection]] == self.truth.label[self.target]
        return np.count_nonzero(np.bincount(self.detection[same_class & (self.overlaps >= CLOSE)])) / len(self.found)

    @property
    def landed(self) -> Flags:
        return self.best >= CLOSE


def _highest(score: Floats, count: int) -> Ints:
    """The rows of about the `count` highest scores, highest first."""
    # A thinned column gives a bar that spares partitioning all of it. An odd step avoids rows of one rank.
    step = len(score) // (4 * count) | 1
    thinned, rank = score[::step], -(-count // step)
    rows = np.flatnonzero(score >= np.partition(thinned, -rank)[-rank])
    rows = rows[:: max(len(rows) // (2 * count), 1)]  # Scores may all be equal.
    return rows[np.argsort(-score[rows])[:count]]
