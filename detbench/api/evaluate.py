"""The functions that Python users call."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from detbench.base.errors import InputError
from detbench.base.processes import helpers_kept
from detbench.check.pairing import align
from detbench.hooks.choices import Stated
from detbench.hooks.registry import Plugins, Registry, registry_with
from detbench.hooks.source import Progress
from detbench.measure.interval_settings import Intervals, parse_bootstrap
from detbench.measure.metrics import choose_metrics, measure
from detbench.read.load import read_dataset
from detbench.read.spec import parse_source
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import Origin, Role
from detbench.schema.pair import Pair
from detbench.schema.result import Result

if TYPE_CHECKING:
    from detbench.api.compare.comparison import Comparison
    from detbench.api.crosscheck import Crosscheck

PathLike = str | os.PathLike[str]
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
    registry = registry_with(plugins)
    chosen = choose_metrics(metrics, registry)
    pair, notes = _prepare(ground_truth, detections, registry, checks)
    result = measure(pair, chosen, notes)
    if bootstrap is None:
        return result
    from detbench.measure.intervals import with_intervals

    return with_intervals(result, pair, chosen, bootstrap)


def compare(
    ground_truth: Input,
    detections: Input,
    against: Input | Sequence[Input],
    metrics: Metrics = None,
    *,
    names: Sequence[str] | None = None,
    intervals: Intervals = True,
    checks: bool = True,
    plugins: Plugins = (),
) -> "Comparison":
    """Compares `detections`, the candidate, with each baseline in `against`. `names` are for them in that order."""
    from detbench.api.compare.models import align_models, as_baseline, name_models
    from detbench.api.compare.pairing import compare_models

    bootstrap = parse_bootstrap(intervals)
    registry = registry_with(plugins)
    chosen = choose_metrics(metrics, registry)
    truth, models = _parsed(ground_truth, "ground_truth", registry), [_parsed(detections, "detections", registry)]
    several = isinstance(against, Iterable) and not isinstance(against, str | Mapping)
    for number, baseline in enumerate(cast(Iterable[Input], against if several else [against]), 1):
        with as_baseline(number):
            models.append(_parsed(baseline, "detections", registry))
    return compare_models(align_models(truth, name_models(models, names), registry, checks), chosen, bootstrap)


def crosscheck(
    ground_truth: Input,
    detections: Input,
    metrics: Metrics = None,
    *,
    checks: bool = True,
    plugins: Plugins = (),
) -> "Crosscheck":
    """As `evaluate`, but also runs each metric's reference implementation and compares the figures."""
    from detbench.api.crosscheck import check_against_references, require_reference

    registry = registry_with(plugins)
    chosen = choose_metrics(metrics, registry)
    require_reference(chosen, registry)
    ground_truth, detections = (_detached_if_changed(side, registry) for side in (ground_truth, detections))
    pair, notes = _prepare(ground_truth, detections, registry, checks)
    return check_against_references(pair, chosen, notes)


def _detached_if_changed(side: Input, registry: Registry) -> Input:
    """A reference may read a dataset's files itself, so a dataset that they no longer hold must not point to them."""
    if not isinstance(side, Dataset) or side.origin.path is None:
        return side
    with suppress(InputError):
        if side.has_rows_of(read_dataset(side.origin, registry)):
            return side
    return replace(side, origin=replace(side.origin, path=None))


def _prepare(ground_truth: Input, detections: Input, registry: Registry, checks: bool) -> tuple[Pair, list[Note]]:
    sides = _parsed(ground_truth, "ground_truth", registry), _parsed(detections, "detections", registry)
    return read_pair(*sides, registry, checks)


def _parsed(stated: Input, role: Role, registry: Registry) -> Dataset | Origin:
    return stated if isinstance(stated, Dataset) else parse_source(stated, role, registry)


def read_pair(
    ground_truth: Dataset | Origin,
    detections: Dataset | Origin,
    registry: Registry,
    checks: bool,
    progress: Progress | None = None,
) -> tuple[Pair, list[Note]]:
    """Reads, aligns and checks the two sides."""
    with helpers_kept():
        truth, found = (
            side if isinstance(side, Dataset) else read_dataset(side, registry, progress)
            for side in (ground_truth, detections)
        )
        pair, notes = align(truth, found, checks)
    return pair, [*registry.failures, *notes]
