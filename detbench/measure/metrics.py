"""Runs metrics on an aligned pair, and checks what they return."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detbench.base.errors import ArrayError, InputError, default_code
from detbench.base.options import FolderOf, to_plain, working_folder
from detbench.base.wording import quoted
from detbench.hooks.choices import DEFAULT_METRIC, Choice, choose
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registry
from detbench.schema.exhibits import Bars, Curve, Interval, Mark, Matrix, Picture
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Figures, MetricResult, Result, Table


@default_code("bad-setting")
def choose_metrics(stated: object, registry: Registry, folder_of: FolderOf = working_folder) -> list[Choice[Metric]]:
    """None stands for the default metric."""
    if stated is None:
        (default,) = choose(DEFAULT_METRIC, registry.metrics)
        return [replace(default, alternatives=[entry.item for entry in registry.metrics])]
    metrics = choose(stated, registry.metrics, folder_of)
    labels = [metric.label for metric in metrics]
    if not labels:
        raise InputError(f"metrics: the list is empty. Name some of: {', '.join(sorted(registry.metrics.by_name))}.")
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"metrics: {label!r} appears twice. Give one of them a `name`, as in {{name: loose}}.")
    return metrics


@default_code("mismatch")
def measure(pair: Pair, metrics: Sequence[Choice[Metric]], notes: Sequence[Note] = ()) -> Result:
    check_for_metrics(pair, metrics)
    results = {metric.label: _measure_one(pair, metric) for metric in metrics}
    own_notes = (note for result in results.values() for note in result.notes)
    inputs = {"ground_truth": pair.truth.origin.stated(), "detections": pair.detections.origin.stated()}
    return Result(results, tuple(dict.fromkeys([*notes, *own_notes])), inputs)


def check_for_metrics(pair: Pair, metrics: Sequence[Choice[Metric]]) -> None:
    for metric in metrics:
        for other in metric.alternatives:
            if other.is_made_for and other.is_made_for(pair.truth):
                raise InputError(
                    f"{pair.truth.origin}: this ground truth is made for the metric {other.name}, and the default, "
                    f"{metric.label}, would give other values. Name the one that you want: `-m {other.name}`, or "
                    f"`metrics: [{other.name}]`.",
                    code="metric-needed",
                )
        if (check := metric.registered.item.check) and pair.fit is not None:
            with metric.registered.attribute_errors("checking its input"):
                check(pair, metric.options)


def _measure_one(pair: Pair, metric: Choice[Metric]) -> MetricResult:
    with metric.registered.attribute_errors("computing its figures"):
        result = metric.registered.item.compute(pair, metric.options)
    return plain_result(result, metric, pair)


def plain_result(result: MetricResult, metric: Choice[Metric], pair: Pair) -> MetricResult:
    """What a metric returned, checked and in plain values, with its title, settings and counts filled in."""
    with metric.registered.attribute_errors("computing its figures"):
        if not isinstance(result, MetricResult):
            raise ArrayError(f"it returned {type(result).__name__}, not a MetricResult")
        settings = to_plain(result.settings or metric.options)
        in_words = ", ".join(f"{key} {value}" for key, value in settings.items())
        title = result.title or ", ".join(filter(None, [metric.registered.item.summary.rstrip("."), in_words]))
        return replace(
            result,
            summary=plain_figures(result.summary),
            per_class={str(name): plain_figures(figures) for name, figures in result.per_class.items()},
            settings=settings,
            title=f"{metric.label}: {title}" if title else metric.label,
            legend=plain_as(dict[str, str], result.legend, "legend"),
            counts=plain_as(
                dict[str, dict[str, int]], result.counts or (pair.counts() if result.per_class else {}), "counts"
            ),
            shown=plain_as(list[str] | None, result.shown, "shown"),
            lower_is_better=plain_as(list[str], result.lower_is_better, "lower_is_better"),
            tables=_plain_tables(result.tables),
            notes=plain_as(list[Note], result.notes, "notes"),
            curves={str(name): _plain_curve(name, curve) for name, curve in result.curves.items()},
            matrices={str(name): _plain_matrix(name, matrix) for name, matrix in result.matrices.items()},
            bars={str(name): _plain_bars(bars) for name, bars in result.bars.items()},
            pictures=list(map(_plain_picture, result.pictures)),
            columns={str(name): _plain_columns(name, columns) for name, columns in result.columns.items()},
            intervals=_plain_intervals(result.intervals),
            class_intervals={str(name): _plain_intervals(own) for name, own in result.class_intervals.items()},
        )


def plain_as(kind: Any, value: object, name: str) -> Any:
    """What a plugin returned, as plain Python values of the right type. Reports can then rely on it."""
    try:
        return msgspec.convert(to_plain(value), kind)
    except msgspec.ValidationError as error:
        raise ArrayError(f"`{name}` is not as documented: {error}") from error


def _plain_tables(tables: Sequence[Table]) -> list[Table]:
    plain: list[Table] = plain_as(list[Table], tables, "tables")
    for table in plain:
        if not table.columns or any(len(row) != len(table.columns) for row in table.rows):
            raise ArrayError(f"each row of the table {table.title!r} must have one cell for each column")
    return plain


def _plain_curve(name: str, curve: Curve) -> Curve:
    x, y = np.asarray(curve.x, dtype=float), np.asarray(curve.y, dtype=float)
    shape = (*map(len, curve.axes.values()), x.size)
    if x.ndim != 1 or y.shape != shape:
        raise ArrayError(f"the curve {name!r} has `y` of shape {y.shape}, but its axes and `x` make {shape}")
    return replace(curve, x=x, y=y)


def _plain_matrix(name: str, matrix: Matrix) -> Matrix:
    row, column, count = (np.asarray(own) for own in (matrix.row, matrix.column, matrix.count))
    if any(own.shape != (count.size,) or (own.size and own.dtype.kind not in "iu") for own in (row, column, count)):
        raise ArrayError(f"`row`, `column` and `count` of the matrix {name!r} must be integer columns of one length")
    if any(((own < 0) | (own >= len(matrix.labels))).any() for own in (row, column)):
        raise ArrayError(f"`row` and `column` of the matrix {name!r} must be positions in its `labels`")
    row, column, count = (own.astype(np.int64, copy=False) for own in (row, column, count))
    return replace(matrix, labels=list(map(str, matrix.labels)), row=row, column=column, count=count)


def _plain_bars(bars: Bars) -> Bars:
    return Bars(str(bars.value_name), plain_figures(bars.values), _plain_intervals(bars.intervals))


def _plain_picture(picture: Picture) -> Picture:
    marks = plain_as(list[Mark], picture.marks, "marks")
    return Picture(str(picture.name), Path(picture.file), str(picture.caption), marks)


def _plain_columns(name: str, columns: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    plain = {str(heading): np.asarray(column) for heading, column in columns.items()}
    if len({column.shape for column in plain.values()}) > 1 or any(column.ndim != 1 for column in plain.values()):
        raise ArrayError(f"the columns of {name!r} must have one dimension and one length")
    return plain


def _plain_intervals(intervals: Mapping[str, Interval]) -> dict[str, Interval]:
    """Undefined intervals are left out."""
    plain = {str(name): Interval(float(low), float(high)) for name, (low, high) in intervals.items()}
    return {name: interval for name, interval in plain.items() if all(map(isfinite, interval))}


def plain_figures(figures: Figures) -> dict[str, float | None]:
    """Python floats, with None for NaN."""
    plain: dict[str, float | None] = {}
    for name, value in figures.items():
        if type(value) is not float and not (value is None or isinstance(value, Real)):
            raise ArrayError(f"the figure {name!r} is {quoted(value)}, not a number or None")
        plain[str(name)] = float(value) if value is not None and isfinite(value) else None
    return plain
