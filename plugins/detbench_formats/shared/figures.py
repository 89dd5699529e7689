"""The shapes that labelling tools draw, as their readers hand them over.

What is costly to decode comes as a function, which a run on boxes never calls.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from detbench.hooks.helpers import Ints


class Ellipse(NamedTuple):
    x: float
    y: float
    radius_x: float
    radius_y: float
    turn: float = 0  # in radians, clockwise


class Patch(NamedTuple):
    """A mask's pixels within a box."""

    left: int
    top: int
    width: int
    height: int
    counts: Ints  # the lengths of its runs, row by row, background first


class Drawing(NamedTuple):
    image: int
    number: int  # of its line, or among the shapes of its file
    label: str
    coordinates: list[float]  # x, y, x, y, ...: a polygon, or two corners of the box or around the `figure`
    is_box: bool  # With four corners, it is a rotated one.
    attributes: Mapping[str, object]
    figure: Ellipse | Callable[[], Patch] | None = None


class Point(NamedTuple):
    name: str | None
    x: float
    y: float
    visibility: int  # as in COCO: 0 is not labelled, 1 hidden, 2 visible


class PointSet(NamedTuple):
    """Keypoints: all of an object's, or some."""

    drawing: Drawing  # without coordinates
    kind: str  # the tool's word
    group: object
    points: Callable[[], list[Point]]
