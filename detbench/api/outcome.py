"""What `run`, `compare` and `rank` do with their figures: judge the gates, and write the reports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from detbench.api.config import Config
from detbench.measure.gates import Requirement
from detbench.report.json_output import write_json
from detbench.report.protection import STANDARD_OUTPUT, Files, OutputPath, files_of, protect_inputs
from detbench.report.publishing import WantedMetrics, publish, report_file
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Result


@dataclass(frozen=True, kw_only=True, repr=False)
class Outcome:
    """It is true if every gate passed."""

    requirements: Sequence[Requirement] = ()
    """Each entry of `require`, with the figure's value and whether it is `met`."""
    failures: Sequence[str] = ()
    """One sentence for each gate that failed."""
    text: str = ""
    """The reports that have no path."""
    report_notes: Sequence[Note] = ()
    """Notes from the metrics that were run only for a report."""

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def gate_notes(self) -> list[Note]:
        """Those who get only a report or the JSON must learn of a failed gate too."""
        return [Note.of("gate-failed", 1, "gate", failure) for failure in self.failures]

    def with_gates(self, plain: dict[str, Any]) -> dict[str, Any]:
        """Adds what the gates found to an outcome's JSON."""
        gates: dict[str, Any] = {"notes": [*(note.to_dict() for note in self.gate_notes()), *plain["notes"]]}
        if self.requirements:
            gates["requirements"] = [entry.to_dict() for entry in self.requirements]
        if self.failures:
            gates["failures"] = list(self.failures)
        return plain | gates


OutcomeT = TypeVar("OutcomeT", bound=Outcome)


def protect_outputs(config: Config, pairs: Iterable[Pair], *paths: OutputPath, also_read: Files = ()) -> None:
    """For the moment after reading, when the input files are known and nothing has been measured in vain."""
    inputs = (file for pair in pairs for side in (pair.truth, pair.detections) for file in files_of(side))
    protect_inputs([*paths, *map(report_file, config.reports)], [config.file, *inputs, *also_read], config.registry)


def published(
    outcome: OutcomeT, shown: Result, config: Config, pair: Pair, json_path: OutputPath, model: str = ""
) -> OutcomeT:
    """Writes the reports of `shown` and the outcome's JSON. Returns the outcome with its text."""
    shown = replace(shown, notes=(*outcome.gate_notes(), *shown.notes))
    # Where standard output is kept for the JSON, nobody would see the reports that have no path.
    reports = [report for report in config.reports if report_file(report) or json_path != STANDARD_OUTPUT]
    wanted = WantedMetrics(pair, config.metrics, config.registry, model)
    text, notes = publish(reports, shown, wanted if config.cluster is None else None)  # There the pair has no rows.
    write_json(outcome, json_path)
    return replace(outcome, text=text, report_notes=notes)
