"""Tables as the page's scripts take them."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from detbench.hooks.helpers import Cell
from detbench.plugin import MetricResult, Table
from detbench_reports.html.words import capitalized, heading
from detbench_reports.shared import text_columns, visible

MOST_ROWS = 20_000
Columns = Mapping[str, NDArray[Any]]


def table_data(table: Table, metric: MetricResult, total: int = 0) -> dict[str, Any]:
    """Cells are text, as every report shows them. `total` counts the rows, if `table` lacks some."""
    named = {position for position, name in enumerate(table.columns) if name in ("figure", "type")}

    def text(position: int, cell: Cell) -> str:
        return visible(metric.headings.get(cell, cell) if position in named and isinstance(cell, str) else cell)

    return {
        "title": capitalized(visible(table.title)),
        "names": list(map(visible, table.columns)),
        "headings": [heading(metric, name) for name in table.columns],
        "isText": text_columns(table),
        "rows": [[text(position, cell) for position, cell in enumerate(row)] for row in table.rows[:MOST_ROWS]],
        "total": total or len(table.rows),
    }


def whole_table_data(table: Table, metric: MetricResult) -> dict[str, Any]:
    """Where a table is the top of some long columns, those take its place: sorting the top alone would mislead."""
    top = list(map(tuple, table.rows))
    for name, columns in reversed(list(metric.columns.items())):  # A comparison's last ones are named for their model.
        if list(columns) == list(table.columns) and rows_of(columns, slice(len(top))) == top:
            whole = Table(heading(metric, name), table.columns, rows_of(columns, slice(MOST_ROWS)))
            return table_data(whole, metric, total=len(columns[table.columns[0]]))
    return table_data(table, metric)


def rows_of(columns: Columns, rows: Any) -> list[tuple[Cell, ...]]:
    cells = ([None if cell != cell else cell for cell in column[rows].tolist()] for column in columns.values())
    return list(zip(*cells, strict=True))
