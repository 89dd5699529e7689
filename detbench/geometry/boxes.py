"""How boxes overlap, and which pairs of boxes overlap enough to matter."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import expand_ranges, split_by_weight
from detbench.geometry.grid import Reach, windows
from detbench.schema.shapes.boxes import Boxes

BLOCK_PAIRS = 64_000  # A block's temporary arrays stay in the processor's cache.


class Rectangles(NamedTuple):
    left: Floats
    top: Floats
    right: Floats
    bottom: Floats
    area: Floats

    def take(self, rows: Ints | slice) -> "Rectangles":
        return Rectangles(*(column[rows] for column in self))


class Pairs(NamedTuple):
    """(detection, object, overlap) triples: all that the matcher knows of shapes."""

    detection: Ints
    object: Ints
    overlap: Floats

    def take(self, rows: Ints) -> "Pairs":
        return Pairs(self.detection[rows], self.object[rows], self.overlap[rows])


@dataclass(frozen=True)
class BoxOverlap:
    """Intersection over union, in a reference's own order of floating-point operations."""

    basis: Literal["corners", "sizes"]
    """Which numbers the reference stores; it derives the others."""
    padding: float = 0.0
    """Added to every width and height: 1 where the last pixel belongs to the box."""

    def rectangles(self, boxes: Boxes) -> Rectangles:
        if self.basis == "sizes":
            left, top, width, height = boxes.corner_and_size()
            right, bottom = left + width, top + height
        else:
            left, top, right, bottom = boxes.corners()
            width, height = right - left, bottom - top
        if self.padding:
            width, height = width + self.padding, height + self.padding
        return Rectangles(left, top, right, bottom, width * height)

    def between(self, found: Rectangles, truth: Rectangles, region: Flags | None = None) -> Floats:
        """The overlap of each detection with the object in the same row."""
        width = np.minimum(found.right, truth.right) - np.maximum(found.left, truth.left) + self.padding
        height = np.minimum(found.bottom, truth.bottom) - np.maximum(found.top, truth.top) + self.padding
        shared = np.maximum(width, 0) * np.maximum(height, 0)
        whole = found.area + truth.area - shared
        if region is not None:
            np.copyto(whole, found.area, where=region)
        # Boxes that share nothing may have no area at all; any positive divisor gives them 0.
        overlap: Floats = shared / np.maximum(whole, np.finfo(np.float64).tiny)
        return overlap

    def pairs(
        self,
        found: Rectangles,
        found_group: Ints,
        truth: Rectangles,
        truth_group: Ints,
        region: Flags,
        least: float,
    ) -> Pairs:
        """Every pair within one group that overlaps by `least` or more, in the order of the objects."""
        blocks = [Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        if len(found_group) and len(truth_group):
            across = self._reach(truth.left, truth.right, region, least)
            down = self._reach(truth.top, truth.bottom, region, least)
            centres = (found.left + found.right) / 2, (found.top + found.bottom) / 2
            by_cell, owner, start, length = windows(*centres, found_group, across, down, truth_group)
            top, bottom = found.top[by_cell], found.bottom[by_cell]
            highest_bottom, lowest_top = self._must_span(truth.top, truth.bottom, region, least)
            for first, stop in split_by_weight(length, BLOCK_PAIRS):
                window, member = expand_ranges(start[first:stop], length[first:stop])
                target = owner[first:stop][window]
                near = np.flatnonzero((bottom[member] >= highest_bottom[target]) & (top[member] <= lowest_top[target]))
                detection, target = by_cell[member[near]], target[near]
                overlap = self.between(found.take(detection), truth.take(target), region[target])
                blocks.append(Pairs(detection, target, overlap).take(np.flatnonzero(overlap >= least)))
        return Pairs(*(np.concatenate(column) for column in zip(*blocks, strict=True)))

    def _must_span(self, low: Floats, high: Floats, region: Flags, least: float) -> tuple[Floats, Floats]:
        """At an IoU of t, a detection covers t of the object's length, so it reaches that far in from either end."""
        length = high - low + self.padding
        inward = length * least * ~region - self.padding - 1e-9 * (length + np.abs(low))
        return low + inward, high - inward

    def _reach(self, low: Floats, high: Floats, region: Flags, least: float) -> Reach:
        """At an IoU of t, a detection is at most 1 / t times as long as the object along either axis.

        Its centre is then furthest off when the two share an edge: by length * (1 - t) / 2t.
        """
        centre = (low + high) / 2
        length = np.maximum(high - low + self.padding, 0)  # An object that is inside out overlaps nothing.
        rounding = 1e-9 * (length + np.abs(centre))
        distance = (length * (1 - least) / 2 + rounding) / least
        distance[region] = np.inf
        return Reach(centre, distance)
