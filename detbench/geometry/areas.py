"""What the IoUs of masks and of rotated boxes share: the area that two shapes have in common is costly to find."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import expand_ranges, split_by_weight
from detbench.geometry.boxes import BLOCK_PAIRS, Rectangles
from detbench.geometry.grid import Reach, windows
from detbench.geometry.overlap import Overlap


class Enclosed(NamedTuple):
    shapes: Any
    """In whatever form `intersections` needs."""
    bounds: Rectangles
    """The upright box around each shape, with the area of the shape itself."""


class AreaOverlap(Overlap[Enclosed]):
    @abstractmethod
    def intersections(self, detections: Enclosed, detection_rows: Ints, objects: Enclosed, object_rows: Ints) -> Floats:
        """(pairs,): the area that the two shapes share."""

    def between(
        self, detections: Enclosed, detection_rows: Ints, objects: Enclosed, object_rows: Ints, region: Flags | None
    ) -> Floats:
        shared = self.intersections(detections, detection_rows, objects, object_rows)
        return iou(shared, detections.bounds.area[detection_rows], objects.bounds.area[object_rows], region)

    def candidates(
        self,
        detections: Enclosed,
        detection_group: Ints,
        objects: Enclosed,
        object_group: Ints,
        region: Flags,
        min_overlap: float,
    ) -> Iterator[tuple[Ints, Ints]]:
        """Two shapes share no more than their boxes do, nor more than the smaller one's area."""
        for detection_rows, object_rows in touching_pairs(
            detections.bounds, detection_group, objects.bounds, object_group
        ):
            detected = detections.bounds.take(detection_rows)
            truth = objects.bounds.take(object_rows)
            width = np.minimum(detected.right, truth.right) - np.maximum(detected.left, truth.left)
            height = np.minimum(detected.bottom, truth.bottom) - np.maximum(detected.top, truth.top)
            most_shared = np.minimum(width.clip(min=0) * height.clip(min=0), np.minimum(detected.area, truth.area))
            highest_iou = iou(most_shared, detected.area, truth.area, region[object_rows])
            possible = np.flatnonzero(highest_iou >= min_overlap * (1 - 1e-6))
            yield detection_rows[possible], object_rows[possible]


def iou(shared: Floats, detection_area: Floats, object_area: Floats, region: Flags | None = None) -> Floats:
    union = detection_area + object_area - shared
    if region is not None:
        union = np.where(region, detection_area, union)
    return np.divide(shared, union, out=np.zeros(len(shared)), where=(shared > 0) & (union > 0))


def touching_pairs(
    detections: Rectangles, detection_group: Ints, objects: Rectangles, object_group: Ints
) -> Iterator[tuple[Ints, Ints]]:
    """Blocks of pairs, which hold all those of one group whose boxes touch."""

    def reach(low: Floats, high: Floats, detection_length: Floats) -> Reach:
        longest = np.zeros(max(detection_group.max(), object_group.max()) + 1)
        np.maximum.at(longest, detection_group, detection_length)
        return Reach((low + high) / 2, (high - low + longest[object_group]) / 2)

    # Groups are numbered afresh, so that a table over them stays small.
    groups = np.unique(np.concatenate([detection_group, object_group]), return_inverse=True)[1]
    detection_group, object_group = np.split(groups.astype(np.int64), [len(detection_group)])
    across = reach(objects.left, objects.right, detections.right - detections.left)
    down = reach(objects.top, objects.bottom, detections.bottom - detections.top)
    x = (detections.left + detections.right) / 2
    y = (detections.top + detections.bottom) / 2
    by_cell, window_object, start, length = windows(x, y, detection_group, across, down, object_group)
    for first, stop in split_by_weight(length, BLOCK_PAIRS):
        window, member = expand_ranges(start[first:stop], length[first:stop])
        yield by_cell[member], window_object[first:stop][window]
