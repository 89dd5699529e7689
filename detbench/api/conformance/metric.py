"""Checks a metric in each geometry that it claims."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from detbench.api.conformance.common import must_work, require, under_test
from detbench.api.conformance.synthetic import synthetic, synthetic_with
from detbench.api.crosscheck import check_against_references
from detbench.base.errors import InputError, PluginError
from detbench.base.wording import unknown
from detbench.check.pairing import align
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registry
from detbench.measure.choosing import choose_metrics
from detbench.measure.geometry import pair_for
from detbench.measure.intervals import resampling_of
from detbench.measure.metrics import measure
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import GEOMETRIES, IN_WORDS, SHAPE_OF
from detbench.schema.pair import Pair
from detbench.schema.shapes.boxes import Boxes


def check_metric(metric: Metric | str, **options: Any) -> None:
    """Checks a metric on synthetic data: awkward inputs, invariances and, if it has one, its reference.

    It does so in every geometry that the metric claims, or in those that the option `geometry` names.
    """
    registry = Registry()
    item = under_test(metric, registry.metrics).item
    for name in item.geometries or ():
        require(name in GEOMETRIES, unknown("entry in `geometries`", name, GEOMETRIES))
    is_stated = options.get("geometry") is not None and "geometry" not in item.options.__struct_fields__
    for chosen in choose_metrics({item.name: options}, registry, geometry=list(item.geometries or GEOMETRIES)):
        geometry = chosen.geometry.geometry or "box"
        sides = synthetic() if geometry == "box" else synthetic_with(SHAPE_OF[geometry])
        if geometry == "box" or is_stated or item.geometries or _has_by_default(chosen, *sides):
            try:
                _check_in_geometry([chosen], *sides)
            except AssertionError as error:
                error.args = (f"on {IN_WORDS[geometry]}: {error}",)
                raise


def _has_by_default(metric: Choice[Metric], truth: Dataset, detections: Dataset) -> bool:
    """Whether a metric that lists no geometries has this one, as it does if its task comes from `pair.task`."""
    try:
        pair_for(align(truth, detections, checks=False)[0], metric)
    except InputError as error:
        require(not isinstance(error, PluginError), str(error))
        return False
    return True


def _check_in_geometry(chosen: list[Choice[Metric]], truth: Dataset, detections: Dataset) -> None:
    def figures(objects: Dataset, detected: Dataset, case: str) -> dict[str, float | None]:
        pair, _ = align(objects, detected, checks=False)
        with must_work(f"computing {case}"):
            result = measure(pair, chosen)
            checks = check_against_references(pair, chosen, ()).metrics
        for check in checks.values():
            for compared in (check.summary, *check.per_class.values()):
                for name, gap in compared.items():
                    require(gap.agrees, f"{name} is {gap.ours} {case}, but {gap.reference} by its reference")
        (metric_result,) = result.values()
        require(bool(metric_result.summary), "the summary is empty")
        require(set(metric_result.per_class) <= set(pair.class_names), "per_class must be keyed by pair.class_names")
        json.dumps(result.to_dict(), allow_nan=False)
        return result.named_figures()

    plain = figures(truth, detections, "on ordinary input")
    require(-1 not in plain.values(), "an undefined figure must be None or NaN, not -1")
    require(figures(truth, detections, "a second time") == plain, "two runs on one input differ")
    _check_resampling(chosen[0], align(truth, detections, checks=False)[0])
    nothing = np.empty(0, dtype=np.int64)
    figures(truth, detections.take(nothing), "with no detections")
    figures(truth.take(nothing), detections, "with no objects")
    variants = {
        "with the detections in another order": detections.take(np.arange(len(detections))[::-1]),
        "with the detections in another box format": replace(
            detections, boxes=Boxes(detections.boxes.to("yxyx"), "yxyx")
        ),
    }
    for case, variant in variants.items():
        other = figures(truth, variant, case)
        before, after = (np.array([run.get(name) for name in plain], dtype=np.float64) for run in (plain, other))
        require(np.allclose(before, after, equal_nan=True), f"the figures change {case}")
    if detections.shapes:
        moved = detections.take(np.roll(np.arange(len(detections)), 1))
        if figures(truth, replace(detections, shapes=moved.shapes), "with other shapes") == plain:
            with_other_boxes = figures(truth, replace(detections, boxes=moved.boxes), "with other boxes")
            require(with_other_boxes == plain, "the figures follow the boxes, and not the shapes")


def _check_resampling(metric: Choice[Metric], pair: Pair) -> None:
    """A resample that draws every image once must give the metric's own figures."""
    with must_work("resampling"):
        if not (resampled := resampling_of(pair_for(pair, metric), metric)):
            return
        resampling, classes = resampled
        by_class = resampling.class_figures(np.ones((2, len(pair.truth.images)), dtype=np.int64))
    (result,) = measure(pair, [metric]).values()
    require(any(name in result for name in by_class), "`class_figures` names no figure of the summary")
    for name, values in by_class.items():
        require(np.shape(values) == (2 * len(classes),), f"`class_figures` must give {name} as one flat array")
        if (expected := result.get(name)) is not None:
            mean = float(np.nanmean(values))
            require(bool(np.isclose(mean, expected)), f"{name} is {expected}, but its mean when resampled is {mean}")
