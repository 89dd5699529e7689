"""Checks what a metric returned, and turns it into plain values that every report can rely on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detbench.base.errors import ArrayError
from detbench.base.options import to_plain
from detbench.base.wording import quoted
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.schema.exhibits import Bars, Curve, Interval, Mark, Matrix, Picture
from detbench.schema.geometries import IN_WORDS
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Figures, MetricResult, Table


def plain_result(result: MetricResult, metric: Choice[Metric], pair: Pair) -> MetricResult:
    """What a metric returned, checked and in plain values, with its title, settings and counts filled in."""
    with metric.registered.attribute_errors("computing its figures"):
        if not isinstance(result, MetricResult):
            raise ArrayError(f"it returned {type(result).__name__}, not a MetricResult")
        settings = to_plain(result.settings or metric.options)
        in_words = ", ".join(f"{key} {value}" for key, value in settings.items())
        title = result.title or ", ".join(filter(None, [metric.registered.item.summary.rstrip("."), in_words]))
        if pair.geometry != "box":
            settings |= _geometry_settings(pair)
        if not any(words in title for words in (pair.overlap_name(), IN_WORDS[pair.geometry])):
            title = ", ".join(filter(None, [title, IN_WORDS[pair.geometry]]))
        title = "; ".join(filter(None, [title, pair.filter.in_words()]))
        counts = result.counts or (pair.counts(~pair.ignored_objects()) if result.per_class else {})
        return replace(
            result,
            summary=plain_figures(result.summary),
            per_class={str(name): plain_figures(figures) for name, figures in result.per_class.items()},
            settings=settings,
            title=f"{metric.label}: {title}",
            metric=metric.registered.item.name,
            geometry=pair.geometry,
            legend=plain_as(dict[str, str], result.legend, "legend"),
            headings=plain_as(dict[str, str], result.headings, "headings"),
            verdict=plain_as(str, result.verdict, "verdict"),
            counts=plain_as(dict[str, dict[str, int]], counts, "counts"),
            shown=plain_as(list[str] | None, result.shown, "shown"),
            headline=plain_as(list[str], result.headline, "headline"),
            lower_is_better=plain_as(list[str], result.lower_is_better, "lower_is_better"),
            tables=_plain_tables(result.tables),
            notes=[*pair.geometry_notes, *plain_as(list[Note], result.notes, "notes")],
            curves={str(name): _plain_curve(name, curve) for name, curve in result.curves.items()},
            matrices={str(name): _plain_matrix(name, matrix) for name, matrix in result.matrices.items()},
            bars={str(name): _plain_bars(bars) for name, bars in result.bars.items()},
            pictures=list(map(_plain_picture, result.pictures)),
            columns={str(name): _plain_columns(name, columns) for name, columns in result.columns.items()},
            intervals=_plain_intervals(result.intervals),
            class_intervals={str(name): _plain_intervals(figures) for name, figures in result.class_intervals.items()},
        )


def _geometry_settings(pair: Pair) -> dict[str, Any]:
    """The options that bear on the pair's geometry."""
    names = ["detection_area", *(["sigmas", "oks_area"] if pair.geometry == "keypoints" else [])]
    return {name: to_plain(getattr(pair.options, name)) for name in names}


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
    x = np.asarray(curve.x, dtype=float)
    y = np.asarray(curve.y, dtype=float)
    shape = (*map(len, curve.axes.values()), x.size)
    if x.ndim != 1 or y.shape != shape:
        raise ArrayError(f"the curve {name!r} has `y` of shape {y.shape}, but its axes and `x` make {shape}")
    return replace(curve, x=x, y=y)


def _plain_matrix(name: str, matrix: Matrix) -> Matrix:
    arrays = [np.asarray(array) for array in (matrix.row, matrix.column, matrix.count)]
    row, column, count = arrays
    if any(array.shape != (count.size,) or (array.size and array.dtype.kind not in "iu") for array in arrays):
        raise ArrayError(f"`row`, `column` and `count` of the matrix {name!r} must be integer columns of one length")
    if any(((array < 0) | (array >= len(matrix.labels))).any() for array in (row, column)):
        raise ArrayError(f"`row` and `column` of the matrix {name!r} must be positions in its `labels`")
    row, column, count = (array.astype(np.int64, copy=False) for array in arrays)
    return replace(matrix, labels=list(map(str, matrix.labels)), row=row, column=column, count=count)


def _plain_bars(bars: Bars) -> Bars:
    return Bars(str(bars.value_name), plain_figures(bars.values), _plain_intervals(bars.intervals))


def _plain_picture(picture: Picture) -> Picture:
    marks = plain_as(list[Mark], picture.marks, "marks")
    outlines = plain_as(list[list[list[tuple[float, float]]]], picture.outlines, "outlines")
    if outlines and len(outlines) != len(marks):
        raise ArrayError(f"the picture {picture.name!r} must have no `outlines`, or one for each mark")
    return Picture(str(picture.name), Path(picture.file), str(picture.caption), marks, outlines)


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
