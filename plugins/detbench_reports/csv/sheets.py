"""Everything in a result that can be laid out as columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import csv_blocks, unknown
from detbench.plugin import Bars, Curve, InputError, Matrix, MetricResult, Result, Table
from detbench_reports.csv import CsvOptions

Sheet = list[tuple[str, NDArray[Any]]]
"""Headings with their columns."""
NO_INTERVAL = (None, None)


def render(result: Result, options: CsvOptions) -> str:
    sheet = _of_table(result.figure_table()) if options.table is None else _named_sheet(result, options.table)
    return b"".join(csv_blocks(sheet)).decode()


def _named_sheet(result: Result, name: str) -> Sheet:
    sheets = {f"{label}.{table}": build for label, metric in result.items() for table, build in _sheets(metric)}
    if name not in sheets:
        raise InputError(unknown("table", name, sheets), place="reports.csv.table", setting="reports.csv.table")
    return sheets[name]()


def _sheets(metric: MetricResult) -> Iterator[tuple[str, Callable[[], Sheet]]]:
    yield "summary", lambda: _of_table(metric.summary_table())
    if metric.per_class:
        yield "per_class", lambda: _of_table(replace(metric, shown=None).class_table())
    yield from ((f"table{number}", partial(_of_table, table)) for number, table in enumerate(metric.tables, 1))
    yield from ((f"{name}_curve", partial(_of_curve, name, curve)) for name, curve in metric.curves.items())
    yield from ((f"{name}_matrix", partial(_of_matrix, matrix)) for name, matrix in metric.matrices.items())
    yield from ((f"{name}_bars", partial(_of_bars, bars)) for name, bars in metric.bars.items())
    yield from ((name, partial(list, columns.items())) for name, columns in metric.columns.items())


def _of_table(table: Table) -> Sheet:
    cells = np.array(table.rows, dtype=object).reshape(len(table.rows), len(table.columns))
    return list(zip(table.columns, cells.T, strict=True))


def _of_curve(name: str, curve: Curve) -> Sheet:
    """One row a point."""
    axes = [*((axis, np.array(ticks, dtype=object)) for axis, ticks in curve.axes.items()), (curve.x_name, curve.x)]
    grids = np.meshgrid(*(labels for _, labels in axes), indexing="ij")
    return [*((axis, grid.ravel()) for (axis, _), grid in zip(axes, grids, strict=True)), (name, curve.y.ravel())]


def _of_matrix(matrix: Matrix) -> Sheet:
    labels = np.array(matrix.labels, dtype=object)
    return [(matrix.row_name, labels[matrix.row]), (matrix.column_name, labels[matrix.column]), ("count", matrix.count)]


def _of_bars(bars: Bars) -> Sheet:
    rows = [(label, value, *bars.intervals.get(label, NO_INTERVAL)) for label, value in bars.values.items()]
    return _of_table(Table("", ["label", bars.value_name, "low", "high"], rows))
