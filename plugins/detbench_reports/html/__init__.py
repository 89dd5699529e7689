"""One self-contained page."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from detbench.plugin import InputError, Options, Report, Result, about, hookimpl


class HtmlOptions(Options):
    path: Annotated[Path | None, about("A file to write, in place of standard output.")] = None
    title: Annotated[str, about("The heading of the page.")] = "Detection report"
    analyses: Annotated[tuple[str, ...], about("Metrics to run for this page alone; [] for none.")] = (
        "thresholds",
        "errors",
        "confusion",
        "worst-images",
    )
    pictures: Annotated[bool, about("Embed small copies of the images that a metric picks.")] = True
    max_rows: Annotated[int, Meta(ge=1), about("The most rows of a table.")] = 2000

    def wanted_metrics(self) -> tuple[str, ...]:
        return self.analyses


@hookimpl
def provide_reports() -> list[Report]:
    summary = "One page with tables, charts and the worst images, which works offline."
    return [Report(name="html", summary=summary, options=HtmlOptions, render=render, suffixes=[".html", ".htm"])]


def render(result: Result, options: HtmlOptions) -> str:
    if find_spec("matplotlib") is None:
        remedy = "Install the extra: pip install 'detbench[html]'."
        raise InputError("its charts need matplotlib.", "missing-extra", place="reports.html", remedy=remedy)
    from detbench_reports.html.page import page

    return page(result, options)
