"""Compares one model, the candidate, with one or more baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from detbench.api.arguments import Geometries, Input, Metrics, PathLike, Slices
from detbench.api.compare.baselines import parse_baselines
from detbench.api.compare.comparison import Comparison
from detbench.api.compare.models import align_models, concluded, name_models
from detbench.api.compare.stored import Stored
from detbench.api.config import RawConfig
from detbench.api.outcome import protect_outputs
from detbench.base.errors import InputError, default_code
from detbench.base.options import parse_value
from detbench.hooks.choices import Stated
from detbench.hooks.deferred import deferred
from detbench.hooks.registry import Plugins
from detbench.hooks.source import Progress
from detbench.measure.interval_settings import Intervals, parse_bootstrap
from detbench.report.protection import OutputPath
from detbench.schema.notes import Note


def compare(
    ground_truth: Input | RawConfig,
    detections: Input | None = None,
    against: Input | Sequence[Input] = (),
    metrics: Metrics = None,
    *,
    geometry: Geometries = None,
    filter: Mapping[str, Any] | None = None,
    slices: Slices = None,
    names: Sequence[str] | None = None,
    reports: Stated | Sequence[object] | None = None,
    require: Mapping[str, Any] | None = None,
    fail_if_worse: bool = False,
    tolerance: float | None = None,
    intervals: Intervals = True,
    checks: bool | None = None,
    plugins: Plugins = (),
    json_path: OutputPath = None,
    matches_path: PathLike | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Compares `detections`, the candidate, with each baseline in `against`. `names` are for them in that order.

    A baseline may also be a result that was stored as JSON, or a `Result`. `fail_if_worse` lets a drop of up to
    `tolerance` pass, and against a stored result it has nothing else to go by.

    The other arguments are those of `run`. Given a config, the baselines take over options of its `detections`, and
    its reports are made. Given two sides, nothing is taken over, and there are no reports unless they are asked for.
    """
    from detbench.api.compare.pairing import compare_models

    bootstrap = parse_bootstrap(intervals)
    tolerance = _parse_tolerance(tolerance, fail_if_worse)
    has_config = detections is None
    if reports is None and not has_config:
        reports = []
    measuring = {"metrics": metrics, "geometry": geometry, "filter": filter, "slices": slices, "checks": checks}
    raw = RawConfig.of(ground_truth, detections, plugins, reports=reports, require=require, **measuring)
    config = raw.finish()
    if matches_path is not None:
        deferred("detbench.api.matches:check_matches")(config, matches_path)
    baselines, notes = parse_baselines(against, config, inherit_from=raw if has_config else None)
    named = name_models([config.sides()[1], *baselines], names)
    stored = {name: model for name, model in named.items() if isinstance(model, Stored)}
    to_read = {name: model for name, model in named.items() if not isinstance(model, Stored)}
    models = align_models(to_read, config, progress, role="baseline")
    pairs = (model.pair for model in models.values())
    protect_outputs(config, pairs, json_path, matches_path, also_read=[model.path for model in stored.values()])

    in_order = {name: stored.get(name) or models[name] for name in named}
    comparison = compare_models(in_order, config.metrics, bootstrap, notes, tolerance)
    if fail_if_worse:
        comparison = _with_drops_failing(comparison)
    return concluded(comparison, comparison.results, models, config, json_path, matches_path)


def _with_drops_failing(comparison: Comparison) -> Comparison:
    tolerance = comparison.tolerance
    failures = [drop.failure(comparison.candidate, tolerance) for drop in comparison.drops()]
    if failures or not tolerance:
        return replace(comparison, failures=failures)
    cause = f"No drop fails the gate, whose tolerance is {tolerance:g}."
    return replace(comparison, notes=(Note.of("within-tolerance", 1, "gate", cause), *comparison.notes))


@default_code("bad-setting")
def _parse_tolerance(stated: object, fail_if_worse: bool) -> float:
    if stated is None:
        return 0.0
    tolerance: float = parse_value(stated, float, "tolerance")
    if not 0 <= tolerance < 1:
        cause = f"expected a fraction from 0 to below 1, got {tolerance:g}."
        raise InputError(cause, place="tolerance", remedy="One point of AP is 0.01.", setting="tolerance")
    if not fail_if_worse:
        remedy = "Add --fail-if-worse (in Python, `fail_if_worse=True`), or remove the tolerance."
        raise InputError("there is no gate for it to loosen.", place="tolerance", remedy=remedy, setting="tolerance")
    return tolerance
