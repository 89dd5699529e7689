"""The images behind a class or a cell of a matrix, from a metric's long columns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from detbench.plugin import MetricResult, Table
from detbench_reports.html.tables import Columns, rows_of, table_data
from detbench_reports.shared import visible

MOST_ROWS = 100_000  # of all lists together
FEWEST_IN_A_LIST = 5


def image_lists(columns: Columns, keys: Sequence[str], metric: MetricResult) -> dict[str, Any] | None:
    """A table of images for each value of the columns `keys`. None if the columns are not of that kind."""
    if not {*keys, "image"} <= set(columns):
        return None
    groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for row, key in enumerate(zip(*(columns[name].tolist() for name in keys), strict=True)):
        groups[key].append(row)
    longest = None if len(columns["image"]) <= MOST_ROWS else max(MOST_ROWS // len(groups), FEWEST_IN_A_LIST)
    others = {name: column for name, column in columns.items() if name not in keys}
    lists = [
        {
            "key": [visible(str(part)) for part in key],
            "rows": [list(map(visible, row)) for row in rows_of(others, rows[:longest])],
            "total": len(rows),
        }
        for key, rows in groups.items()
    ]
    return {"table": table_data(Table("Images", list(others), rows_of(others, slice(1))), metric), "lists": lists}
