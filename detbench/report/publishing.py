"""Sends a result through the chosen reports."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from detbench.base.errors import ArrayError, InputError
from detbench.base.writing import write_text
from detbench.hooks.choices import Choice, choose
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registry
from detbench.hooks.report import Report
from detbench.measure.geometry import with_geometry_of
from detbench.measure.metrics import measure
from detbench.report.protection import output_file
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Result

# The run's own result has these, and alone knows which geometries and models were scored.
NOTES_OF_THE_RUN = ("unused-shapes", "high-lowest-score")


def report_file(report: Choice[Report]) -> Path | None:
    return output_file(getattr(report.options, "path", None))


def publish(
    reports: Sequence[Choice[Report]], result: Result, wanted: "WantedMetrics | None"
) -> tuple[str, list[Note]]:
    """Writes the reports that have a path, once every report has been rendered.

    Returns the text of the others, and the notes that only a report's result has.
    """
    texts = []
    files = {}
    report_notes = []
    for report in reports:
        shown = wanted.add_to(result, report) if wanted else result
        notes = [about(f"for the {report.label} report", note) for note in shown.notes if note not in result.notes]
        report_notes += notes
        text = _render(report, shown, notes)
        if file := report_file(report):
            files[file] = text
        else:
            texts.append(text.removesuffix("\n") + "\n")
    for file, text in files.items():
        write_text(file, text)
    return "\n".join(texts), report_notes


def about(subject: str, note: Note) -> Note:
    """Says which report or model a note concerns."""
    return replace(note, message=f"{subject}: {note.message}")


def _render(report: Choice[Report], result: Result, notes: Sequence[Note]) -> str:
    try:
        with report.registered.attribute_errors("rendering"):
            text = report.registered.item.render(result, report.options)
            if not isinstance(text, str):
                raise ArrayError(f"it returned {type(text).__name__}, not text")
    except InputError as error:  # The notes may say why, as when a metric that the report wants has failed.
        error.remedy = " ".join([error.remedy, *(f"Note {note.message}" for note in notes)]).strip()
        raise
    return text


class WantedMetrics:
    """Measures the metrics that a report's options name in `wanted_metrics()`, each once for all reports."""

    def __init__(self, pair: Pair, chosen: Sequence[Choice[Metric]], registry: Registry, model: str = "") -> None:
        """`model` names the detections of `pair`, where the result is about several models."""
        self._pair = pair
        self._registry = registry
        self._first = chosen[0]
        self._title_ending = f"; for {model}" if model else ""
        self._present = {name for metric in chosen for name in (metric.label, metric.registered.item.name)}
        self._measured: dict[tuple[str, bool], Result] = {}

    def add_to(self, result: Result, report: Choice[Report]) -> Result:
        metrics = dict(result.metrics)
        notes = list(result.notes)
        for metric in self._missing(report):
            key = (metric.label, bool(metric.slices))
            if key not in self._measured:
                self._measured[key] = self._measure(metric)
            for label, added in self._measured[key].items():
                metrics[label] = replace(added, title=added.title + self._title_ending)
            notes += [note for note in self._measured[key].notes if note.code not in NOTES_OF_THE_RUN]
        return replace(result, metrics=metrics, notes=tuple(dict.fromkeys(notes)))

    def _missing(self, report: Choice[Report]) -> list[Choice[Metric]]:
        with report.registered.attribute_errors("naming the metrics that it wants"):
            names = [name for name in getattr(report.options, "wanted_metrics", list)() if name not in self._present]
            by_slice: Sequence[str] = getattr(report.options, "wanted_by_slice", list)()
        try:
            wanted = choose(names, self._registry.metrics)
        except InputError as error:
            error.within(f"reports.{report.label}", ": ")
            raise
        first = with_geometry_of(self._pair, self._first) if wanted else self._first
        alike = [replace(metric, geometry=first.geometry, filter=first.filter) for metric in wanted]
        return [replace(metric, slices=first.slices) if metric.label in by_slice else metric for metric in alike]

    def _measure(self, metric: Choice[Metric]) -> Result:
        """The failure of a metric that only a report wants must not cost the figures that were asked for."""
        try:
            pair = self._pair
            if metric.registered.item.needs_ids:
                from detbench.read.attributes import with_truth_attributes

                pair = with_truth_attributes(pair, self._registry)
            result = measure(pair, [metric])
            return replace(result, notes=result[metric.label].notes)  # The run has given the notes on its input.
        except InputError as error:
            cause = f"{metric.label} is left out; under `metrics` it would stop the run with this error: {error}"
            return Result({}, [Note.of(error.code, 1, "metric", cause, setting=error.setting)])
