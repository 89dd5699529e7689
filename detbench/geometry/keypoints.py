"""Object keypoint similarity (OKS), equal to pycocotools' to the last bit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.geometry.overlap import Overlap, pairs_in_groups
from detbench.schema.shapes.keypoints import Keypoints

BLOCK_POINTS = 100_000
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


@dataclass(frozen=True)
class KeypointOverlap(Overlap[Poses]):
    name = "OKS"
    shape = "keypoints"
    sigmas: tuple[float, ...]
    """For each point, the annotators' spread as a share of the object's size."""
    highest_unlabelled: float = 1.0
    """The most that an object without a labelled point scores, though any pose near it would give 1."""

    def prepare(self, shapes: Keypoints, area: Floats | None = None) -> Poses:
        return Poses(shapes, np.empty(0) if area is None else area)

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
        detected = detections.keypoints.enclosing().to("xyxy")
        reach = self._reach(objects, min_overlap)
        blocks = pairs_in_groups(detection_group, object_group, BLOCK_POINTS // len(self.sigmas))
        for detection_rows, object_rows in blocks:
            around = detected[detection_rows]
            within = reach[object_rows]
            near = ((around[:, :2] <= within[:, 2:]) & (around[:, 2:] >= within[:, :2])).all(axis=1)
            yield detection_rows[near], object_rows[near]

    def _reach(self, objects: Poses, min_overlap: float) -> Floats:
        """(objects, 4): the corners of the box within which a detected point can be similar enough."""
        labelled = objects.keypoints.labelled[:, :, None]
        points = objects.keypoints.values[:, :, :2]
        distance = 2 * max(self.sigmas) * np.sqrt(-2 * np.log(min_overlap) * objects.area.clip(min=0)) * 1.001 + 1e-6
        low = points.min(axis=1, where=labelled, initial=np.inf)
        high = points.max(axis=1, where=labelled, initial=-np.inf)
        around = np.where(labelled.any(axis=1), np.hstack([low, high]), _surroundings(objects.keypoints))
        return np.asarray(around + distance[:, None] * (-1, -1, 1, 1))

    def between(
        self, detections: Poses, detection_rows: Ints, objects: Poses, object_rows: Ints, region: Flags | None
    ) -> Floats:
        """Crowds have no rule of their own here."""
        truth = objects.keypoints.take(object_rows)
        detected = detections.keypoints.values.take(detection_rows, axis=0)
        dx = detected[:, :, 0] - truth.values[:, :, 0]  # (pairs, points)
        dy = detected[:, :, 1] - truth.values[:, :, 1]
        used = truth.labelled
        if len(bare := np.flatnonzero(~used.any(axis=1))):
            # Without a labelled point, every point counts by its distance from the object's surroundings.
            left, top, right, bottom = _surroundings(truth)[bare].T[:, :, None]
            dx[bare] = _distance_outside(detected[bare, :, 0], left, right)
            dy[bare] = _distance_outside(detected[bare, :, 1], top, bottom)
            used[bare] = True
        variances = (np.array(self.sigmas) * 2) ** 2
        error = (dx**2 + dy**2) / variances / (objects.area[object_rows, None] + np.spacing(1)) / 2

        # NumPy's order of summing depends on how many numbers there are, so equally many are summed together.
        counts = used.sum(axis=1)
        oks = np.empty(len(counts))
        for count in np.unique(counts).tolist():
            pairs = np.flatnonzero(counts == count)
            oks[pairs] = np.exp(-error[pairs][used[pairs]]).reshape(-1, count).sum(axis=1) / count
        oks[bare] = oks[bare].clip(max=self.highest_unlabelled)
        return oks


def _surroundings(objects: Keypoints) -> Floats:
    """(objects, 4): the corners of a box three times the size of the object's own."""
    assert objects.boxes is not None
    left, top, width, height = objects.boxes.corner_and_size()
    return np.column_stack([left - width, top - height, left + width * 2, top + height * 2])


def _distance_outside(position: Floats, low: Floats, high: Floats) -> Floats:
    return np.maximum(0, low - position) + np.maximum(0, position - high)
