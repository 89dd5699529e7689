"""The interface by which the engine compares shapes, and the one loop over it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import expand_ranges, split_by_weight
from detbench.schema.shapes import Shapes
from detbench.schema.task import Objects

Prepared = TypeVar("Prepared")


class Pairs(NamedTuple):
    """(detection, object, overlap) triples: all that the matcher knows of shapes."""

    detection: Ints
    object: Ints
    overlap: Floats

    def take(self, rows: Ints) -> "Pairs":
        return Pairs(self.detection[rows], self.object[rows], self.overlap[rows])


def pairs_in_groups(detection_group: Ints, object_group: Ints, block_pairs: int) -> Iterator[tuple[Ints, Ints]]:
    """Every pair within a group, as blocks of (detection rows, object rows)."""
    by_group = np.argsort(detection_group, kind="stable")
    start, stop = (np.searchsorted(detection_group[by_group], object_group + step) for step in (0, 1))
    length = stop - start
    for first, end in split_by_weight(length, block_pairs):
        object_rows, member = expand_ranges(start[first:end], length[first:end])
        if len(member):
            yield by_group[member], object_rows + first


class Overlap(ABC, Generic[Prepared]):
    """One way to compare two shapes. Make it a frozen dataclass, so that equal protocols can share a matching."""

    name: ClassVar[str] = "IoU"
    """What titles and legends call it."""
    shape: ClassVar[str] = "box"
    """The kind of `Shapes` that it compares: `box`, or a key of `Dataset.shapes`."""

    @abstractmethod
    def prepare(self, shapes: Any, area: Floats | None = None) -> Prepared:
        """Whatever the other two methods need of a `Shapes` column. `area` is given for objects.

        Detections that have no object of their class on their image are mostly left out before this.
        """

    @abstractmethod
    def candidates(
        self,
        detections: Prepared,
        detection_group: Ints,
        objects: Prepared,
        object_group: Ints,
        region: Flags,
        min_overlap: float,
    ) -> Iterator[tuple[Ints, Ints]]:
        """Blocks of (detection rows, object rows), within one group each, and with the object rows rising throughout.

        They must hold every pair that overlaps by `min_overlap` or more, once, and may hold any others.
        """

    @abstractmethod
    def between(
        self, detections: Prepared, detection_rows: Ints, objects: Prepared, object_rows: Ints, region: Flags | None
    ) -> Floats:
        """(pairs,). Where `region` is set, which is also (pairs,), it is the share of the detection that is covered."""

    def pairs(
        self, shapes: Shapes, detection_group: Ints, objects: Objects, object_group: Ints, min_overlap: float
    ) -> Pairs:
        """Every pair of a detection's shape and an object of its group that overlap enough, in the objects' order."""
        blocks = [Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        if len(detection_group) and len(object_group):
            detected = self.prepare(shapes)
            truth = self.prepare(objects.shapes, objects.area)
            candidates = self.candidates(detected, detection_group, truth, object_group, objects.region, min_overlap)
            for detection_rows, object_rows in candidates:
                overlap = self.between(detected, detection_rows, truth, object_rows, objects.region[object_rows])
                blocks.append(Pairs(detection_rows, object_rows, overlap).take(np.flatnonzero(overlap >= min_overlap)))
        return Pairs(*(np.concatenate(column) for column in zip(*blocks, strict=True)))
