"""Boxes, kept as the four numbers that were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints, as_positions
from detbench.schema.geometries import BoxFormat
from detbench.schema.shapes import Shapes


@dataclass(frozen=True, eq=False)
class Boxes(Shapes):
    """One row a box. Corners and sizes are derived on demand, since (x + w) - x is not always w."""

    values: Floats  # (boxes, 4)
    format: BoxFormat
    normalized: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints | Flags) -> "Boxes":
        rows = as_positions(rows, len(self))
        return replace(self, values=self.values.take(rows, axis=0))

    def concat(self, others: Sequence["Boxes"]) -> "Boxes":
        return replace(self, values=np.concatenate([boxes.to(self.format) for boxes in (self, *others)]))

    def enclosing(self) -> "Boxes":
        return self

    def outline(self, row: int) -> list[Floats]:
        left, top, right, bottom = self.take(np.array([row])).to("xyxy")[0]
        return [np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])]

    def arrays(self) -> dict[str, Floats]:
        return {"values": self.values}

    def with_arrays(self, arrays: Mapping[str, Floats]) -> "Boxes":
        return replace(self, values=arrays["values"])

    def corners(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Left, top, right and bottom, each (boxes,)."""
        if self.format in ("xywh", "cxcywh"):
            left, top, width, height = self.corner_and_size()
            return left, top, left + width, top + height
        first, second, third, fourth = self.values.T
        return (first, second, third, fourth) if self.format == "xyxy" else (second, first, fourth, third)

    def corner_and_size(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Left, top, width and height, each (boxes,)."""
        if self.format in ("xyxy", "yxyx"):
            left, top, right, bottom = self.corners()
            return left, top, right - left, bottom - top
        x, y, width, height = self.values.T
        if self.format == "cxcywh":
            return x - width / 2, y - height / 2, width, height
        return x, y, width, height

    def to(self, format: BoxFormat) -> Floats:
        """The boxes in another format, as (boxes, 4)."""
        if format == self.format:
            return self.values
        if format in ("xyxy", "yxyx"):
            left, top, right, bottom = self.corners()
            return np.column_stack((left, top, right, bottom) if format == "xyxy" else (top, left, bottom, right))
        left, top, width, height = self.corner_and_size()
        if format == "cxcywh":
            return np.column_stack((left + width / 2, top + height / 2, width, height))
        return np.column_stack((left, top, width, height))

    def areas(self) -> Floats:
        _, _, width, height = self.corner_and_size()
        return width * height

    def has_negative_size(self) -> Flags:
        _, _, width, height = self.corner_and_size()
        return (width < 0) | (height < 0)

    def with_positive_sizes(self) -> "Boxes":
        """A box that was dragged from another corner than the top left, turned the right way out."""
        start, end = self.values[:, :2], self.values[:, 2:]  # `end` is a corner or a size.
        if self.format in ("xyxy", "yxyx"):
            return replace(self, values=np.hstack([np.minimum(start, end), np.maximum(start, end)]))
        if self.format == "xywh":
            start = start + np.minimum(end, 0)
        return replace(self, values=np.hstack([start, np.abs(end)]))

    def in_units(self, normalized: bool, image_sizes: Floats) -> "Boxes":
        if normalized == self.normalized:
            return self
        # Edges first and scale second, as YOLO's converters do: the order can move an IoU across a threshold.
        from_centres = self.format == "cxcywh" and not normalized
        columns = self.corner_and_size() if from_centres else self.values.T
        values = np.empty_like(self.values)
        scale = np.divide if normalized else np.multiply
        for column, axis in enumerate((1, 0, 1, 0) if self.format == "yxyx" else (0, 1, 0, 1)):
            scale(columns[column], image_sizes[:, axis], out=values[:, column])
        return Boxes(values, "xywh" if from_centres else self.format, normalized)
