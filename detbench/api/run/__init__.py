"""Does what `detbench run` does: measures, judges the gates and writes the reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from detbench.api.arguments import Geometries, Input, Metrics, PathLike, Slices
from detbench.api.config import RawConfig
from detbench.api.decoding import start_decoding, start_helpers
from detbench.base.processes import helpers_kept
from detbench.hooks.choices import Stated
from detbench.hooks.registry import Plugins
from detbench.hooks.source import Progress
from detbench.measure.interval_settings import Intervals, parse_bootstrap
from detbench.report.protection import OutputPath

if TYPE_CHECKING:
    from detbench.api.run.steps import OnCluster, Run

NEEDED_LATER = ("numpy", "detbench.engine", "concurrent.futures.thread", "rich.table", "rich.console")
"""Slow imports, made while the helper processes decode. After the reading, nothing could overlap with them."""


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
    on_cluster: OnCluster | None = None,
) -> Run:
    """Takes two sides as `evaluate` does, or a config alone: a YAML file or a mapping. Prints nothing.

    The arguments that are named as a config's keys replace them, and `plugins` adds to its own.
    `json_path` is `--json`, and `matches_path` is `--matches`. A failed gate raises nothing: see `passed`.
    For a config with a `cluster`, call `detbench.cluster.run`.
    """
    bootstrap = parse_bootstrap(intervals)
    measuring = {"metrics": metrics, "geometry": geometry, "filter": filter, "slices": slices, "checks": checks}
    raw = RawConfig.of(ground_truth, detections, plugins, reports=reports, require=require, **measuring)
    with helpers_kept():
        start_helpers(raw.paths())
        config = raw.finish(may_use_cluster=on_cluster is not None)
        if config.cluster is None and start_decoding(*config.sides(), config.registry, config.metrics):
            for module in NEEDED_LATER:
                import_module(module)
        from detbench.api.run.steps import run_config

        return run_config(config, bootstrap, json_path, matches_path, progress, on_cluster)
