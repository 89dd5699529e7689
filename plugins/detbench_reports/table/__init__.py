"""Each metric's summary and per-class tables."""

from pathlib import Path
from typing import Annotated

from detbench.hooks.helpers import deferred
from detbench.plugin import Options, Report, about, hookimpl


class TableOptions(Options):
    per_class: Annotated[bool | None, about("List every class, or none. Default: up to 30, else the 10 worst.")] = None
    summary_only: Annotated[bool, about("Show each metric's summary, and no other table.")] = False
    path: Annotated[Path | None, about("A file to write, in place of standard output.")] = None


@hookimpl
def provide_reports() -> list[Report]:
    render = deferred(f"{__name__}.text:render")
    summary = "Tables for a terminal or a log."
    return [Report(name="table", summary=summary, options=TableOptions, render=render, suffixes=[".txt"])]
