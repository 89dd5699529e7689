"""Object keypoint similarity (OKS), equal to pycocotools' to the last bit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import index_key, run_starts, sort_with_order
from detbench.base.threads import map_in_threads
from detbench.geometry.overlap import Overlap, pairs_in_groups
from detbench.schema.shapes.keypoints import Keypoints

BLOCK_POINTS = 60_000
BLOCK_PAIRS = 100_000
BODY_SHARE = 0.53  # of its box that a person covers, as CrowdPose and Ultralytics take it
# The references store them tenfold and divide, which gives other last bits than typing 0.026.
_COCO_TENFOLD = (0.26, 0.25, 0.25, 0.35, 0.35, 0.79, 0.79, 0.72, 0.72, 0.62, 0.62, 1.07, 1.07, 0.87, 0.87, 0.89, 0.89)
NAMED_SIGMAS = {
    "coco": tuple(sigma / 10 for sigma in _COCO_TENFOLD),
    "crowdpose": tuple(sigma / 10 for sigma in (*_COCO_TENFOLD[5:], 0.79, 0.79)),
}


class Poses(NamedTuple):
    keypoints: Keypoints
    area: Floats  # (rows,): the objects' scale
    labelled_count: Ints  # (rows,), for objects
    surroundings: Floats  # (4, rows), for objects


@dataclass(frozen=True)
class KeypointOverlap(Overlap[Poses]):
    name = "OKS"
    shape = "keypoints"
    sigmas: tuple[float, ...]
    """For each point, the annotators' spread as a share of the object's size."""
    highest_unlabelled: float = 1.0
    """The most that an object without a labelled point scores, though any pose near it would give 1."""

    def prepare(self, shapes: Keypoints, area: Floats | None = None) -> Poses:
        if area is None:
            return Poses(shapes, np.empty(0), np.empty(0, dtype=np.int64), np.empty((4, 0)))
        return Poses(shapes, area, shapes.labelled.sum(axis=1), _surroundings(shapes))

    def candidates(
        self,
        detections: Poses,
        detection_group: Ints,
        objects: Poses,
        object_group: Ints,
        region: Flags,
        min_overlap: float,
    ) -> Iterator[tuple[Ints, Ints]]:
        """An OKS of t needs some point with a similarity of t, so the two poses must come that near."""
        left, top, right, bottom = detections.keypoints.enclosing().corners()
        reach = self._reach(objects, min_overlap)
        for detection_rows, object_rows in pairs_in_groups(detection_group, object_group, BLOCK_PAIRS):
            reach_left, reach_top, reach_right, reach_bottom = reach.take(object_rows, axis=1)
            across = (left[detection_rows] <= reach_right) & (right[detection_rows] >= reach_left)
            down = (top[detection_rows] <= reach_bottom) & (bottom[detection_rows] >= reach_top)
            near = np.flatnonzero(across & down)
            yield detection_rows[near], object_rows[near]

    def _reach(self, objects: Poses, min_overlap: float) -> Floats:
        """(4, objects): the corners of the box within which a detected point can be similar enough."""
        values = np.ascontiguousarray(objects.keypoints.values.T)  # (3, points, objects)
        points = np.where(values[2] > 0, values[:2], np.nan)
        distance = 2 * max(self.sigmas) * np.sqrt(-2 * np.log(min_overlap) * objects.area.clip(min=0)) * 1.001 + 1e-6
        around = np.vstack([np.fmin.reduce(points, axis=1), np.fmax.reduce(points, axis=1)])
        around = np.where(objects.labelled_count > 0, around, objects.surroundings)
        return np.asarray(around + np.outer((-1, -1, 1, 1), distance))

    def between(
        self, detections: Poses, detection_rows: Ints, objects: Poses, object_rows: Ints, region: Flags | None
    ) -> Floats:
        """Crowds have no rule of their own here."""
        oks = np.empty(len(object_rows))

        def compare(pairs: Ints) -> None:
            detected = detections.keypoints.values.take(detection_rows[pairs], axis=0)  # (pairs, points, 3)
            similarity = self._to_labelled if count[pairs[0]] else self._to_unlabelled
            oks[pairs] = similarity(detected, objects, object_rows[pairs])

        count = objects.labelled_count[object_rows]
        _, by_count = sort_with_order(index_key(count, len(self.sigmas) + 1))
        unlabelled, labelled = np.split(by_count, [np.count_nonzero(count == 0)])
        step = BLOCK_POINTS // len(self.sigmas) + 1
        blocks = [
            pairs[first : first + step] for pairs in (unlabelled, labelled) for first in range(0, len(pairs), step)
        ]
        map_in_threads(compare, blocks, share=len(oks) > step)
        return oks

    def _to_labelled(self, detected: Floats, objects: Poses, rows: Ints) -> Floats:
        """(pairs,). The objects come by their number of labelled points."""
        truth = objects.keypoints.values.take(rows, axis=0)
        exponent = self._exponent(detected[:, :, 0] - truth[:, :, 0], detected[:, :, 1] - truth[:, :, 1], objects, rows)
        similarity = np.exp(exponent.compress(truth[:, :, 2].ravel() > 0))  # (labelled points,)
        # NumPy's order of summing depends on how many numbers there are, so equally many are summed together.
        count = objects.labelled_count[rows]
        first_pair = run_starts(count)
        by_count = np.split(similarity, (np.cumsum(count) - count)[first_pair[1:]])
        sums = [
            points.reshape(-1, width).sum(axis=1) for points, width in zip(by_count, count[first_pair], strict=True)
        ]
        oks: Floats = np.concatenate(sums) / count
        return oks

    def _to_unlabelled(self, detected: Floats, objects: Poses, rows: Ints) -> Floats:
        """(pairs,). Every point counts, by its distance from the object's surroundings."""
        left, top, right, bottom = objects.surroundings[:, rows, None]
        dx = _distance_outside(detected[:, :, 0], left, right)
        dy = _distance_outside(detected[:, :, 1], top, bottom)
        oks: Floats = np.exp(self._exponent(dx, dy, objects, rows)).sum(axis=1) / len(self.sigmas)
        return oks.clip(max=self.highest_unlabelled)

    def _exponent(self, dx: Floats, dy: Floats, objects: Poses, rows: Ints) -> Floats:
        """(pairs, points), as the distances are."""
        error: Floats = (dx**2 + dy**2) / (np.array(self.sigmas) * 2) ** 2
        error /= objects.area[rows, None] + np.spacing(1)
        return error * -0.5


def _surroundings(objects: Keypoints) -> Floats:
    """(4, objects): the corners of a box three times the size of the object's own, if that is known."""
    if objects.boxes is None:
        return np.full((4, len(objects)), np.nan)
    left, top, width, height = objects.boxes.corner_and_size()
    return np.vstack([left - width, top - height, left + width * 2, top + height * 2])


def _distance_outside(position: Floats, low: Floats, high: Floats) -> Floats:
    return np.maximum(0, low - position) + np.maximum(0, position - high)
