"""What the engine takes: a protocol's rules, and the columns of the two sides."""

from dataclasses import dataclass
from math import inf
from typing import Literal

from detbench.geometry.boxes import BoxOverlap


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
