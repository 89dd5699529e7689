"""Reads datasets, and scores detections against ground truth."""

from collections.abc import Mapping, Sequence
from typing import Any

from detbench.api.config import Config, RawConfig
from detbench.api.config import PathLike as PathLike
from detbench.base.processes import helpers_kept
from detbench.check.pairing import align
from detbench.hooks.choices import Stated
from detbench.hooks.registry import Plugins, Registry, registry_with
from detbench.hooks.source import Progress
from detbench.measure.interval_settings import Bootstrap, Intervals, parse_bootstrap
from detbench.measure.metrics import measure
from detbench.read.load import read_dataset
from detbench.read.spec import parse_source
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.pair import Pair
from detbench.schema.result import Result

Input = Dataset | PathLike | Mapping[str, Any]
"""A dataset, a path, or a mapping as in a config: `{"path": ..., "classes": ...}`."""
Metrics = Stated | Sequence[object] | None
"""Each entry is a name, or `{name: options}`. The default is `coco`."""


def load(path: PathLike, *, format: str | None = None, plugins: Plugins = (), **options: Any) -> Dataset:
    """Reads ground truth or detections. `options` are those of a config's `ground_truth` and `detections`."""
    registry = registry_with(plugins)
    return read_dataset(parse_source({"path": path, "format": format, **options}, None, registry), registry)


def evaluate(
    ground_truth: Input,
    detections: Input,
    metrics: Metrics = None,
    *,
    intervals: Intervals = False,
    checks: bool = True,
    plugins: Plugins = (),
) -> Result:
    """Scores detections against ground truth. With `checks`, input that looks misread raises InputError.

    `intervals` adds bootstrap intervals: True, or some of `{"resamples": 1000, "confidence": 0.95, "seed": 0}`.
    """
    bootstrap = parse_bootstrap(intervals)
    config = RawConfig.of(ground_truth, detections, plugins, metrics=metrics, checks=checks, reports=[]).finish()
    pair, notes = read_pair(*config.sides(), config.registry, config.checks)
    return measure_with_intervals(pair, notes, config, bootstrap)


def measure_with_intervals(pair: Pair, notes: Sequence[Note], config: Config, bootstrap: Bootstrap | None) -> Result:
    result = measure(pair, config.metrics, notes)
    if bootstrap is None:
        return result
    from detbench.measure.intervals import with_intervals

    return with_intervals(result, pair, config.metrics, bootstrap)


def read_side(side: Dataset | Origin, registry: Registry, progress: Progress | None = None) -> Dataset:
    return side if isinstance(side, Dataset) else read_dataset(side, registry, progress)


def read_pair(
    ground_truth: Dataset | Origin,
    detections: Dataset | Origin,
    registry: Registry,
    checks: bool,
    progress: Progress | None = None,
) -> tuple[Pair, list[Note]]:
    """Reads, aligns and checks the two sides."""
    with helpers_kept():
        truth = read_side(ground_truth, registry, progress)
        pair, notes = align(truth, read_side(detections, registry, progress), checks)
    return pair, [*registry.failures, *notes]
