"""Draws polygons to the very pixels that pycocotools draws.

It walks each edge in steps of a fifth of a pixel, and notes where the walk crosses the middle of a pixel column. The
mask is what lies between each two such crossings. Here the crossings are computed without the walk.
"""

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.sorting import expand_ranges
from detbench.schema.shapes.masks.runs import MASK_BITS, Runs, union

STEPS = 5  # to a pixel
MIDDLE = 2  # A column's middle lies between this step and the next.
FURTHEST = 1e8  # pixels from the origin. Beyond about this, the reference's integers overflow.


def rasterise(points: Floats, part_length: Ints, part_count: Ints, size: Ints) -> Runs:
    """`points` is (points, 2), `part_length` (parts,), `part_count` (masks,) and `size` (masks, 2): width and height.

    A mask is the union of its parts.
    """
    mask_of_part = np.repeat(np.arange(len(part_count), dtype=np.int64), part_count)
    part_of_edge = np.repeat(np.arange(len(part_length), dtype=np.int64), part_length)
    width, height = size[mask_of_part[part_of_edge]].T  # each (edges,)
    begin = (points.clip(-FURTHEST, FURTHEST) * STEPS + 0.5).astype(np.int64)  # (edges, 2)
    following = np.arange(1, len(points) + 1)
    part_end = np.cumsum(part_length)[part_length > 0]
    following[part_end - 1] = part_end - part_length[part_length > 0]
    end = begin[following]

    is_steep = np.abs(end - begin).argmax(axis=1) == 1
    crossings = []
    for steep, edges in ((False, np.flatnonzero(~is_steep)), (True, np.flatnonzero(is_steep))):
        edge, column, step = _crossings(begin[edges], end[edges], width[edges], steep)
        edge_height = height[edges][edge]
        row = np.clip((step + (STEPS - 1 - MIDDLE)) // STEPS, 0, edge_height)
        crossings.append((part_of_edge[edges] << MASK_BITS)[edge] + column * edge_height + row)
    start, stop = np.sort(np.concatenate(crossings)).reshape(-1, 2).T
    to_mask = ((mask_of_part - np.arange(len(part_length))) << MASK_BITS)[start >> MASK_BITS]
    return union(start + to_mask, stop + to_mask, len(part_count))


def _crossings(begin: Ints, end: Ints, width: Ints, steep: bool) -> tuple[Ints, Ints, Ints]:
    """For each column that an edge crosses: the edge, the column, and the smaller y of the two steps around it."""
    along, across = (1, 0) if steep else (0, 1)
    backwards = (begin[:, along] > end[:, along])[:, None]
    low = np.where(backwards, end, begin)  # The walk is measured from the end that is lower along its longer axis.
    extent = np.where(backwards, begin, end) - low
    slope = extent[:, across] / np.maximum(extent[:, along], 1)

    left = np.minimum(begin[:, 0], end[:, 0])
    right = np.maximum(begin[:, 0], end[:, 0])
    first_column = np.maximum(-((MIDDLE - left) // STEPS), 0)
    last_column = np.minimum((right - MIDDLE - 1) // STEPS, width - 1)
    edge, column = expand_ranges(first_column, np.maximum(last_column + 1 - first_column, 0))
    x = column * STEPS + MIDDLE  # The crossing lies between x and x + 1.
    low_x = low[:, 0][edge]
    low_y = low[:, 1][edge]
    slope = slope[edge]
    if not steep:
        walked = x - low_x + (slope < 0)  # On a rising edge, the second step has the smaller y.
        return edge, column, (low_y + slope * walked + 0.5).astype(np.int64)

    def has_crossed(walked: Floats) -> Ints:
        crossed: Ints = (low_x + slope * walked + 0.5 >= x + 1) != (slope < 0)
        return crossed

    # Rounding can put the solution a step off, so the walk's own arithmetic has the last word.
    walked = np.floor((x + 0.5 - low_x) / slope)
    walked -= has_crossed(walked)
    walked += 1 - has_crossed(walked + 1)
    return edge, column, low_y + walked.astype(np.int64)
