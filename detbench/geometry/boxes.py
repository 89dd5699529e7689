"""The IoU of upright boxes, in the arithmetic of each reference."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import expand_ranges, split_by_weight
from detbench.geometry.grid import Reach, windows
from detbench.geometry.overlap import Overlap
from detbench.schema.shapes.boxes import Boxes

BLOCK_PAIRS = 64_000  # A block's temporary arrays stay in the processor's cache.
UNION_EPSILON = np.float32(1e-7)
NOMINAL_PIXELS = 640  # Ultralytics' default input size. Beside areas that are fractions, the epsilon is not small.
LARGEST_FLOAT32 = 1e18  # Areas stay finite in single precision.


class Rectangles(NamedTuple):
    left: Floats
    top: Floats
    right: Floats
    bottom: Floats
    area: Floats

    def take(self, rows: Ints) -> "Rectangles":
        return Rectangles(*(column[rows] for column in self))


@dataclass(frozen=True)
class BoxOverlap(Overlap[Rectangles]):
    """Intersection over union, in a reference's own order of floating-point operations."""

    basis: Literal["corners", "sizes"]
    """Which numbers the reference stores; it derives the others."""
    padding: float = 0.0
    """Added to every width and height: 1 where the last pixel belongs to the box."""
    _slack: ClassVar[float] = 0.0
    """How much further `candidates` must look, since it allows for the rounding of double precision only."""

    def prepare(self, shapes: Boxes, area: Floats | None = None) -> Rectangles:
        if self.basis == "sizes":
            left, top, width, height = shapes.corner_and_size()
            right, bottom = left + width, top + height
        else:
            left, top, right, bottom = shapes.corners()
            width, height = right - left, bottom - top
        if self.padding:
            width, height = width + self.padding, height + self.padding
        return Rectangles(left, top, right, bottom, width * height)

    def between(
        self, detections: Rectangles, detection_rows: Ints, objects: Rectangles, object_rows: Ints, region: Flags | None
    ) -> Floats:
        detections = detections.take(detection_rows)
        objects = objects.take(object_rows)
        intersection = self._intersection(detections, objects)
        union = detections.area + objects.area - intersection
        if region is not None:
            np.copyto(union, detections.area, where=region)
        # Boxes that share nothing may have no area at all; any positive divisor gives them 0.
        iou: Floats = intersection / np.maximum(union, np.finfo(np.float64).tiny)
        return iou

    def candidates(
        self,
        detections: Rectangles,
        detection_group: Ints,
        objects: Rectangles,
        object_group: Ints,
        region: Flags,
        min_overlap: float,
    ) -> Iterator[tuple[Ints, Ints]]:
        min_iou = min_overlap * (1 - self._slack)
        across = self._reach(objects.left, objects.right, region, min_iou)
        down = self._reach(objects.top, objects.bottom, region, min_iou)
        x = (detections.left + detections.right) / 2
        y = (detections.top + detections.bottom) / 2
        by_cell, window_object, start, length = windows(x, y, detection_group, across, down, object_group)

        top, bottom = detections.top[by_cell], detections.bottom[by_cell]
        highest_bottom, lowest_top = self._must_span(objects.top, objects.bottom, region, min_iou)
        for first, stop in split_by_weight(length, BLOCK_PAIRS):
            window, member = expand_ranges(start[first:stop], length[first:stop])
            rows = window_object[first:stop][window]
            near = np.flatnonzero((bottom[member] >= highest_bottom[rows]) & (top[member] <= lowest_top[rows]))
            yield by_cell[member[near]], rows[near]

    def _intersection(self, first: Rectangles, second: Rectangles) -> NDArray[Any]:
        width = np.minimum(first.right, second.right) - np.maximum(first.left, second.left) + self.padding
        height = np.minimum(first.bottom, second.bottom) - np.maximum(first.top, second.top) + self.padding
        return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))

    def _must_span(self, low: Floats, high: Floats, region: Flags, min_iou: float) -> tuple[Floats, Floats]:
        """At an IoU of t, a detection covers t of the object's length, so it reaches that far in from either end."""
        length = high - low + self.padding
        inward = length * min_iou * ~region - self.padding - 1e-9 * (length + np.abs(low))
        return low + inward, high - inward

    def _reach(self, low: Floats, high: Floats, region: Flags, min_iou: float) -> Reach:
        """At an IoU of t, a detection is at most 1 / t times as long as the object along either axis.

        Its centre is then furthest off when the two share an edge: by length * (1 - t) / 2t.
        """
        centre = (low + high) / 2
        length = np.maximum(high - low + self.padding, 0)  # An object that is inside out overlaps nothing.
        rounding = 1e-9 * (length + np.abs(centre))
        distance = (length * (1 - min_iou) / 2 + rounding) / min_iou
        distance[region] = np.inf
        return Reach(centre, distance)


@dataclass(frozen=True)
class Float32BoxOverlap(BoxOverlap):
    """Ultralytics' IoU. Its single precision decides the matches that lie on a threshold. It knows no regions."""

    basis: Literal["corners"] = "corners"
    _slack = 1e-5

    def prepare(self, shapes: Boxes, area: Floats | None = None) -> Rectangles:
        """Single-precision values, in the double-precision columns that `candidates` needs."""
        scale = NOMINAL_PIXELS if shapes.normalized else 1
        edges = ((edge * scale).clip(-LARGEST_FLOAT32, LARGEST_FLOAT32) for edge in shapes.corners())
        left, top, right, bottom = (edge.astype(np.float32) for edge in edges)
        columns = (left, top, right, bottom, (right - left) * (bottom - top))
        return Rectangles(*(column.astype(np.float64) for column in columns))

    def between(
        self, detections: Rectangles, detection_rows: Ints, objects: Rectangles, object_rows: Ints, region: Flags | None
    ) -> Floats:
        detections = _in_float32(detections.take(detection_rows))
        objects = _in_float32(objects.take(object_rows))
        intersection = self._intersection(detections, objects)
        union = detections.area + objects.area - intersection + UNION_EPSILON
        # Only a box that is inside out, and so shares nothing, makes a smaller union.
        iou: Floats = (intersection / np.maximum(union, UNION_EPSILON)).astype(np.float64)
        return iou


def _in_float32(rectangles: Rectangles) -> Rectangles:
    return Rectangles._make(column.astype(np.float32) for column in rectangles)
