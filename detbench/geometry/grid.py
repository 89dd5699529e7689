"""Finds the detections near each object, so that most pairs are never listed."""

from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.sorting import SortKey, bits_for, expand_ranges, shifted, sort_with_order

FEWEST_COLUMN_BITS = 8
DETECTIONS_A_ROW_SQUARED = 8  # n detections in a group get sqrt(n / this) rows, which keeps the windows short.


class Reach(NamedTuple):
    """Along one axis, how far from each object's centre a matching detection's centre can be."""

    centre: Floats
    distance: Floats


class Windows(NamedTuple):
    by_cell: Ints  # (detections,): their order by group, row and column
    owner: Ints  # (windows,): an object, rising. It has one window in each row within its reach.
    start: Ints  # (windows,): a stretch of `by_cell`
    length: Ints


def windows(x: Floats, y: Floats, found_group: Ints, across: Reach, down: Reach, truth_group: Ints) -> Windows:
    """`x` and `y` are the detections' centres."""
    group_count = int(max(found_group.max(), truth_group.max())) + 1
    row_bits = bits_for(int((len(x) / group_count / DETECTIONS_A_ROW_SQUARED) ** 0.5))
    column_bits = FEWEST_COLUMN_BITS + row_bits // 2
    column, first_column, last_column = _cells(x, across, column_bits)
    owner, line, found_line = np.arange(len(truth_group)), truth_group, found_group  # A line is one row of one group.
    if row_bits:
        row, first_row, last_row = _cells(y, down, row_bits)
        owner, line = expand_ranges(shifted(truth_group, row_bits) | first_row, last_row - first_row + 1)
        found_line, first_column, last_column = (
            shifted(found_group, row_bits) | row,
            first_column[owner],
            last_column[owner],
        )

    bits = bits_for(group_count) + row_bits + column_bits
    column |= shifted(found_line, column_bits)
    keys, by_cell = sort_with_order(SortKey(column, bits))
    # Searching for values in rising order is several times quicker.
    lowest, order = sort_with_order(SortKey(shifted(line, column_bits) | first_column, bits))
    highest = lowest + (last_column - first_column)[order]
    start, stop = np.empty((2, len(order)), dtype=np.int64)
    start[order] = np.searchsorted(keys, lowest, side="left")
    stop[order] = np.searchsorted(keys, highest, side="right")
    return Windows(by_cell, owner, start, stop - start)


def _cells(found: Floats, reach: Reach, bits: int) -> tuple[Ints, Ints, Ints]:
    """Along one axis: each detection's cell, and the first and last within each object's reach."""
    origin = reach.centre.min()
    cells_per_unit = 2**bits / max(reach.centre.max() - origin, 1e-6)

    def cell(position: Floats) -> Ints:
        scaled = position - origin
        scaled *= cells_per_unit
        np.clip(scaled, 0, 2**bits - 1, out=scaled)
        return np.asarray(scaled, dtype=np.int64)

    return cell(found), cell(reach.centre - reach.distance), cell(reach.centre + reach.distance)
