"""Keypoints: the same number of points for each instance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints, as_positions
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.boxes import Boxes

BLOCK_ROWS = 1000  # So many are transposed within the processor's cache.
COCO_POINTS = 17
COCO_LIMBS = (
    (0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6), (5, 6), (5, 7), (6, 8), (7, 9), (8, 10), (5, 11), (6, 12),
    (11, 12), (11, 13), (12, 14), (13, 15), (14, 16),
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Keypoints(Shapes):
    values: Floats
    """(rows, points, 3): x, y and v. In ground truth, v is 0 for a point that is not labelled. NaN in a missing row."""
    normalized: bool = False
    limbs: Sequence[tuple[int, int]] = ()
    """The pairs of points to join in a drawing, counted from 0. By default COCO's, where there are 17 points."""
    boxes: Boxes | None = None
    """The objects' own boxes, which OKS needs of those without a labelled point. Set only for scoring."""
    sigmas: tuple[float, ...] = ()
    """The OKS sigmas that the dataset states, which are then the default."""
    states_visibility: bool = True
    """False where the files have two numbers a point, so that v was inferred."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def labelled(self) -> Flags:
        """(rows, points)"""
        return self.values[:, :, 2] > 0

    def missing(self) -> Flags:
        return np.asarray(np.isnan(self.values[:, :1, 0]).all(axis=1))

    def take(self, rows: Ints | Flags) -> "Keypoints":
        rows = as_positions(rows, len(self))
        return replace(
            self, values=self.values.take(rows, axis=0), boxes=None if self.boxes is None else self.boxes.take(rows)
        )

    def concat(self, others: Sequence["Keypoints"]) -> "Keypoints":
        filled = [part for part in (self, *others) if len(part)] or [self]  # Empty ones may not know their points.
        return replace(filled[0], values=np.concatenate([part.values for part in filled]))

    def enclosing(self) -> Boxes:
        """Around all the points, labelled or not, as in pycocotools."""
        if not self.values.size:
            return Boxes(np.zeros((len(self), 4)), "xywh", self.normalized)

        def around(first: int) -> Floats:
            xy = np.ascontiguousarray(self.values[first : first + BLOCK_ROWS, :, :2].T)  # (2, points, rows)
            low = xy.min(axis=1)
            return np.column_stack([*low, *(xy.max(axis=1) - low)])

        return Boxes(np.vstack(list(map(around, range(0, len(self), BLOCK_ROWS)))), "xywh", self.normalized)

    def areas(self) -> Floats:
        return self.enclosing().areas()

    def in_units(self, normalized: bool, image_sizes: Floats) -> "Keypoints":
        if normalized == self.normalized:
            return self
        scale = np.column_stack([image_sizes, np.ones(len(self))])[:, None]
        return replace(self, values=self.values / scale if normalized else self.values * scale, normalized=normalized)

    def outline(self, row: int) -> list[Floats]:
        """Each limb, and each point as a line of one point."""
        points = self.values[row, :, :2]
        shown = self.values[row, :, 2] > 0
        limbs = self.limbs or (COCO_LIMBS if len(points) == COCO_POINTS else ())
        lines = [points[[first, second]] for first, second in limbs if shown[first] and shown[second]]
        return lines + list(points[shown, None])

    def arrays(self) -> dict[str, Floats]:
        return {"values": self.values}

    def with_arrays(self, arrays: Mapping[str, Floats]) -> "Keypoints":
        return replace(self, values=arrays["values"])
