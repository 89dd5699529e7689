"""What metrics return: data that any report can show."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from numpy.typing import NDArray

from detbench.base.wording import printable, unknown
from detbench.schema.exhibits import Bars, Curve, Interval, Matrix, Picture
from detbench.schema.notes import Note
from detbench.schema.table import Cell as Cell
from detbench.schema.table import Table as Table
from detbench.schema.table import cell_text as cell_text

if TYPE_CHECKING:
    from detbench.hooks.choices import Choice
    from detbench.hooks.metric import Metric
    from detbench.schema.pair import Pair

SCHEMA_VERSION = 1
SLICE_TITLES = {
    "images": "by image slice",
    "objects": "by object slice. Other objects are ignored, and every unmatched detection stays an FP, so compare "
    "these slices by recall, not by AP",
}

Figures = Mapping[str, float | None]
"""Named fractions; None where undefined."""


class MetricSource(NamedTuple):
    """What a result was measured from."""

    pair: "Pair"
    metric: "Choice[Metric]"


def _ends(prefix: str, intervals: Iterable[Interval | None]) -> dict[str, Sequence[Cell]]:
    """The two columns that show intervals."""
    ends = [interval or (None, None) for interval in intervals]
    return {f"{prefix}low": [low for low, _ in ends], f"{prefix}high": [high for _, high in ends]}


def _figure_rows(metric: "MetricResult") -> Iterator[tuple[Cell, ...]]:
    """(class, figure, value, low, high)"""
    groups = [(None, metric.summary, metric.intervals)]
    by_class = [(name, row, metric.class_intervals.get(name, {})) for name, row in metric.per_class.items()]
    for name, figures, intervals in (*groups, *by_class):
        yield from ((name, figure, value, *intervals.get(figure, (None, None))) for figure, value in figures.items())


def _as_lists(intervals: Mapping[str, Interval]) -> dict[str, list[float]]:
    return {name: list(interval) for name, interval in intervals.items()}


@dataclass(frozen=True, repr=False)
class MetricResult(Mapping[str, float | None]):
    """One metric's outcome. As a mapping it is its summary: `result["AP"]`."""

    summary: Figures
    per_class: Mapping[str, Figures] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""
    """The protocol and its settings, in words."""
    legend: Mapping[str, str] = field(default_factory=dict)
    """What each summary figure means."""
    counts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """Each class's `objects` and `detections`, as this metric counts them."""
    shown: Sequence[str] | None = None
    """The per-class figures that tables show, if not all."""
    tables: Sequence[Table] = ()
    curves: Mapping[str, Curve] = field(default_factory=dict, compare=False)
    notes: Sequence[Note] = ()
    matrices: Mapping[str, Matrix] = field(default_factory=dict, compare=False)
    bars: Mapping[str, Bars] = field(default_factory=dict)
    pictures: Sequence[Picture] = ()
    columns: Mapping[str, Mapping[str, NDArray[Any]]] = field(default_factory=dict, compare=False)
    """Named tables that are too long to show, such as one row a detection."""
    intervals: Mapping[str, Interval] = field(default_factory=dict)
    """For summary figures."""
    class_intervals: Mapping[str, Mapping[str, Interval]] = field(default_factory=dict)
    """As `per_class`."""
    lower_is_better: Sequence[str] = ()
    """The figures on which a minimum in `require` can only be a mistake."""
    headline: Sequence[str] = ()
    """The summary figures that a table of slices shows and a stored baseline gates, if not all. Include a recall."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Words that a page shows in place of the name of a figure, a column, a bar or a matrix."""
    verdict: str = ""
    """The outcome in a sentence, which a page or a comment gives first."""
    metric: str = ""
    """Its registered name, whatever the config calls it."""
    geometry: str = "box"
    slices: Mapping[str, "Slice"] = field(default_factory=dict)
    """By name, as in `weather:rain`."""
    source: MetricSource | None = field(default=None, compare=False)
    """The input, for `matches` and for a report's analyses. The core fills in these last four."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickled result is its figures, not the datasets."""
        return vars(self) | {"source": None}

    def to_pandas(self) -> Any:
        """One row a class, with every per-class figure."""
        return replace(self, shown=None).class_table().to_pandas().set_index("class")

    def matches(self, iou: float | None = None, *, plugins: Any = ()) -> Any:
        """An Arrow table with a row for each detection and each missed object, as this metric counts them.

        `iou` is one of the metric's thresholds, by default its first. The ground truth is read again for its ids and
        attributes, so `plugins` must provide its format if that is not installed.
        """
        return import_module("detbench.api.matches").matches_of(self, iou, plugins)

    def __getitem__(self, figure: str) -> float | None:
        if figure not in self.summary:
            raise KeyError(unknown("figure", figure, self.summary))
        return self.summary[figure]

    def __iter__(self) -> Iterator[str]:
        return iter(self.summary)

    def __len__(self) -> int:
        return len(self.summary)

    def __repr__(self) -> str:
        return " ".join(f"{figure}={cell_text(value)}" for figure, value in self.summary.items())

    def summary_table(self) -> Table:
        columns: dict[str, Sequence[Cell]] = {"figure": list(self.summary), "value": list(self.summary.values())}
        if self.intervals:
            columns |= _ends("", map(self.intervals.get, self.summary))
        if self.legend:
            columns["meaning"] = [self.legend.get(figure, "") for figure in self.summary]
        return Table(self.title, list(columns), list(zip(*columns.values(), strict=True)))

    def class_table(self) -> Table:
        """Classes with neither objects nor detections nor figures are left out."""
        figures = self.shown or list(dict.fromkeys(name for row in self.per_class.values() for name in row))
        bounded = {figure for row in self.class_intervals.values() for figure in row}
        names = [
            name
            for name, row in self.per_class.items()
            if any(self.counts.get(name, {}).values()) or any(value is not None for value in row.values())
        ]
        columns: list[tuple[str, Sequence[Cell]]] = [("class", names)]
        for kind in ("objects", "detections"):
            if any(kind in counts for counts in self.counts.values()):
                columns.append((kind, [self.counts.get(name, {}).get(kind) for name in names]))
        for figure in figures:
            columns.append((figure, [self.per_class[name].get(figure) for name in names]))
            if figure in bounded:
                columns += _ends(
                    f"{figure} ", (self.class_intervals.get(name, {}).get(figure) for name in names)
                ).items()
        headings, cells = zip(*columns, strict=True)
        return Table(f"{self.title}; per class", list(headings), list(map(list, zip(*cells, strict=True))))

    def slice_figures(self, part: "Slice") -> list[str]:
        """Those that a table shows of a slice: the headline, and any that only slices have."""
        return [*(self.headline or self.summary), *(figure for figure in part if figure not in self.summary)]

    def slice_tables(self) -> list[Table]:
        """One for the image slices and one for the object slices, if there are any."""
        tables = []
        for kind, words in SLICE_TITLES.items():
            if slices := {name: part for name, part in self.slices.items() if part.kind == kind}:
                columns: dict[str, Sequence[Cell]] = {
                    "slice": list(slices),
                    "images": [part.images for part in slices.values()],
                    "objects": [part.objects for part in slices.values()],
                }
                first, *_ = slices.values()
                for figure in self.slice_figures(first):
                    columns[figure] = [part.summary.get(figure) for part in slices.values()]
                    if any(figure in part.intervals for part in slices.values()):
                        columns |= _ends(f"{figure} ", (part.intervals.get(figure) for part in slices.values()))
                rows = list(map(list, zip(*columns.values(), strict=True)))
                tables.append(Table(f"{self.title}; {words}", list(columns), rows))
        return tables

    def to_dict(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "geometry": self.geometry,
            "summary": dict(self.summary),
            "per_class": {name: dict(figures) for name, figures in self.per_class.items()},
            "settings": dict(self.settings),
            "counts": {name: dict(counts) for name, counts in self.counts.items()},
            "tables": [
                {"title": table.title, "columns": list(table.columns), "rows": list(map(list, table.rows))}
                for table in self.tables
            ],
            "intervals": _as_lists(self.intervals),
            "class_intervals": {name: _as_lists(row) for name, row in self.class_intervals.items()},
            "matrices": {name: matrix.to_dict() for name, matrix in self.matrices.items()},
            "bars": {
                name: {
                    "value_name": bars.value_name,
                    "values": dict(bars.values),
                    "intervals": _as_lists(bars.intervals),
                }
                for name, bars in self.bars.items()
            },
            "slices": {name: part.to_dict() for name, part in self.slices.items()},
        }

    def _repr_html_(self) -> str:
        folded = [table for table in (self.class_table(), *self.tables, *self.slice_tables()) if table.rows]
        return self.summary_table()._repr_html_() + "".join(
            f"<details><summary>{escape(table.title)}</summary>{table._repr_html_()}</details>" for table in folded
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class Slice(MetricResult):
    """A metric's figures on some of the images, or for some of the objects."""

    kind: Literal["images", "objects"]
    images: int
    objects: int

    def to_dict(self) -> dict[str, Any]:
        whole = super().to_dict()
        kept = {key: whole[key] for key in ("summary", "per_class", "counts", "intervals", "class_intervals")}
        return {"kind": self.kind, "images": self.images, "objects": self.objects, **kept}


@dataclass(frozen=True, repr=False)
class Result(Mapping[str, MetricResult]):
    """The outcome of an evaluation. As a mapping it holds each metric's result: `result["coco"]`."""

    metrics: Mapping[str, MetricResult]
    notes: Sequence[Note] = ()
    inputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, compare=False)
    """The path, format and options of each side."""
    ground_truth_checksum: Mapping[str, str] = field(default_factory=dict, compare=False)
    """By shape. Tells whether two results are on the same ground truth. Empty on a cluster."""

    def __getitem__(self, name: str) -> MetricResult:
        if name not in self.metrics:
            raise KeyError(unknown("metric", name, self.metrics))
        return self.metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def __repr__(self) -> str:
        lines = [f"{name}: {metric!r}" for name, metric in self.metrics.items()]
        return "\n".join([*lines, *(f"note [{note.code}]: {printable(note.message)}" for note in self.notes)])

    def to_dict(self) -> dict[str, Any]:
        """The result JSON."""
        return {
            "schema": SCHEMA_VERSION,
            "metrics": {name: metric.to_dict() for name, metric in self.metrics.items()},
            "notes": [note.to_dict() for note in self.notes],
            "inputs": {side: dict(stated) for side, stated in self.inputs.items()},
            "ground_truth_checksum": dict(self.ground_truth_checksum),
        }

    def named_figures(self, per_class: bool = True, separator: str = ".") -> dict[str, float | None]:
        """Every figure under the name that `require` knows it by: `coco.AP`, `coco.per_class.cat.AP`."""
        figures: dict[str, float | None] = {}
        for name, metric in self.metrics.items():
            parts: dict[tuple[str, ...], MetricResult] = {(name,): metric}
            parts |= {(name, "slices", label): part for label, part in metric.slices.items()}
            groups: dict[tuple[str, ...], Figures] = {}
            for path, part in parts.items():
                groups[path] = part.summary
                if per_class:
                    groups |= {(*path, "per_class", label): row for label, row in part.per_class.items()}
            for path, group in groups.items():
                figures.update({separator.join((*path, figure)): value for figure, value in group.items()})
        return figures

    def figure_table(self) -> Table:
        """One row a figure. Those of a summary have no class. The last column is there only if there are slices."""
        rows: list[Sequence[Cell]] = []
        for label, metric in self.metrics.items():
            parts: list[tuple[str | None, MetricResult]] = [(None, metric), *metric.slices.items()]
            rows += [(label, *row, slice_name) for slice_name, part in parts for row in _figure_rows(part)]
        columns = ["metric", "class", "figure", "value", "low", "high", "slice"]
        width = len(columns) if any(metric.slices for metric in self.metrics.values()) else len(columns) - 1
        return Table("Figures", columns[:width], [row[:width] for row in rows])

    def to_pandas(self) -> Any:
        """`figure_table` as a data frame."""
        return self.figure_table().to_pandas().astype(dict.fromkeys(("value", "low", "high"), float))

    def save(self, path: str | PathLike[str], report: str | None = None, *, plugins: Any = (), **options: Any) -> None:
        """Writes the report that the path's suffix names, or else `report`, with these options."""
        import_module("detbench.api.saving").save_result(self, path, report, plugins, options)

    def without_inputs(self) -> "Result":
        """Lets go of the datasets, for a result that is kept for long."""
        return replace(self, metrics={name: replace(metric, source=None) for name, metric in self.metrics.items()})

    def flatten(self, *, per_class: bool = False, prefix: str = "", separator: str = ".") -> dict[str, float]:
        """One dict of floats for a logger. Undefined figures are left out."""
        figures = self.named_figures(per_class, separator)
        return {prefix + name: value for name, value in figures.items() if value is not None}

    def _repr_html_(self) -> str:
        notes = (f"<p><b>{escape(note.code)}</b>: {escape(note.message)}</p>" for note in self.notes)
        return "".join([*(metric._repr_html_() for metric in self.metrics.values()), *notes])
