"""Does what `detbench run` does: measures, judges the gates and writes the reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from detbench.api.config import Config, PathLike, RawConfig, not_on_cluster
from detbench.api.evaluate import Geometries, Input, Metrics, Slices, measure_with_intervals, read_pair
from detbench.api.outcome import Outcome, protect_outputs, published
from detbench.hooks.choices import Stated
from detbench.hooks.deferred import deferred
from detbench.hooks.registry import Plugins
from detbench.hooks.source import Progress
from detbench.measure.gates import failures_of, judge
from detbench.measure.interval_settings import Intervals, parse_bootstrap
from detbench.report.protection import OutputPath
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Result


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


def run(
    ground_truth: Input | RawConfig,
    detections: Input | None = None,
    metrics: Metrics = None,
    *,
    geometry: Geometries = None,
    filter: Mapping[str, Any] | None = None,
    slices: Slices = None,
    reports: Stated | Sequence[object] | None = None,
    require: Mapping[str, Any] | None = None,
    intervals: Intervals = False,
    checks: bool | None = None,
    plugins: Plugins = (),
    json_path: OutputPath = None,
    matches_path: PathLike | None = None,
    progress: Progress | None = None,
    on_cluster: Callable[[Config, Progress | None], tuple[Pair, Result]] | None = None,
) -> Run:
    """Takes two sides as `evaluate` does, or a config alone: a YAML file or a mapping. Prints nothing.

    The arguments that are named as a config's keys replace them, and `plugins` adds to its own.
    `json_path` is `--json`, and `matches_path` is `--matches`. A failed gate raises nothing: see `passed`.
    For a config with a `cluster`, call `detbench.cluster.run`.
    """
    bootstrap = parse_bootstrap(intervals)
    measuring = {"metrics": metrics, "geometry": geometry, "filter": filter, "slices": slices, "checks": checks}
    raw = RawConfig.of(ground_truth, detections, plugins, reports=reports, require=require, **measuring)
    config = raw.finish(may_use_cluster=on_cluster is not None)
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
