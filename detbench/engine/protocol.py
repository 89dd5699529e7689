"""What the engine takes: a protocol's rules, and the columns of the two sides."""

from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

from detbench.engine.overlap import BoxOverlap
from detbench.schema.arrays import Flags, Floats, Ints, widen_indices
from detbench.schema.boxes import Boxes


@dataclass(frozen=True)
class Protocol:
    """The rules in which evaluation protocols differ."""

    thresholds: tuple[float, ...]
    """Overlaps at which to match, each above 0."""
    overlap: BoxOverlap
    choice: Literal["best-free", "best-overall"]
    """Whether a detection looks past its best object when that one is taken."""
    equal_overlaps: Literal["first", "last"]
    """Which object, in row order, wins among equal overlaps."""
    equal_scores: Literal["row", "image"]
    """Whether equal scores rank by row alone, or by image and then row."""
    strict: bool = False
    """Whether an overlap exactly at the threshold fails."""
    caps: tuple[int, ...] = ()
    """Limits on the detections of one image and class. Recall is given at each, precision at the largest."""
    bands: tuple[tuple[float, float], ...] = ((-inf, inf),)
    """Ranges of area, both ends included."""
    epsilon: float = 0.0
    """Added to the denominator of precision."""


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
    protocol: Protocol
