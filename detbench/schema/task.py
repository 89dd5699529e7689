"""The engine's input: the columns of the two sides, and the protocol to match them by."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints, as_positions, widen_indices
from detbench.schema.shapes import Shapes

if TYPE_CHECKING:
    from detbench.engine.protocol import Protocol

RowsT = TypeVar("RowsT", bound="_Rows")


@dataclass(frozen=True, eq=False, repr=False)
class _Rows:
    image: Ints
    label: Ints
    shapes: Shapes
    row: Ints | None = field(default=None, kw_only=True)
    """Its row in the dataset. `pair.task` sets it for the match table alone."""

    def __post_init__(self) -> None:
        widen_indices(self, "image", "label")

    def __len__(self) -> int:
        return len(self.label)

    def take(self: RowsT, rows: Ints | Flags) -> RowsT:
        rows = as_positions(rows, len(self))
        return replace(self, **{name: _take(column, rows) for name, column in vars(self).items()})


@dataclass(frozen=True, eq=False, repr=False)
class Objects(_Rows):
    """The ground truth, one row an object."""

    area: Floats
    """Puts the object in size ranges."""
    ignored: Flags
    """Need not be detected. A detection that matches it is neither a TP nor an FP."""
    reusable: Flags
    """Can be matched any number of times. Only for ignored objects."""
    region: Flags
    """Overlap with it is the share of the detection that it covers."""
    slices: Mapping[str, Flags] = field(default_factory=dict)
    """For each, the size ranges follow once more, with the objects that lack its flag ignored."""


@dataclass(frozen=True, eq=False, repr=False)
class Detections(_Rows):
    """The detections, one row each."""

    score: Floats
    optional: Flags | None = None
    """Is ignored, rather than an FP, if it matches no object."""
    area: Floats | None = None
    """Puts the detection in size ranges. None stands for the areas of the shapes."""

    def areas(self) -> Floats:
        return self.shapes.areas() if self.area is None else self.area


class Task(NamedTuple):
    """The arguments of `compute_curves` and `compute_matching`."""

    objects: Objects
    detections: Detections
    class_count: int
    protocol: "Protocol"

    def take(self, objects: Ints | Flags | None = None, detections: Ints | Flags | None = None) -> "Task":
        """With only these rows of either side, given as positions or as flags. None keeps all of that side."""
        return self._replace(
            objects=self.objects if objects is None else self.objects.take(objects),
            detections=self.detections if detections is None else self.detections.take(detections),
        )

    def class_agnostic(self) -> "Task":
        """With all classes merged into one."""
        objects = replace(self.objects, label=np.zeros_like(self.objects.label))
        detections = replace(self.detections, label=np.zeros_like(self.detections.label))
        return Task(objects, detections, 1, self.protocol)

    def range_names(self) -> list[str]:
        """The labels of the `ranges` axis of a matching and of its curves."""
        sizes = self.protocol.size_ranges
        return [*sizes, *(f"{name}, {size}" for name in self.objects.slices for size in sizes)]

    def equals(self, other: "Task") -> bool:
        """Shapes are equal only if they are the same column, since comparing them could cost more than matching."""
        return (
            self.protocol == other.protocol
            and self.class_count == other.class_count
            and self.range_names() == other.range_names()
            and _equal(vars(self.objects), vars(other.objects))
            and _equal(vars(self.detections), vars(other.detections))
        )


def _take(column: Any, rows: Ints) -> Any:
    if isinstance(column, Mapping):
        return {name: flags[rows] for name, flags in column.items()}
    return None if column is None else column.take(rows)


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping):
        return all(_equal(column, second[name]) for name, column in first.items())
    return first is second or (isinstance(first, np.ndarray) and np.array_equal(first, second))
