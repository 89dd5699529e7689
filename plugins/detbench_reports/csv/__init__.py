"""Figures or one table, for a spreadsheet or a data frame."""

from pathlib import Path
from typing import Annotated

from detbench.hooks.helpers import deferred
from detbench.plugin import Options, Report, about, hookimpl


class CsvOptions(Options):
    path: Annotated[Path | None, about("A file to write, in place of standard output.")] = None
    table: Annotated[str | None, about("One table in place of the figures, as METRIC.TABLE: coco.per_class.")] = None

    def wanted_metrics(self) -> list[str]:
        metric = (self.table or "").rpartition(".")[0]
        return [metric] if metric else []


@hookimpl
def provide_reports() -> list[Report]:
    render = deferred("detbench_reports.csv.sheets:render")
    summary = "Every figure, or one table, as CSV."
    return [Report(name="csv", summary=summary, options=CsvOptions, render=render, suffixes=[".csv"])]
