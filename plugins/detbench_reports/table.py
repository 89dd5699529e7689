"""Each metric's summary and per-class tables."""

from pathlib import Path
from typing import Annotated

from detbench.plugin import Options, Report, Result, about, draw, hookimpl


class TableOptions(Options):
    per_class: Annotated[bool, about("Show the per-class tables.")] = True
    path: Annotated[Path | None, about("A file to write, in place of standard output.")] = None


@hookimpl
def provide_reports() -> list[Report]:
    return [Report(name="table", summary="Tables for a terminal or a log.", options=TableOptions, render=render)]


def render(result: Result, options: TableOptions) -> str:
    """The summaries come last, where they stay on the screen."""
    details = [
        table
        for metric in result.values()
        for table in ([metric.class_table(), *metric.tables] if options.per_class else metric.tables)
    ]
    tables = [*details, *(metric.summary_table() for metric in result.values())]
    return draw((table for table in tables if table.rows), for_file=options.path is not None)
