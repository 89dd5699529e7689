"""The engine's input: the columns of the two sides."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from detbench.base.arrays import Flags, Floats, Ints, widen_indices
from detbench.schema.shapes.boxes import Boxes

if TYPE_CHECKING:
    from detbench.engine.protocol import Protocol


@dataclass(frozen=True, eq=False, repr=False)
class Objects:
    """The ground truth, one row an object."""

    image: Ints
    label: Ints
    boxes: Boxes
    area: Floats
    """Places the object in size bands."""
    ignored: Flags
    """Need not be found, and a detection that takes it counts neither way."""
    reusable: Flags
    """Can be taken any number of times. Only for ignored objects."""
    region: Flags
    """Overlap with it is the share of the detection that it covers."""

    def __post_init__(self) -> None:
        widen_indices(self, "image", "label")

    def take(self, rows: Ints) -> "Objects":
        flags = self.ignored[rows], self.reusable[rows], self.region[rows]
        return Objects(self.image[rows], self.label[rows], self.boxes.take(rows), self.area[rows], *flags)


@dataclass(frozen=True, eq=False, repr=False)
class Detections:
    """The detections, one row each."""

    image: Ints
    label: Ints
    boxes: Boxes
    score: Floats
    optional: Flags | None = None
    """Counts neither way if it takes no object."""

    def __post_init__(self) -> None:
        widen_indices(self, "image", "label")

    def take(self, rows: Ints) -> "Detections":
        optional = None if self.optional is None else self.optional[rows]
        return Detections(self.image[rows], self.label[rows], self.boxes.take(rows), self.score[rows], optional)


class Task(NamedTuple):
    """The arguments of `compute_curves` and `compute_matching`."""

    objects: Objects
    detections: Detections
    class_count: int
    protocol: "Protocol"
