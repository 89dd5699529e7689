"""The steps of a run whose config has been checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from detbench.api.arguments import PathLike
from detbench.api.config import Config, not_on_cluster
from detbench.api.evaluate import measure_with_intervals, read_pair
from detbench.api.outcome import Outcome, protect_outputs, published
from detbench.hooks.deferred import deferred
from detbench.hooks.source import Progress
from detbench.measure.gates import failures_of, judge
from detbench.measure.interval_settings import Bootstrap
from detbench.report.protection import OutputPath
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Result

OnCluster = Callable[[Config, Progress | None], tuple[Pair, Result]]


@dataclass(frozen=True, repr=False)
class Run(Outcome):
    result: Result

    @property
    def notes(self) -> Sequence[Note]:
        return self.result.notes

    def to_dict(self) -> dict[str, Any]:
        return self.with_gates(self.result.to_dict())

    def __repr__(self) -> str:
        return "\n".join([repr(self.result), *self.failures])


def run_config(
    config: Config,
    bootstrap: Bootstrap | None,
    json_path: OutputPath,
    matches_path: PathLike | None,
    progress: Progress | None,
    on_cluster: OnCluster | None,
) -> Run:
    if matches_path is not None:
        deferred("detbench.api.matches:check_matches")(config, matches_path)
    if on_cluster is None or config.cluster is None:
        pair, notes = read_pair(*config.sides(), config.registry, config.checks, progress, config.metrics)
        protect_outputs(config, [pair], json_path, matches_path)
        result = measure_with_intervals(pair, notes, config, bootstrap)
    elif bootstrap is None:
        pair, result = on_cluster(config, progress)
        protect_outputs(config, [pair], json_path)
    else:
        raise not_on_cluster("--intervals cannot be computed on one.", "Leave them out, or")
    requirements = judge(result, config.require)
    outcome = Run(result, requirements=requirements, failures=failures_of(requirements))
    outcome = published(outcome, result, config, pair, json_path)
    if matches_path is not None:
        deferred("detbench.api.matches:write_matches")(result, config, matches_path)
    return outcome
