"""Reads datasets, and scores detections against ground truth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from detbench.api.arguments import Geometries, Input, Metrics, Slices
from detbench.api.config import Config, RawConfig
from detbench.api.decoding import start_decoding
from detbench.base.processes import helpers_kept
from detbench.check.pairing import align
from detbench.check.roles import with_equal_scores
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Plugins, Registry, registry_with
from detbench.hooks.source import Progress
from detbench.measure.choosing import attributes_for, geometry_names, needs_scores, shapes_for
from detbench.measure.geometry import default_geometry
from detbench.measure.interval_settings import Bootstrap, Intervals, parse_bootstrap
from detbench.measure.metrics import measure
from detbench.read.load import read_dataset
from detbench.read.shapes import with_attributes, with_shapes
from detbench.read.spec import parse_source
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import SHAPE_OF
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.pair import Pair
from detbench.schema.result import Result


def load(
    path: Input,
    *,
    format: str | None = None,
    geometry: Geometries = None,
    attributes: bool = False,
    plugins: Plugins = (),
    **options: Any,
) -> Dataset:
    """Reads files or an object in memory. `options` are those of a config's `ground_truth` and `detections`.

    Beside the boxes, only the shapes of `geometry` are read, and further keys only with `attributes`.
    `evaluate` reads the files again if it needs more.
    """
    registry = registry_with(plugins)
    shapes = frozenset(SHAPE_OF[name] for name in geometry_names(geometry, "geometry")) - {"box"}
    origin = parse_source({"path": path, "format": format, **options}, None, registry)
    return read_side(replace(origin, attributes=attributes), registry, shapes=shapes)


def evaluate(
    ground_truth: Input,
    detections: Input,
    metrics: Metrics = None,
    *,
    geometry: Geometries = None,
    filter: Mapping[str, Any] | None = None,
    slices: Slices = None,
    intervals: Intervals = False,
    checks: bool = True,
    plugins: Plugins = (),
) -> Result:
    """Scores detections against ground truth. With `checks`, input that looks misread raises InputError.

    `geometry` is one or several of box, mask, boundary, keypoints and rotated.
    `filter` and `slices` are as in a config: `{"min_score": 0.25, "skip": ["person"]}`, `["weather"]`.
    `intervals` adds bootstrap intervals: True, or some of `{"resamples": 1000, "confidence": 0.95, "seed": 0}`.
    """
    bootstrap = parse_bootstrap(intervals)
    measuring = {"metrics": metrics, "geometry": geometry, "filter": filter, "slices": slices, "checks": checks}
    config = RawConfig.of(ground_truth, detections, plugins, reports=[], **measuring).finish()
    pair, notes = read_pair(*config.sides(), config.registry, config.checks, metrics=config.metrics)
    return measure_with_intervals(pair, notes, config, bootstrap)


def measure_with_intervals(pair: Pair, notes: Sequence[Note], config: Config, bootstrap: Bootstrap | None) -> Result:
    result = measure(pair, config.metrics, notes)
    if bootstrap is None:
        return result
    from detbench.measure.intervals import with_intervals

    return with_intervals(result, pair, config.metrics, bootstrap)


def read_side(
    side: Dataset | Origin, registry: Registry, progress: Progress | None = None, shapes: frozenset[str] = frozenset()
) -> Dataset:
    if isinstance(side, Dataset):
        return with_shapes(side, shapes, registry)
    return read_dataset(replace(side, shapes=shapes), registry, progress)


def read_truth(
    side: Dataset | Origin, registry: Registry, progress: Progress | None, metrics: Sequence[Choice[Metric]]
) -> Dataset:
    """With the shapes that the metrics name, and with attributes if they have slices or need ids."""
    wanted = attributes_for(metrics)
    if isinstance(side, Dataset):
        side = with_attributes(side, wanted, registry)
    elif wanted:
        side = replace(side, attributes=True)
    return read_side(side, registry, progress, shapes_for(metrics))


def scored_for(metrics: Sequence[Choice[Metric]], truth: Dataset, detections: Dataset) -> Dataset:
    """Detections without scores get equal ones, if no metric needs more."""
    return with_equal_scores(truth, detections) if metrics and not any(map(needs_scores, metrics)) else detections


def read_sides(
    ground_truth: Dataset | Origin,
    detections: Dataset | Origin,
    registry: Registry,
    progress: Progress | None,
    metrics: Sequence[Choice[Metric]],
) -> tuple[Dataset, Dataset]:
    """With the shapes that the metrics need. Only the data shows which those are where no geometry is named."""
    start_decoding(ground_truth, detections, registry, metrics)
    truth = read_truth(ground_truth, registry, progress, metrics)
    if isinstance(detections, Origin):
        detections = replace(detections, only_scored=True, ground_truth=truth.origin)
    detected = read_side(detections, registry, progress, shapes_for(metrics))
    shapes = shapes_for(metrics, default_geometry(truth, detected))
    truth = with_shapes(truth, shapes, registry, is_fresh=isinstance(ground_truth, Origin))
    return truth, scored_for(metrics, truth, detected)


def read_pair(
    ground_truth: Dataset | Origin,
    detections: Dataset | Origin,
    registry: Registry,
    checks: bool,
    progress: Progress | None = None,
    metrics: Sequence[Choice[Metric]] = (),
) -> tuple[Pair, list[Note]]:
    """Reads, aligns and checks the two sides."""
    with helpers_kept():
        pair, notes = align(
            *read_sides(ground_truth, detections, registry, progress, metrics), checks, registry=registry
        )
    return pair, [*registry.failures, *notes]
