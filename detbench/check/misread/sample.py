"""A sample of confident detections, each paired with every object of its image."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import expand_ranges, index_key, places_in_runs, sort_with_order
from detbench.check.rows import images_with
from detbench.geometry.boxes import BoxOverlap
from detbench.schema.dataset import Dataset
from detbench.schema.shapes.boxes import Boxes

MAX_CANDIDATES = 3_000
MAX_DETECTIONS = 1_000
MAX_PAIRS = 12_000
MIN_DETECTIONS = 40  # However crowded the images are.
MATCH_IOU = 0.7  # An IoU that confident detections mostly reach, and chance seldom does.

_IOU = BoxOverlap("sizes")


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    truth: Dataset
    detections: Dataset  # the sampled rows
    detection_row: Ints  # (pairs,)
    object_row: Ints  # (pairs,)
    object_boxes: Boxes  # (pairs,)

    @classmethod
    def most_confident(
        cls, truth: Dataset, detections: Dataset, limit: int = MAX_CANDIDATES, score: Floats | None = None
    ) -> "Sample":
        """Takes the best of every class in turn, so that a rare class is not crowded out by a common one.

        It draws on no more detections than there are objects, since further ones can only be FP.
        """
        score = np.asarray(detections.score) if score is None else score
        rows = _highest(score, min(limit, MAX_CANDIDATES, len(truth), len(detections)))
        labels, by_class = sort_with_order(index_key(detections.label[rows], len(detections.classes)))
        _, in_turns = sort_with_order(index_key(places_in_runs(labels), len(rows)))
        return cls.of(truth, detections, rows[by_class[in_turns[:MAX_DETECTIONS]]])

    @classmethod
    def of(cls, truth: Dataset, detections: Dataset, rows: Ints) -> "Sample":
        """Of as many of the first rows as keep the pairs few."""
        per_image = np.bincount(truth.image, minlength=len(truth.images))
        count = int(np.searchsorted(np.cumsum(per_image[detections.image[rows]]), MAX_PAIRS))
        return cls.whole(truth, detections.take(rows[: max(count, MIN_DETECTIONS)]))

    @classmethod
    def whole(cls, truth: Dataset, detections: Dataset) -> "Sample":
        is_sampled = images_with(detections)
        nearby = np.flatnonzero(is_sampled[truth.image])  # rows of the ground truth
        images, by_image = sort_with_order(index_key(truth.image[nearby], len(is_sampled)))
        per_image = np.bincount(images, minlength=len(is_sampled))
        first_of_image = np.cumsum(per_image) - per_image
        detection_row, member = expand_ranges(first_of_image[detections.image], per_image[detections.image])
        object_row = nearby[by_image[member]]
        return cls(truth, detections, detection_row, object_row, truth.boxes.take(object_row))

    def on_images(self, image: Ints) -> "Sample":
        """With the detections on other images than their own."""
        paired = self.whole(self.truth, replace(self.detections, image=image))
        return replace(paired, object_boxes=replace(self.object_boxes, values=paired.object_boxes.values))

    @property
    def has_one_unit(self) -> bool:
        """Whether both sides are in pixels, or both in fractions."""
        return self.detections.boxes.normalized == self.object_boxes.normalized

    def with_boxes(self, boxes: Boxes) -> "Sample":
        return replace(self, detections=replace(self.detections, boxes=boxes))

    def boxes_in_truth_units(self) -> Boxes:
        if self.has_one_unit:
            return self.detections.boxes
        return self.detections.boxes.in_units(self.object_boxes.normalized, self.image_sizes())

    def image_sizes(self) -> Floats:
        """(detections, 2): as the ground truth has them."""
        return self.truth.images.known_sizes()[self.detections.image]

    @cached_property
    def iou(self) -> Floats:
        """(pairs,) IoU; 0 where an image size is needed but unknown."""
        boxes = self.boxes_in_truth_units()
        with np.errstate(over="ignore", invalid="ignore"):  # A wrong reading can make nonsense of the numbers.
            detected = _IOU.prepare(boxes)
            objects = _IOU.prepare(self.object_boxes)
            iou = _IOU.between(detected, self.detection_row, objects, np.arange(len(self.object_boxes)), None)
        return np.fmax(iou, 0)

    @cached_property
    def best_iou(self) -> Floats:
        """(detections,): each one's highest IoU with an object of any class."""
        best = np.zeros(len(self.detections))
        np.maximum.at(best, self.detection_row, self.iou)
        return best

    def top_quarter_iou(self) -> Floats:
        """The `best_iou` of the most confident quarter."""
        by_score = np.argsort(-np.asarray(self.detections.score))
        return self.best_iou[by_score[: max(len(by_score) // 4, 40)]]

    @cached_property
    def is_closest(self) -> Flags:
        """(pairs,): whether the object is its detection's closest."""
        closest: Flags = self.iou == self.best_iou[self.detection_row]
        return closest

    def objects_leave_their_images(self) -> bool:
        """Whether many do, in which case the image sizes say little."""
        return len(self.object_row) > 0 and bool(self.truth.take(self.object_row).outside_image().mean() > 0.1)

    @cached_property
    def matched(self) -> Flags:
        return self.best_iou >= MATCH_IOU


def _highest(score: Floats, count: int) -> Ints:
    """The rows of about the `count` highest scores, highest first."""
    # A thinned column gives a bar that spares partitioning all of it. An odd step avoids rows of one rank.
    step = len(score) // (4 * count) | 1
    thinned = score[::step]
    rank = -(-count // step)
    rows = np.flatnonzero(score >= np.partition(thinned, -rank)[-rank])
    rows = rows[:: max(len(rows) // (2 * count), 1)]  # Scores may all be equal.
    return rows[np.argsort(-score[rows])[:count]]
