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
    """Each object has one window in each row of the grid that is within its reach."""

    by_cell: Ints  # (detections,): their order by group, row and column
    object: Ints  # (windows,), rising
    start: Ints  # (windows,): a stretch of `by_cell`
    length: Ints


def windows(x: Floats, y: Floats, detection_group: Ints, across: Reach, down: Reach, object_group: Ints) -> Windows:
    """`x` and `y` are the detections' centres. A *line* is one row of one group's grid."""
    group_count = int(max(detection_group.max(), object_group.max())) + 1
    row_bits = bits_for(int((len(x) / group_count / DETECTIONS_A_ROW_SQUARED) ** 0.5))
    column_bits = FEWEST_COLUMN_BITS + row_bits // 2
    cell, first_column, last_column = _cells(x, across, column_bits)
    if row_bits:
        row, first_row, last_row = _cells(y, down, row_bits)
        detection_line = shifted(detection_group, row_bits) | row
        first_line = shifted(object_group, row_bits) | first_row
        window_object, window_line = expand_ranges(first_line, last_row - first_row + 1)
        first_column = first_column[window_object]
        last_column = last_column[window_object]
    else:
        detection_line = detection_group
        window_object = np.arange(len(object_group))
        window_line = object_group

    bits = bits_for(group_count) + row_bits + column_bits
    cell |= shifted(detection_line, column_bits)
    sorted_cell, by_cell = sort_with_order(SortKey(cell, bits))
    # Searching for values in rising order is several times quicker.
    first_cell, order = sort_with_order(SortKey(shifted(window_line, column_bits) | first_column, bits))
    last_cell = first_cell + (last_column - first_column)[order]
    start, stop = np.empty((2, len(order)), dtype=np.int64)
    start[order] = np.searchsorted(sorted_cell, first_cell, side="left")
    stop[order] = np.searchsorted(sorted_cell, last_cell, side="right")
    return Windows(by_cell, window_object, start, stop - start)


def _cells(centres: Floats, reach: Reach, bits: int) -> tuple[Ints, Ints, Ints]:
    """Along one axis: each detection's cell, and the first and last within each object's reach."""
    origin = reach.centre.min()
    cells_per_unit = 2**bits / max(reach.centre.max() - origin, 1e-6)

    def cell(position: Floats) -> Ints:
        scaled = position - origin
        scaled *= cells_per_unit
        np.clip(scaled, 0, 2**bits - 1, out=scaled)
        return np.asarray(scaled, dtype=np.int64)

    return cell(centres), cell(reach.centre - reach.distance), cell(reach.centre + reach.distance)
