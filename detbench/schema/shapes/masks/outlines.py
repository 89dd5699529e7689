"""Simplifies a mask's polygons, for formats that have no holes, or one polygon an object."""

import numpy as np

from detbench.base.arrays import Floats

MOST_CANDIDATES = 64  # points of each part that are tried as the end of a seam


def outer_outlines(outlines: list[Floats]) -> list[Floats]:
    """Of the outlines of pixels: all but those of holes, and of what lies in holes."""
    outer = [outline for outline in outlines if _runs_clockwise(outline)]
    if len(outer) == len(outlines):
        return outer
    inner_points = np.array([_point_inside(outline) for outline in outer])
    enclosed_by = np.sum([_contains(outline, inner_points) for outline in outer], axis=0)
    return [outline for outline, count in zip(outer, enclosed_by.tolist(), strict=True) if count == 1]


def _runs_clockwise(outline: Floats) -> bool:
    x, y = (outline - outline[0]).T
    return bool(x[:-1] @ y[1:] > x[1:] @ y[:-1])


def _point_inside(outline: Floats) -> Floats:
    """Just inside the topmost of the leftmost corners, by less than a pixel in any units."""
    corner: Floats = outline[np.lexsort(outline.T[::-1])[0]]
    return corner + 1e-9


def _contains(outline: Floats, points: Floats) -> Floats:
    """1 for each point that has an odd number of the outline's upright edges to its left."""
    x, y = points.T[:, :, None]  # each (points, 1)
    spans = (outline[:, 1] < y) != (np.roll(outline[:, 1], 1) < y)
    crossings: Floats = (spans & (outline[:, 0] < x)).sum(axis=1)
    return crossings % 2


def joined_polygon(parts: list[Floats]) -> Floats:
    """One polygon that covers the same pixels: it visits each part by a short seam, and goes back the same way."""
    polygon = parts[0]
    for part in parts[1:]:
        start, end = _near_points(polygon, part)
        polygon = np.concatenate([polygon[: start + 1], part[end:], part[: end + 1], polygon[start:]])
    return polygon


def _near_points(first: Floats, second: Floats) -> tuple[int, int]:
    first_step = len(first) // MOST_CANDIDATES + 1
    second_step = len(second) // MOST_CANDIDATES + 1
    distance = ((first[::first_step, None] - second[::second_step]) ** 2).sum(axis=2)
    in_first, in_second = divmod(int(distance.argmin()), distance.shape[1])
    return in_first * first_step, in_second * second_step
