"""Rotated boxes, kept as four corners. They need not make a rectangle, and in DOTA most do not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints, as_positions
from detbench.schema.geometries import Angles
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.boxes import Boxes

_CORNER_SIGNS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def clockwise_radians_in(angles: Angles) -> float:
    """One unit of such an angle, in radians clockwise."""
    return (np.pi / 180 if angles.startswith("degrees") else 1.0) * (-1 if angles.endswith("ccw") else 1)


@dataclass(frozen=True, eq=False, repr=False)
class RotatedBoxes(Shapes):
    corners: Floats
    """(rows, 4, 2), in order around each box. NaN in a missing row."""
    normalized: bool = False
    numbers: Floats | None = None
    """(rows, 5): centre, width, height and angle as they were read, for boxes that came so."""
    angles: Angles = "radians-cw"
    """What the angle in `numbers` means."""

    @classmethod
    def of_numbers(cls, numbers: Floats, angles: Angles) -> "RotatedBoxes":
        """From (rows, 5) in pixels: the centre's x and y, width, height and angle."""
        turn = numbers[:, 4, None] * clockwise_radians_in(angles)
        along = _CORNER_SIGNS[:, 0] * numbers[:, 2, None] / 2  # (rows, 4)
        across = _CORNER_SIGNS[:, 1] * numbers[:, 3, None] / 2
        x = numbers[:, 0, None] + along * np.cos(turn) - across * np.sin(turn)
        y = numbers[:, 1, None] + along * np.sin(turn) + across * np.cos(turn)
        return cls(np.stack([x, y], axis=2), numbers=numbers, angles=angles)

    @classmethod
    def of_boxes(cls, boxes: Boxes) -> "RotatedBoxes":
        left, top, right, bottom = boxes.corners()
        corners = np.column_stack([left, top, right, top, right, bottom, left, bottom])
        return cls(corners.reshape(-1, 4, 2), boxes.normalized)

    def to_numbers(self, angles: Angles) -> Floats:
        """(rows, 5), as for `of_numbers`. Corners that make no rectangle give the smallest one around them."""
        if self.numbers is not None:
            return self.numbers * [1, 1, 1, 1, clockwise_radians_in(self.angles) / clockwise_radians_in(angles)]
        # The smallest rectangle has a side along the line through two of the corners.
        lines = self.corners[:, [1, 2, 3, 0, 2, 3]] - self.corners[:, [0, 1, 2, 3, 0, 1]]  # (rows, 6, 2)
        turn = np.arctan2(lines[:, :, 1], lines[:, :, 0])
        cos = np.cos(turn)[:, :, None]
        sin = np.sin(turn)[:, :, None]
        x, y = (self.corners - self.corners[:, :1]).transpose(2, 0, 1)[:, :, None]  # each (rows, 1, 4)
        along = x * cos + y * sin  # (rows, 6, 4)
        across = y * cos - x * sin
        area = np.ptp(along, axis=2) * np.ptp(across, axis=2)
        # Of equals, the first: a rectangle's width then lies along its first side.
        best = np.arange(len(self)), (area <= area.min(axis=1, keepdims=True) * (1 + 1e-9)).argmax(axis=1)
        along, across, turn = along[best], across[best], turn[best]
        middle_along = (along.min(axis=1) + along.max(axis=1)) / 2
        middle_across = (across.min(axis=1) + across.max(axis=1)) / 2
        centre_x = self.corners[:, 0, 0] + middle_along * np.cos(turn) - middle_across * np.sin(turn)
        centre_y = self.corners[:, 0, 1] + middle_along * np.sin(turn) + middle_across * np.cos(turn)
        sides = np.ptp(along, axis=1), np.ptp(across, axis=1)
        return np.column_stack([centre_x, centre_y, *sides, turn / clockwise_radians_in(angles)])

    def __len__(self) -> int:
        return len(self.corners)

    def missing(self) -> Flags:
        return np.isnan(self.corners[:, 0, 0])

    def take(self, rows: Ints | Flags) -> "RotatedBoxes":
        rows = as_positions(rows, len(self))
        return self.with_arrays({name: array.take(rows, axis=0) for name, array in self.arrays().items()})

    def concat(self, others: Sequence["RotatedBoxes"]) -> "RotatedBoxes":
        parts = (self, *others)
        joined = {"corners": np.concatenate([part.corners for part in parts])}
        if all(part.numbers is not None for part in parts):
            joined["numbers"] = np.concatenate([part.to_numbers(self.angles) for part in parts])
        return self.with_arrays(joined)

    def enclosing(self) -> Boxes:
        by_corner = np.ascontiguousarray(self.corners.transpose(1, 0, 2))  # (4, rows, 2)
        return Boxes(np.hstack([by_corner.min(axis=0), by_corner.max(axis=0)]), "xyxy", self.normalized)

    def signed_areas(self) -> Floats:
        """Half the cross product of the diagonals: positive where the corners run clockwise on the screen."""
        first = self.corners[:, 2] - self.corners[:, 0]
        second = self.corners[:, 3] - self.corners[:, 1]
        return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2

    def areas(self) -> Floats:
        return np.abs(self.signed_areas() if self.numbers is None else self.numbers[:, 2] * self.numbers[:, 3])

    def in_units(self, normalized: bool, image_sizes: Floats) -> "RotatedBoxes":
        if normalized == self.normalized:
            return self
        scale = image_sizes[:, None]
        return RotatedBoxes(self.corners / scale if normalized else self.corners * scale, normalized)

    def outline(self, row: int) -> list[Floats]:
        return [self.corners[row, [0, 1, 2, 3, 0]]]

    def arrays(self) -> dict[str, Floats]:
        return {"corners": self.corners} | ({} if self.numbers is None else {"numbers": self.numbers})

    def with_arrays(self, arrays: Mapping[str, Floats]) -> "RotatedBoxes":
        return replace(self, corners=arrays["corners"], numbers=arrays.get("numbers"))
