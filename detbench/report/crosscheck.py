"""The outcome of a cross-check, as data, as JSON and as tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from math import inf
from typing import Any, NamedTuple

from detbench.base.wording import counted
from detbench.hooks.metric import ReferenceResult
from detbench.report.tables import draw
from detbench.schema.notes import Note
from detbench.schema.result import SCHEMA_VERSION, Table


class FigureCheck(NamedTuple):
    ours: float | None
    reference: float | None
    difference: float | None
    """None if only one of the two is defined."""
    agrees: bool

    def cells(self) -> list[str]:
        gap = "undefined" if self.difference is None else f"{self.difference:.2g}"
        return [_digits(self.ours), _digits(self.reference), gap if self.agrees else f"{gap}(!)"]


@dataclass(frozen=True)
class MetricCheck:
    title: str
    reference_name: str
    tolerance: float
    reference: ReferenceResult
    summary: Mapping[str, FigureCheck]
    per_class: Mapping[str, Mapping[str, FigureCheck]]

    def figures(self) -> Iterator[FigureCheck]:
        for figures in (self.summary, *self.per_class.values()):
            yield from figures.values()

    @property
    def agrees(self) -> bool:
        return all(figure.agrees for figure in self.figures())

    def to_dict(self) -> dict[str, Any]:
        def plain(figures: Mapping[str, FigureCheck]) -> dict[str, Any]:
            return {name: figure._asdict() for name, figure in figures.items()}

        return {
            "agrees": self.agrees,
            "reference": {
                "name": self.reference_name,
                "version": self.reference.version,
                "inputs": self.reference.inputs,
            },
            "tolerance": self.tolerance,
            "summary": plain(self.summary),
            "per_class": {name: plain(figures) for name, figures in self.per_class.items()},
            "faults": list(map(asdict, self.reference.faults)),
            "unaided": self.reference.unaided,
        }

    def tables(self) -> Iterator[Table]:
        reference_heading = "worked around" if self._is_worked_around else self.reference_name
        columns = ["figure", "detbench", reference_heading, "difference"]
        rows = [[name, *figure.cells()] for name, figure in self.summary.items()]
        if self._is_worked_around and self.reference.unaided:
            columns.insert(2, f"{self.reference_name} as is")
            for row in rows:
                row.insert(2, _digits(self.reference.unaided.get(row[0])))
        yield Table(self.title, columns, rows)

        class_rows = [
            [class_name, name, *figures[name].cells()]
            for class_name, figures in self.per_class.items()
            if (name := _furthest_apart(figures))
        ]
        if class_rows:
            title = "Per class: the figure that differs most, or else the first"
            yield Table(title, ["class", "figure", "detbench", reference_heading, "difference"], class_rows)

    def paragraphs(self) -> Iterator[str]:
        name = self.reference_name
        if self.reference.inputs:
            yield f"{f'{name} {self.reference.version}'.strip()} was given {self.reference.inputs}."
        for fault in self.reference.faults:
            answer = f"Worked around by {fault.workaround}." if fault.workaround else "detbench does the same."
            yield f"Fault in {name} [{fault.code}]: {fault.message} {answer}"
        total = counted(len(list(self.figures())), "figure")
        proviso = f", once {name} is worked around" if self._is_worked_around else ""
        if differing := sum(not figure.agrees for figure in self.figures()):
            yield f"DISAGREE: detbench and {name} differ in {differing:,} of {total}{proviso}."
        else:
            closeness = f"within {self.tolerance:g}" if self.tolerance else "to the last bit"
            yield f"AGREE: detbench and {name} match {closeness} in {total}{proviso}."

    @property
    def _is_worked_around(self) -> bool:
        return any(fault.workaround for fault in self.reference.faults)


@dataclass(frozen=True)
class Crosscheck:
    metrics: Mapping[str, MetricCheck]
    notes: Sequence[Note]

    @property
    def agrees(self) -> bool:
        return all(check.agrees for check in self.metrics.values())

    @property
    def text(self) -> str:
        """What `detbench crosscheck` prints."""
        return draw(chain.from_iterable(chain(check.tables(), check.paragraphs()) for check in self.metrics.values()))

    def __bool__(self) -> bool:
        return self.agrees

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA_VERSION,
            "agrees": self.agrees,
            "metrics": {name: check.to_dict() for name, check in self.metrics.items()},
            "notes": [note.to_dict() for note in self.notes],
        }


def _digits(value: float | None) -> str:
    return "-" if value is None else f"{value:.10f}"


def _furthest_apart(figures: Mapping[str, FigureCheck]) -> str | None:
    """A figure that only one side defines counts as furthest apart."""
    gaps = {
        name: inf if figure.difference is None else abs(figure.difference)
        for name, figure in figures.items()
        if figure.ours is not None or figure.reference is not None
    }
    return max(gaps, key=gaps.__getitem__, default=None)
