"""The result JSON."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from detbench.plugin import Options, Report, about, hookimpl

if TYPE_CHECKING:
    from detbench.plugin import Result


class JsonOptions(Options):
    path: Annotated[Path | None, about("A file to write, in place of standard output.")] = None


@hookimpl
def provide_reports() -> list[Report]:
    summary = "Every figure at full precision."
    return [Report(name="json", summary=summary, options=JsonOptions, render=render, suffixes=[".json"])]


def render(result: "Result", options: JsonOptions) -> str:
    return json.dumps(result.to_dict(), indent=2) + "\n"
