"""Runs metrics on an aligned pair."""

from binascii import crc32
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.errors import InputError, default_code
from detbench.check.roles import no_scores_error
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.measure.choosing import needs_scores
from detbench.measure.geometry import pair_for, unused_shape_notes
from detbench.measure.plain import plain_result
from detbench.schema.geometries import SHAPE_OF
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import MetricResult, MetricSource, Result

HIGH_SCORE = 0.1  # Detectors are evaluated from 0.001 to 0.05, and deployed from about 0.25.
FEWEST_DETECTIONS = 100  # Fewer can all be confident by chance.


@default_code("mismatch")
def measure(pair: Pair, metrics: Sequence[Choice[Metric]], notes: Sequence[Note] = ()) -> Result:
    check_for_metrics(pair, metrics)
    results = {
        metric.label: replace(_measure_one(pair, metric), source=MetricSource(pair, metric)) for metric in metrics
    }
    metric_notes = [note for result in results.values() for note in result.notes]
    metric_notes += unused_shape_notes(pair, {result.geometry for result in results.values()})
    inputs = {"ground_truth": pair.truth.origin.stated(), "detections": pair.detections.origin.stated()}
    for metric in metrics:
        if stated := metric.filter.stated():
            inputs["filter"] = stated
    if metrics and len(scores := pair.scores):
        metric_notes += score_notes(len(scores), scores.min(), scores.max(), metrics[0].filter.min_score)
    return Result(results, tuple(dict.fromkeys([*notes, *metric_notes])), inputs, _checksums(pair, results.values()))


def _checksums(pair: Pair, results: Iterable[MetricResult]) -> dict[str, str]:
    """One for each shape that was scored. That of `box` covers the images, classes, areas and flags too."""
    truth = pair.truth
    flags = [truth.flags("crowd"), truth.flags("difficult")]
    adds_images = pair.detections.origin.options.unknown_images == "background"
    columns = [truth.image, truth.label, truth.boxes.to("xyxy"), truth.areas(), *flags]
    checksums = {"box": _checksum(columns, start=0 if adds_images else len(truth.images))}
    for shape in sorted({SHAPE_OF[result.geometry] for result in results} & set(truth.shapes)):
        checksums[shape] = _checksum(truth.shapes[shape].stated_arrays().values())
    return checksums


def _checksum(columns: Iterable[NDArray[Any]], start: int = 0) -> str:
    checksum = start
    for column in columns:
        with np.errstate(over="ignore"):  # Single precision, so that rounding in a reader makes no difference.
            checksum = crc32(column.astype("<f4", order="C").ravel().data, checksum)
    return f"{checksum:08x}"


def score_notes(count: int, lowest: float, highest: float, min_score: float | None) -> list[Note]:
    """`count` detections have scores from `lowest` to `highest`."""
    if min_score is not None and min_score > highest:
        cause = f"No detection has a score of {min_score:g} or more; the highest is {highest:g}."
        remedy = "Lower `filter.min_score`."
        return [Note.of("all-below-score", count, "detection", cause, remedy=remedy, setting="filter.min_score")]
    is_cut = count >= FEWEST_DETECTIONS and HIGH_SCORE <= lowest < highest <= 1
    if not is_cut or (min_score is not None and min_score >= lowest):  # A cut that goes further was asked for.
        return []
    cause = (
        f"The lowest score among {{count}} is {lowest:.3g}, so weaker ones seem to have been dropped. "
        "AP and the highest recall are then understated, and the best threshold may be lower."
    )
    remedy = "Save the detections again with a low confidence threshold, such as 0.001."
    return [Note.of("high-lowest-score", count, "detection", cause, remedy=remedy)]


def check_for_metrics(pair: Pair, metrics: Sequence[Choice[Metric]]) -> None:
    for metric in metrics:
        for other in metric.alternatives:
            if other.is_made_for and other.is_made_for(pair.truth):
                raise InputError(
                    f"this ground truth is made for the metric {other.name}, and the default, {metric.label}, "
                    "would give other values.",
                    code="metric-needed",
                    place=pair.truth.origin,
                    remedy=f"Name the one that you want: `-m {other.name}`, or `metrics: [{other.name}]`.",
                    setting="metrics",
                )
        if pair.detections.origin.lacks_scores and needs_scores(metric):
            raise no_scores_error(pair.detections.origin, pair.detections.origin)
        if metric.filter.classes("regions") and not metric.registered.item.can_ignore:
            cause = f"{metric.registered} has no rule for regions."
            remedy = "Choose another metric, or move those classes to `filter.skip`."
            raise InputError(cause, "bad-setting", place="filter.regions", remedy=remedy, setting="filter.regions")
        _require_regions_named(pair, metric)
        if (check := metric.registered.item.check) and pair.fit is not None:
            with metric.registered.attribute_errors("checking its input"):
                check(pair_for(pair, metric), metric.options)


def _require_regions_named(pair: Pair, metric: Choice[Metric]) -> None:
    """A class such as KITTI's DontCare marks places. Scored as objects, it would put an AP of 0 into the mean."""
    origin = pair.truth.origin
    regions = {name.casefold() for name in origin.region_classes}
    pair = pair_for(pair, metric)
    for label, name in enumerate(pair.class_names):
        if name.casefold() in regions and label not in pair.detections.label:  # A model may have been taught it.
            cause = f"the class {name} marks places that were not labelled, and would be scored as objects."
            remedy = f"Set `filter.regions: [{name}]`, so that a detection there is no FP, or add `--skip {name}`."
            raise InputError(cause, "region-class", place=origin, remedy=remedy, setting="filter.regions")


def _measure_one(pair: Pair, metric: Choice[Metric]) -> MetricResult:
    pair = pair_for(pair.with_object_ids() if metric.registered.item.needs_ids else pair, metric)
    if metric.slices:
        from detbench.measure.slices import measure_sliced

        return measure_sliced(pair, metric)
    with metric.registered.attribute_errors("computing its figures"):
        result = metric.registered.item.compute(pair, metric.options)
    return plain_result(result, metric, pair)
