"""Sends a result through the chosen reports."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from detbench.choices import Choice
from detbench.cli.output import STANDARD_OUTPUT, emit
from detbench.descriptions import Report
from detbench.errors import ArrayError
from detbench.schema.result import Result
from detbench.writing import write_text


def report_paths(reports: Sequence[Choice[Report]]) -> list[Path | None]:
    return [getattr(report.options, "path", None) for report in reports]


def publish(
    args: argparse.Namespace, reports: Sequence[Choice[Report]], result: Result, as_json: dict[str, Any]
) -> None:
    """Nothing is written until every report has been rendered."""
    printed, files = [], {}
    for report, path in zip(reports, report_paths(reports), strict=True):
        to_file = path is not None and str(path) != STANDARD_OUTPUT
        if to_file or args.json != STANDARD_OUTPUT:
            with report.provided.blamed("rendering"):
                text = report.provided.item.render(result, report.options)
                if not isinstance(text, str):
                    raise ArrayError(f"it returned {type(text).__name__}, not text")
            if path and to_file:
                files[Path(path)] = text
            else:
                printed.append(text.removesuffix("\n") + "\n")
    for path, text in files.items():
        write_text(path, text)
    emit(args, "\n".join(printed), as_json)
