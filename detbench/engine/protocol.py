"""The rules of an evaluation protocol, as data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING, Any, Literal

from detbench.geometry.overlap import Overlap

if TYPE_CHECKING:
    from detbench.engine.matches import Matching
    from detbench.schema.task import Task

ANY_AREA = (-inf, inf)


@dataclass(frozen=True)
class Protocol:
    """The rules in which evaluation protocols differ."""

    thresholds: tuple[float, ...]
    """Overlaps at which to match, each above 0."""
    overlap: Overlap[Any]
    choice: Literal["best-free", "best-overall"]
    """Whether a detection looks past its best object when that one is taken."""
    equal_overlaps: Literal["first", "last"]
    """Which object, in row order, wins among equal overlaps."""
    equal_scores: Literal["row", "image"]
    """Whether equal scores rank by row alone, or by image and then row."""
    strict: bool = False
    """Whether an overlap exactly at the threshold fails."""
    max_detections: tuple[int, ...] = ()
    """Limits on the detections of one image and class. Recall is given at each, precision at the largest."""
    size_ranges: Mapping[str, tuple[float, float]] = field(default_factory=lambda: {"all": ANY_AREA})
    """Named ranges of area, both ends included."""
    epsilon: float = 0.0
    """Added to the denominator of precision."""
    match: "Callable[[Task], Matching] | None" = None
    """For rules that take several runs of the engine. It gets the task, less this field, and makes those runs."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "thresholds", tuple(self.thresholds))  # An array would break `==`.
