"""Puts several models in order, and says which of them are within noise of the best."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from detbench.api.arguments import Geometries, Input, Metrics, PathLike, Slices
from detbench.api.compare.models import align_models, concluded, measure_models, names_for
from detbench.api.compare.pairing import compare_results
from detbench.api.compare.stored import is_stored
from detbench.api.config import CONFIG_SUFFIXES, Config, RawConfig
from detbench.api.outcome import protect_outputs
from detbench.api.rank.ranking import Ranking, best_first, sorting_figure
from detbench.base.errors import InputError
from detbench.base.text import parse_yaml, pipes_kept, read_text
from detbench.hooks.choices import Stated
from detbench.hooks.deferred import deferred
from detbench.hooks.registry import Plugins
from detbench.hooks.source import Progress
from detbench.measure.interval_settings import Intervals, parse_bootstrap
from detbench.read.spec import as_side, each_side, is_object
from detbench.report.protection import OutputPath


def rank(
    ground_truth: Input | RawConfig,
    detections: Sequence[Input],
    metrics: Metrics = None,
    *,
    geometry: Geometries = None,
    filter: Mapping[str, Any] | None = None,
    slices: Slices = None,
    names: Sequence[str] | None = None,
    sort_by: str | None = None,
    reports: Stated | Sequence[object] | None = None,
    require: Mapping[str, Any] | None = None,
    intervals: Intervals = True,
    checks: bool | None = None,
    plugins: Plugins = (),
    json_path: OutputPath = None,
    matches_path: PathLike | None = None,
    progress: Progress | None = None,
) -> Ranking:
    """Orders the models in `detections` by the figure `sort_by`, such as AP50 or coco.AP50: by default, the first.

    The other arguments are those of `run`, with `require` and `matches_path` for the best model. `ground_truth` may be
    a config's file: the options of its `detections` then hold for every model, and its reports are made.
    """
    bootstrap = parse_bootstrap(intervals)
    measuring = {"metrics": metrics, "geometry": geometry, "filter": filter, "slices": slices, "checks": checks}
    with pipes_kept():
        raw = RawConfig.of(config_for(ground_truth), None, plugins, reports=reports, require=require, **measuring)
        configs = _config_of_each(raw, detections)
    config = configs[0]
    if matches_path is not None:
        deferred("detbench.api.matches:check_matches")(config, matches_path)
    sides = [model_config.sides()[1] for model_config in configs]
    names = names_for(sides, names, "one for each model") or [f"model{number + 1}" for number in range(len(sides))]
    models = align_models(dict(zip(names, sides, strict=True)), config, progress, role="model")
    protect_outputs(config, (model.pair for model in models.values()), json_path, matches_path)

    chosen, results = measure_models(models, config.metrics)
    label, figure = sorting_figure(results[names[0]], sort_by)
    results = {name: results[name] for name in best_first(results, label, figure)}
    ranking = Ranking(label, figure, compare_results(results, models, chosen, bootstrap))
    return concluded(ranking, results, models, config, json_path, matches_path)


def config_for(ground_truth: Input | RawConfig, reports: Sequence[object] | None = ()) -> RawConfig:
    """`reports` are for ground truth that comes without a config."""
    if isinstance(ground_truth, RawConfig):
        return ground_truth
    if _is_config(ground_truth):
        return RawConfig.of(ground_truth)
    return RawConfig({"ground_truth": ground_truth, "reports": None if reports is None else list(reports)})


def _is_config(given: object) -> bool:
    """YOLO's data.yaml has the same suffix."""
    if not isinstance(given, str | os.PathLike) or not os.fspath(given).lower().endswith(CONFIG_SUFFIXES):
        return False
    values = parse_yaml(read_text(given), os.fspath(given))
    return isinstance(values, dict) and "ground_truth" in values


def _config_of_each(raw: RawConfig, detections: Sequence[Input]) -> list[Config]:
    """The config, with each model in turn as its `detections`."""
    models = each_side(detections, raw.registry())
    if not models:
        cause = "expected a list with the detections of each model."
        raise InputError(cause, "bad-setting", place="detections", setting="detections")
    shared = raw.values["detections"]
    configs = []
    for number, model in enumerate(models, 1):
        side = as_side(model)
        if is_stored(model):
            cause = "is a stored result, and `rank` needs each model's detections to test the differences for noise."
            remedy = "Give the detections. A stored result can be the baseline of `detbench compare`."
            place = f"model {number}" if is_object(side["path"]) else side["path"]
            raise InputError(cause, "stored-result", place=place, remedy=remedy, setting="detections")
        typed_keys = [*raw.typed_keys, *(f"detections.{key}" for key in side)]
        for_model = replace(raw, values={**raw.values, "detections": {**shared, **side}}, typed_keys=typed_keys)
        for_model.names_metrics = raw.names_metrics
        configs.append(for_model.finish())
    return configs
