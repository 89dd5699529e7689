"""The IoU of quadrilaterals, which may be concave and may wind either way."""

from dataclasses import dataclass

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.geometry.areas import AreaOverlap, Enclosed
from detbench.geometry.boxes import Rectangles
from detbench.schema.shapes.rotated import RotatedBoxes

BLOCK_PAIRS = 1_000  # Each has 16 pairs of edges.
_NEXT_CORNER = [1, 2, 3, 0]


@dataclass(frozen=True)
class RotatedOverlap(AreaOverlap):
    name = "rotated IoU"
    shape = "rotated"

    def prepare(self, shapes: RotatedBoxes, area: Floats | None = None) -> Enclosed:
        signed_area = shapes.signed_areas()
        clockwise = np.where(signed_area[:, None, None] < 0, shapes.corners[:, ::-1], shapes.corners)
        by_axis = np.ascontiguousarray(clockwise.transpose(2, 1, 0))  # (x and y, corners, rows)
        return Enclosed(by_axis, Rectangles(*shapes.enclosing().corners(), np.abs(signed_area)))

    def intersections(self, detections: Enclosed, detection_rows: Ints, objects: Enclosed, object_rows: Ints) -> Floats:
        shared = np.empty(len(detection_rows))
        for first in range(0, len(shared), BLOCK_PAIRS):
            block = slice(first, first + BLOCK_PAIRS)
            detected = detections.shapes.take(detection_rows[block], axis=2)
            truth = objects.shapes.take(object_rows[block], axis=2)
            origin = truth[:, :1]  # Far from the image's corner, small boxes would lose digits.
            shared[block] = _shared_area(detected - origin, truth - origin)
        return shared.clip(0, np.minimum(detections.bounds.area[detection_rows], objects.bounds.area[object_rows]))


def _shared_area(first: Floats, second: Floats) -> Floats:
    """Both are (x and y, corners, pairs), and wind the same way.

    A polygon is the sum of the areas under its edges, each signed by the edge's direction. Under two edges lies the
    area under the lower one, which is their mean less half the gap between them. Over closed polygons the means
    cancel, and that leaves the signed sum of the gaps. No case needs telling apart.
    """
    first_x, first_y, first_dx, first_dy = (column[:, None] for column in _edges(first))  # each (4, 1, pairs)
    second_x, second_y, second_dx, second_dy = (column[None] for column in _edges(second))  # each (1, 4, pairs)
    left = np.maximum(first_x + first_dx.clip(max=0), second_x + second_dx.clip(max=0))  # (4, 4, pairs)
    right = np.minimum(first_x + first_dx.clip(min=0), second_x + second_dx.clip(min=0))
    signed_width = (right - left).clip(min=0) * (np.sign(first_dx) * np.sign(second_dx))

    def height(x: Floats, edge_x: Floats, edge_y: Floats, dx: Floats, dy: Floats) -> Floats:
        along = ((x - edge_x) / np.where(dx == 0, 1, dx)).clip(0, 1)
        return np.asarray(edge_y + along * dy)

    left_gap, right_gap = (
        height(x, first_x, first_y, first_dx, first_dy) - height(x, second_x, second_y, second_dx, second_dy)
        for x in (left, right)
    )
    # The mean of the gap's magnitude: a trapezoid or, where the edges cross, two triangles.
    ends = np.abs(left_gap) + np.abs(right_gap)
    crossing = (left_gap * right_gap).clip(max=0) / np.maximum(ends, np.finfo(np.float64).tiny)
    area: Floats = (signed_width * (ends / 2 + crossing)).sum(axis=(0, 1)) / -2
    return area


def _edges(corners: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each edge's starting x and y, and how far it goes along each."""
    x, y = corners
    return x, y, x[_NEXT_CORNER] - x, y[_NEXT_CORNER] - y
