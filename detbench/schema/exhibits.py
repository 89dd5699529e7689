"""What a metric can offer besides figures and tables. All of it is data: reports decide how it is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from detbench.base.arrays import Floats, Ints

Verdict = Literal["hit", "false", "missed", "ignored", "label", "detection"]
"""The last two draw attention to an object and to a detection, without calling either wrong."""
Outline = Sequence[Sequence[Sequence[float]]]
"""Lines of (x, y) points, as fractions of the image. A line of one point is a dot."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A family of curves over one x axis."""

    x_name: str
    x: Floats  # (points,)
    y: Floats  # (*axes, points), NaN where undefined
    axes: Mapping[str, Sequence[str | float]]
    """The name and labels of each leading axis of `y`.

    Reports sum up an axis called "class" by its mean or, if its first label is "all classes", by that curve.
    They draw the labels of an axis called "model" side by side.
    """


@dataclass(frozen=True, eq=False)
class Matrix:
    """Counts between labels, as the cells that are not 0: 20,000 classes would not fit a grid."""

    row_name: str
    column_name: str
    labels: Sequence[str]
    """Of the rows and of the columns alike."""
    row: Ints  # (cells,) positions in `labels`
    column: Ints
    count: Ints

    def to_dict(self) -> dict[str, Any]:
        return {
            "row_name": self.row_name,
            "column_name": self.column_name,
            "labels": list(self.labels),
            "row": self.row.tolist(),
            "column": self.column.tolist(),
            "count": self.count.tolist(),
        }


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Bars:
    """One value a label, perhaps with an interval around it."""

    value_name: str
    values: Mapping[str, float | None]
    intervals: Mapping[str, Interval] = field(default_factory=dict)


class Mark(NamedTuple):
    corners: tuple[float, float, float, float]  # left, top, right and bottom, as fractions of the image
    verdict: Verdict
    text: str


@dataclass(frozen=True)
class Picture:
    """An image file, and the boxes to draw on it."""

    name: str
    file: Path
    caption: str
    marks: Sequence[Mark]
    outlines: Sequence[Outline] = ()
    """None at all, or one for each mark, to draw in place of its box."""
