"""Between masks that are cut to a box and run row by row, and COCO's, which run down the whole image's columns."""

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Ints
from detbench.hooks.shapes import Masks, Runs, expand_ranges
from detbench_formats.shared.figures import Patch

Stripes = tuple[Ints, Ints, Ints]
"""Runs that each lie within one line of pixels: that line, and the start and stop along it."""


def image_runs(patch: Patch, image_width: int, image_height: int) -> tuple[Ints, Ints]:
    """The starts and stops of the patch's runs in its image. What lies outside is cut off."""
    edges = np.cumsum(patch.counts)[: len(patch.counts) // 2 * 2]
    row, start, stop = _stripes(edges[0::2], edges[1::2], patch.width)
    start, stop = np.clip([start + patch.left, stop + patch.left], 0, image_width)
    column, top, bottom = _crosswise((row, start, stop))
    top, bottom = np.clip([top + patch.top, bottom + patch.top], 0, image_height)
    return column * image_height + top, column * image_height + bottom


def patch_of(masks: Masks, row: int) -> Patch:
    """Of a row that has RLE. An empty mask gives one pixel of background, as in CVAT."""
    runs = masks.take(np.array([row])).runs()
    line, start, stop = _crosswise(_stripes(runs.start, runs.stop, int(masks.size[row, 1])))
    if not len(line):
        return Patch(0, 0, 1, 1, np.ones(1, dtype=np.int64))
    left = int(start.min())
    top = int(line[0])
    width = int(stop.max()) - left
    height = int(line[-1]) + 1 - top
    edges = (np.column_stack([start, stop]) - left + (line[:, None] - top) * width).ravel()
    edges, repeats = np.unique(edges, return_counts=True)  # A run may go on in the next row.
    return Patch(left, top, width, height, _counts(edges[repeats == 1], width * height))


def patch_of_bitmap(left: int, top: int, bitmap: NDArray[np.bool_]) -> Patch:
    height, width = bitmap.shape
    edges = np.flatnonzero(np.diff(bitmap.ravel(), prepend=False))
    return Patch(left, top, width, height, _counts(edges, width * height))


def bitmap_of(patch: Patch) -> NDArray[np.uint8]:
    values = (np.arange(len(patch.counts)) % 2).astype(np.uint8)
    return np.repeat(values, patch.counts).reshape(patch.height, patch.width)


def _counts(edges: Ints, pixels: int) -> Ints:
    return np.diff(edges[edges < pixels], prepend=0, append=pixels)


def _stripes(start: NDArray[np.integer], stop: NDArray[np.integer], line_length: int) -> Stripes:
    filled = stop > start
    runs = Runs(start[filled].astype(np.int32), stop[filled].astype(np.int32), np.array([filled.sum()]))
    runs = runs.by_column(np.array([line_length]))
    line, first = np.divmod(runs.start.astype(np.int64), line_length)
    return line, first, first + (runs.stop - runs.start)


def _crosswise(stripes: Stripes) -> Stripes:
    """The same pixels as stripes in the other direction, in order. No bitmap is built.

    Those start or stop wherever a line differs from the one before: between every other pair of the two lines' ends.
    """
    line, start, stop = stripes
    border = np.concatenate([line, line, line + 1, line + 1])
    end = np.concatenate([start, stop, start, stop])
    order = np.lexsort((end, border))
    first, last = end[order].reshape(-1, 2).T
    stretch, new_line = expand_ranges(first, last - first)
    position = border[order][0::2][stretch]
    order = np.lexsort((position, new_line))
    return new_line[order][0::2], position[order][0::2], position[order][1::2]
