"""One self-contained page."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from detbench.plugin import InputError, Options, Report, about, hookimpl

if TYPE_CHECKING:
    from detbench.plugin import Result

LIBRARIES = ("jinja2", "plotly")


class HtmlOptions(Options):
    path: Annotated[Path | None, about("A file to write, in place of standard output.")] = None
    title: Annotated[str | None, about("The heading of the page. Unset, it names the model and the data.")] = None
    analyses: Annotated[tuple[str, ...], about("Metrics to run for this page alone; [] for none.")] = (
        "thresholds",
        "errors",
        "confusion",
        "worst-images",
        "label-issues",
    )
    pictures: Annotated[bool, about("Embed small copies of the images that a metric picks.")] = True
    max_rows: Annotated[int, Meta(ge=1), about("The most rows that a table shows at once.")] = 2000

    def wanted_metrics(self) -> tuple[str, ...]:
        return self.analyses

    def wanted_by_slice(self) -> tuple[str, ...]:
        return ("thresholds",)


@hookimpl
def provide_reports() -> list[Report]:
    summary = "One page to explore, with tables, charts and images, which works offline."
    return [Report(name="html", summary=summary, options=HtmlOptions, render=render, suffixes=[".html", ".htm"])]


def render(result: "Result", options: HtmlOptions) -> str:
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        remedy = "Install detbench with its extra `html`, as in pip install '.[html]'."
        raise InputError(f"it needs {' and '.join(missing)}.", "missing-extra", place="reports.html", remedy=remedy)
    from detbench_reports.html.page import page

    return page(result, options)
