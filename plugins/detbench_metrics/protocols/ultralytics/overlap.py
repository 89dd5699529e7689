"""IoU in single precision, which decides the matches that lie on a threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detbench.engine import BoxOverlap, Pairs, Rectangles
from detbench.hooks.helpers import Flags, Floats, Ints
from detbench.plugin import Boxes

UNION_EPSILON = np.float32(1e-7)
NOMINAL_PIXELS = 640  # The default input size. Beside areas that are fractions, the epsilon would not be small.
LARGEST = 1e18  # Areas stay finite in single precision.


def single(values: Floats) -> NDArray[np.float32]:
    return values.clip(-LARGEST, LARGEST).astype(np.float32)


@dataclass(frozen=True)
class SingleOverlap(BoxOverlap):
    """Its rectangles hold single-precision values in the engine's double-precision columns."""

    def rectangles(self, boxes: Boxes) -> Rectangles:
        left, top, right, bottom = (
            single(edge * NOMINAL_PIXELS if boxes.normalized else edge) for edge in boxes.corners()
        )
        area = (right - left) * (bottom - top)
        return Rectangles(*(column.astype(np.float64) for column in (left, top, right, bottom, area)))

    def between(self, found: Rectangles, truth: Rectangles, region: Flags | None = None) -> Floats:
        width = single(np.minimum(found.right, truth.right)) - single(np.maximum(found.left, truth.left))
        height = single(np.minimum(found.bottom, truth.bottom)) - single(np.maximum(found.top, truth.top))
        shared = width.clip(min=0) * height.clip(min=0)
        union = found.area.astype(np.float32) + truth.area.astype(np.float32) - shared + UNION_EPSILON
        # Only a box that is inside out, and so shares nothing, makes a smaller union.
        overlap: Floats = (shared / np.maximum(union, UNION_EPSILON)).astype(np.float64)
        return overlap

    def pairs(
        self, found: Rectangles, found_group: Ints, truth: Rectangles, truth_group: Ints, region: Flags, least: float
    ) -> Pairs:
        # The search allows for the rounding of double precision only, so it must look a little further.
        return super().pairs(found, found_group, truth, truth_group, region, least * (1 - 1e-5))
