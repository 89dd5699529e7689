"""Masks as runs of foreground pixels. Pixels are numbered down each column in turn, as in COCO's RLE."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Floats, Ints
from detbench.base.ragged import reduce_rows
from detbench.base.sorting import expand_ranges, run_starts

MOST_PIXELS = 2**31 - 1  # in one image: about 46,000 x 46,000
MASK_BITS = 33  # Masks that are laid end to end begin so far apart, which leaves room to shift them.


class Runs(NamedTuple):
    """The runs of several masks, mask by mask and each mask's in rising order."""

    start: NDArray[np.int32]  # (runs,)
    stop: NDArray[np.int32]  # (runs,): one past the last pixel
    count: Ints  # type: ignore[assignment]  # (masks,): the runs of each

    @classmethod
    def from_end_to_end(cls, start: Ints, stop: Ints, mask_count: int) -> "Runs":
        """The reverse of `end_to_end`."""
        count = np.diff(np.searchsorted(start, np.arange(mask_count + 1, dtype=np.int64) << MASK_BITS))
        return cls(start.astype(np.int32), stop.astype(np.int32), count)  # The cast drops the mask's number.

    def end_to_end(self) -> tuple[Ints, Ints]:
        """Starts and stops on one line for all the masks, so that one sort or search serves them all."""
        origin = self.per_run(np.arange(len(self.count), dtype=np.int64) << MASK_BITS)
        return origin + self.start, origin + self.stop

    def per_run(self, per_mask: NDArray[np.integer]) -> Ints:
        return np.repeat(per_mask, self.count)

    def take(self, masks: Ints) -> "Runs":
        count = self.count[masks]
        runs = np.repeat(np.cumsum(self.count)[masks] - np.cumsum(count), count)  # how far each run moves
        runs += np.arange(len(runs))
        return Runs(self.start.take(runs), self.stop.take(runs), count)

    def areas(self) -> Ints:
        return reduce_rows(np.add, self.stop - self.start, self.count)

    def tight_boxes(self, height: Ints) -> Floats:
        """(masks, 4): left, top, width and height of the pixels. An empty mask gives zeros."""
        filled = np.flatnonzero(self.count)
        last = np.cumsum(self.count)[filled] - 1
        left = self.start[last + 1 - self.count[filled]] // height[filled]
        right = (self.stop[last] - 1) // height[filled] + 1
        run_top = self.start % self.per_run(height.astype(np.int32))
        top = reduce_rows(np.minimum, run_top, self.count)[filled]
        bottom = reduce_rows(np.maximum, run_top + (self.stop - self.start), self.count)[filled]
        top[bottom > height[filled]] = 0  # A run that goes on into the next column spans every row.
        bottom = np.minimum(bottom, height[filled])
        boxes = np.zeros((len(self.count), 4))
        boxes[filled] = np.column_stack([left, top, right - left, bottom - top])
        return boxes

    def by_column(self, height: Ints) -> "Runs":
        """With each run that spans several columns cut into one a column."""
        run_height = self.per_run(height)
        first_column = self.start // run_height
        columns = (self.stop - 1) // run_height - first_column + 1
        if (columns == 1).all():
            return self
        run, column = expand_ranges(first_column, columns)
        column_start = column * run_height[run]
        start = np.maximum(self.start[run], column_start).astype(np.int32)
        stop = np.minimum(self.stop[run], column_start + run_height[run]).astype(np.int32)
        return Runs(start, stop, reduce_rows(np.add, columns, self.count))


def join_runs(parts: list[Runs]) -> Runs:
    return parts[0] if len(parts) == 1 else Runs(*map(np.concatenate, zip(*parts, strict=True)))


def union(start: Ints, stop: Ints, mask_count: int) -> Runs:
    """From runs laid end to end that may be empty, touch or overlap, in any order."""
    filled = np.flatnonzero(stop > start)
    # Sorted apart, the starts and stops still cover the same pixels. Most are in order, which suits this sort.
    start = np.sort(start[filled], kind="stable")
    stop = np.sort(stop[filled], kind="stable")
    gaps = np.flatnonzero(start[1:] > stop[:-1])
    return Runs.from_end_to_end(np.append(start[:1], start[gaps + 1]), np.append(stop[gaps], stop[-1:]), mask_count)


def runs_of_bitmaps(bitmaps: NDArray[np.bool_]) -> Runs:
    """`bitmaps` is (masks, height, width). Only the columns and rows that hold pixels of a mask are searched."""
    height = bitmaps.shape[1]
    edges = [np.empty(0, dtype=np.int64)]
    for number, bitmap in enumerate(bitmaps):
        rows = np.flatnonzero(bitmap.any(axis=1))
        if len(rows):
            band = bitmap[rows[0] : rows[-1] + 1]
            columns = np.flatnonzero(band.any(axis=0))
            framed = np.zeros((columns[-1] + 1 - columns[0], len(band) + 2), dtype=np.bool_)  # (columns, rows + 2)
            framed[:, 1:-1] = band[:, columns[0] : columns[-1] + 1].T
            column, row = np.divmod(np.flatnonzero(framed[:, 1:] != framed[:, :-1]), len(band) + 1)
            edges.append((column + columns[0]) * height + row + (rows[0] + (number << MASK_BITS)))
    start, stop = np.concatenate(edges).reshape(-1, 2).T
    return union(start, stop, len(bitmaps))


def contours(runs: Runs, height: int) -> list[Floats]:
    """The outlines of one mask along its pixels' edges, each (points, 2).

    Outer ones run clockwise on the screen, and those of holes anticlockwise.
    """
    runs = runs.by_column(np.array([height]))
    column, top = np.divmod(runs.start.astype(np.int64), height)
    bottom = top + (runs.stop - runs.start)
    # Each run has a top edge, which is walked rightwards, and a bottom edge, walked leftwards.
    y = np.concatenate([top, bottom])
    from_x = np.concatenate([column, column + 1])
    to_x = np.concatenate([column + 1, column])
    # On each upright line, the nth edge to arrive is joined to the nth to leave.
    following = np.empty(len(y), dtype=np.int64)
    following[np.lexsort((y, to_x))] = np.lexsort((y, from_x))
    unvisited = dict(enumerate(following.tolist()))
    outlines = []
    for edge in range(len(y)):
        loop = []
        while edge in unvisited:
            loop.append(edge)
            edge = unvisited.pop(edge)
        if loop:
            heading = 2 * y[loop] + (to_x[loop] > from_x[loop])
            first = np.array(loop)[run_starts(heading)]  # of each straight stretch of edges
            last = np.array(loop)[np.append(run_starts(heading)[1:], len(loop)) - 1]
            outlines.append(
                np.column_stack([from_x[first], y[first], to_x[last], y[last]]).reshape(-1, 2).astype(float)
            )
    return outlines
