"""Sends a result through the chosen reports."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from detbench.api.config import Config
from detbench.base.errors import ArrayError, InputError
from detbench.base.writing import write_text
from detbench.cli.output import STANDARD_OUTPUT, emit, tell_notes
from detbench.hooks.choices import Choice, choose
from detbench.hooks.metric import Metric
from detbench.hooks.report import Report
from detbench.measure.metrics import measure
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Result

Complete = Callable[[Choice[Report], Result], Result]
"""Gives the result that one report is to show."""


def report_paths(reports: Sequence[Choice[Report]]) -> list[Path | None]:
    return [getattr(report.options, "path", None) for report in reports]


def with_wanted_metrics(config: Config, pair: Pair, subject: str = "") -> Complete:
    """Adds the metrics that a report's options name in `wanted_metrics()`, for that report alone.

    `subject` names the detections of `pair`, where the result is about several.
    """
    measured: dict[str, Result] = {}

    def complete(report: Choice[Report], result: Result) -> Result:
        metrics, notes = dict(result.metrics), list(result.notes)
        for metric in _lacking(report, config, result) if config.cluster is None else ():  # There the pair has no rows.
            if metric.label not in measured:
                measured[metric.label] = _measured_or_noted(pair, metric)
            for label, own in measured[metric.label].items():
                metrics[label] = replace(own, title=f"{own.title}; for {subject}") if subject else own
            notes += measured[metric.label].notes
        return replace(result, metrics=metrics, notes=tuple(dict.fromkeys(notes)))

    return complete


def _measured_or_noted(pair: Pair, metric: Choice[Metric]) -> Result:
    """The failure of a metric that only a report wants must not cost the figures that were asked for."""
    try:
        return measure(pair, [metric])
    except InputError as error:
        message = f"{metric.label} is left out; under `metrics` it would stop the run with this error: {error}"
        return Result({}, [Note(error.code, 1, message)])


def _lacking(report: Choice[Report], config: Config, result: Result) -> list[Choice[Metric]]:
    """A metric that the result has already, under whatever `name`, is not run again."""
    present = {*result, *(metric.registered.item.name for metric in config.metrics if metric.label in result)}
    with report.registered.attribute_errors("naming the metrics that it wants"):
        wanted = [name for name in getattr(report.options, "wanted_metrics", list)() if name not in present]
    try:
        return choose(wanted, config.registry.metrics)
    except InputError as error:
        raise InputError(f"reports.{report.label}: {error}") from error


def with_failures(result: Result, failures: Sequence[str]) -> Result:
    """Those who get only a report must learn of a failed gate too."""
    return replace(result, notes=(*(Note("gate-failed", 1, failure) for failure in failures), *result.notes))


def publish(
    args: argparse.Namespace,
    reports: Sequence[Choice[Report]],
    result: Result,
    as_json: dict[str, Any],
    complete: Complete = lambda report, result: result,
) -> None:
    """Nothing is written until every report has been rendered."""
    printed, files = [], {}
    for report, path in zip(reports, report_paths(reports), strict=True):
        to_file = path is not None and str(path) != STANDARD_OUTPUT
        if to_file or args.json != STANDARD_OUTPUT:
            shown = complete(report, result)
            # Told at once, since they may explain why the report cannot be rendered.
            added = (note for note in shown.notes if note not in result.notes)
            tell_notes(replace(note, message=f"for the {report.label} report: {note.message}") for note in added)
            with report.registered.attribute_errors("rendering"):
                text = report.registered.item.render(shown, report.options)
                if not isinstance(text, str):
                    raise ArrayError(f"it returned {type(text).__name__}, not text")
            if path and to_file:
                files[Path(path)] = text
            else:
                printed.append(text.removesuffix("\n") + "\n")
    for path, text in files.items():
        write_text(path, text)
    emit(args, "\n".join(printed), as_json)
