"""A comment for a pull request."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from detbench.hooks.helpers import deferred
from detbench.plugin import Options, Report, about, hookimpl


class MarkdownOptions(Options):
    path: Annotated[Path | None, about("A file to write, in place of standard output.")] = None
    max_length: Annotated[int, Meta(ge=1000), about("In bytes. The default fits a comment on GitHub.")] = 65_000


@hookimpl
def provide_reports() -> list[Report]:
    render = deferred(f"{__name__}.comment:render")
    summary = "Summaries and folded tables, for a pull request."
    return [Report(name="markdown", summary=summary, options=MarkdownOptions, render=render, suffixes=[".md"])]
