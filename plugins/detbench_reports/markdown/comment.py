"""Lays out a result as Markdown of a limited length."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from detbench.hooks.helpers import counted
from detbench.plugin import MetricResult, Result, Table
from detbench_reports.markdown import MarkdownOptions
from detbench_reports.markdown.text import cell, inside_html, prose
from detbench_reports.shared import PER_CLASS, detail_tables, settings_table, text_columns, with_relative_paths

OPEN_ROWS = 12
SHORTEST_ROW = len("| a |\n")
ENDING = "*The rest is cut, to fit the length of a comment. The csv and html reports have it.*\n"


def render(result: Result, options: MarkdownOptions) -> str:
    """Long tables all lose rows until the whole fits. If that is not enough, the end goes."""
    result = with_relative_paths(result)
    lead = list(_lead(result))
    details = [
        (label, metric, table)
        for label, metric in result.items()
        for table in detail_tables(label, metric)
        if not _stays_open(table)
    ]
    settings = _folded("Settings", _table(settings_table(result)))

    def blocks(rows: int) -> list[str]:
        return [*lead, *(_detail(*detail, rows) for detail in details), settings]

    def length(rows: int) -> int:
        return sum(map(_length, blocks(rows)))

    rows = min(max((len(table.rows) for _, _, table in details), default=0), options.max_length // SHORTEST_ROW)
    if length(rows) > options.max_length:
        rows = bisect_right(range(1, rows), options.max_length, key=length)
    kept = blocks(rows)
    ends = list(accumulate(map(_length, kept)))
    if ends[-1] > options.max_length:
        kept = [*kept[: bisect_right(ends, options.max_length - len(ENDING))], ENDING]
    return "\n".join(kept)


def _length(block: str) -> int:
    return len(block.encode()) + 1


def _lead(result: Result) -> Iterator[str]:
    yield from (f"**Gate failed:** {prose(note.message)}\n" for note in result.notes if note.code == "gate-failed")
    yield from (f"**Gate passed:** {prose(note.message)}\n" for note in result.notes if note.code == "within-tolerance")
    yield from (f"**Verdict:** {prose(metric.verdict)}\n" for metric in result.values() if metric.verdict)
    for label, metric in result.items():
        yield f"### {prose(metric.title)}\n"
        if metric.summary:
            yield _table(metric.summary_table())
        for table in filter(_stays_open, detail_tables(label, metric)):
            yield f"#### {prose(table.title)}\n\n{_table(table)}"
    if result.notes:
        yield "### Notes\n"
        yield from (f"- Note {prose(f'`{note.code}`: {note.message}')}\n" for note in result.notes)


def _stays_open(table: Table) -> bool:
    return len(table.rows) <= OPEN_ROWS and table.title != PER_CLASS


def _detail(label: str, metric: MetricResult, table: Table, rows: int) -> str:
    kept, left_out = _cut(table, rows, metric)
    parts = [f"*{left_out}*\n" if left_out else "", _table(kept) if kept.rows else ""]
    return _folded(f"{label}: {table.title} ({counted(len(table.rows), 'row')})", "\n".join(filter(None, parts)))


def _cut(table: Table, limit: int, metric: MetricResult) -> tuple[Table, str]:
    """At most `limit` rows, in their order, and a sentence on what is left out, if anything is."""
    total = len(table.rows)
    if total <= limit:
        return table, ""
    kept = list(range(limit))
    which = f"the first {limit:,} of {total:,} rows"
    if table.columns[0] == "class" and metric.counts:
        objects = [metric.counts.get(str(row[0]), {}).get("objects", 0) for row in table.rows]
        kept = sorted(sorted(range(total), key=lambda row: -objects[row])[:limit])
        which = f"the {limit:,} of {total:,} rows whose classes have the most objects"
    return replace(table, rows=[table.rows[row] for row in kept]), f"Cut to {which}. The csv report has them all."


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{inside_html(summary)}</summary>\n\n{body}\n</details>\n"


def _table(table: Table) -> str:
    rule = [":--" if is_text else "--:" for is_text in text_columns(table)]
    rows: list[Sequence[str]] = [list(map(cell, row)) for row in (table.columns, *table.rows)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (rows[0], rule, *rows[1:]))
