"""What the reports for readers share: how names are spelt, and which rows a long table keeps."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from detbench.hooks.helpers import Cell, cell_text, printable
from detbench.plugin import MetricResult, Result, Table

PER_CLASS = "Per class"
# Control characters, line breaks, changes of direction and lone surrogates. Joiners stay: some scripts need them.
UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(cell: Cell) -> str:
    """A cell as one line of text."""
    return UNSEEN.sub(lambda match: printable(match[0]), cell) if isinstance(cell, str) else cell_text(cell)


def shortened(text: str, length: int) -> str:
    """Keeps both ends, since paths differ at the end."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


def text_columns(table: Table) -> list[bool]:
    return [any(isinstance(row[column], str) for row in table.rows) for column in range(len(table.columns))]


def detail_tables(label: str, metric: MetricResult) -> Iterator[Table]:
    """Every table of a metric that has rows, but for the summary."""
    slices = [replace(table, title=f"Figures {table.title.rpartition('; ')[2]}") for table in metric.slice_tables()]
    tables = [*slices, *metric.tables, replace(metric.class_table(), title=PER_CLASS)]
    return (replace(table, title=table.title.removeprefix(f"{label}: ")) for table in tables if table.rows)


def settings_table(result: Result) -> Table:
    """Each setting under its config key, with its value as it could be typed there."""
    groups = [*result.inputs.items(), *((f"metrics.{label}", metric.settings) for label, metric in result.items())]
    rows = [
        (f"{group}.{key}", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for group, settings in groups
        for key, value in settings.items()
    ]
    return Table("Inputs and options", ["setting", "value"], rows)


def object_count(metric: MetricResult, name: Cell) -> int:
    return metric.counts.get(str(name), {}).get("objects", 0)


def cut(table: Table, limit: int, metric: MetricResult) -> tuple[Table, str]:
    """At most `limit` rows, in their order, and a sentence on what is left out, if anything is."""
    total = len(table.rows)
    if total <= limit:
        return table, ""
    kept = list(range(limit))
    which = f"the first {limit:,} of {total:,} rows"
    if table.columns[0] == "class" and metric.counts:
        kept = sorted(sorted(range(total), key=lambda row: -object_count(metric, table.rows[row][0]))[:limit])
        which = f"the {limit:,} of {total:,} rows whose classes have the most objects"
    return replace(table, rows=[table.rows[row] for row in kept]), f"Cut to {which}. The csv report has them all."
