"""Measures a metric on each slice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from detbench.base.threads import map_in_threads
from detbench.engine import Curves, compute_curves, compute_matching
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric, Stages, counts_of
from detbench.hooks.sharing import computed_once
from detbench.measure.plain import plain_result
from detbench.measure.selections import Selection, in_selection, selections, sizes_of
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import MetricResult, Slice

SLICES_AT_ONCE = 8  # Each holds flags for every detection in every size range.
MOST_CURVE_POINTS = 20_000_000  # of all of a metric's slices. Beyond that they keep their figures alone.


def measure_sliced(pair: Pair, metric: Choice[Metric]) -> MetricResult:
    """`pair` is as the metric is to see it."""
    item = metric.registered.item
    chosen = selections(pair, metric.slices)
    notes = []
    if not item.can_ignore and (count := sum(selection.kind == "objects" for selection in chosen)):
        chosen = [selection for selection in chosen if selection.kind == "images"]
        cause = f"{metric.label} has no rule for ignoring objects, and so lacks {{count}}."
        notes.append(Note.of("no-object-slices", count, "object slice", cause))

    with metric.registered.attribute_errors("computing its figures"):
        results = zip(chosen, _results(pair, metric, chosen), strict=True)
        slices = {selection.name: _as_slice(result, pair, selection, len(chosen)) for selection, result in results}
        whole = plain_result(item.compute(pair, metric.options), metric, pair)  # Last, so that it finds the matches.
    return replace(whole, slices=slices, notes=[*whole.notes, *notes])


def _results(pair: Pair, metric: Choice[Metric], chosen: Sequence[Selection]) -> Iterator[MetricResult]:
    """A metric in stages is matched once for all its image slices. Any other is simply run on each slice."""
    item = metric.registered.item
    if item.stages is None:
        for selection in chosen:
            within = in_selection(pair, selection)
            yield plain_result(item.compute(within, metric.options), metric, within)
        return
    for kind, group in groupby(chosen, lambda selection: selection.kind):
        measure = _image_slices if kind == "images" else _object_slices
        for result in measure(pair, item.stages, metric.options, list(group)):
            yield plain_result(result, metric, pair)


def _image_slices(pair: Pair, stages: Stages, options: object, chosen: Sequence[Selection]) -> Iterator[MetricResult]:
    task = stages.task(pair, options)
    matching = computed_once(compute_matching, task, pair)
    ranked_image = task.detections.image[matching.row]

    def measure(selection: Selection) -> MetricResult:
        flags = selection.flags
        has_object = flags[task.objects.image]
        curves = matching.where(flags[ranked_image], has_object).curves()
        counts = counts_of(task, pair.class_names, has_object, flags[task.detections.image])
        return replace(stages.summarize(curves, pair, options), counts=counts)

    for batch in _batches(chosen):
        yield from map_in_threads(measure, batch)


def _object_slices(pair: Pair, stages: Stages, options: object, chosen: Sequence[Selection]) -> Iterator[MetricResult]:
    for batch in _batches(chosen):
        sliced = replace(pair, object_slices={selection.name: selection.flags for selection in batch})
        task = stages.task(sliced, options)
        curves = compute_curves(*task)
        range_count = len(task.protocol.size_ranges)
        for number, flags in enumerate(task.objects.slices.values(), start=1):
            of_slice = curves.in_ranges(np.arange(range_count) + number * range_count)
            result = replace(stages.summarize(of_slice, pair, options), counts=counts_of(task, pair.class_names, flags))
            yield (
                result if result.headline else replace(result, summary={**result.summary, "recall": _recall(of_slice)})
            )


def _recall(curves: Curves) -> float | None:
    """The mean over the thresholds and classes. Unlike AP, it can be compared between object slices."""
    has_objects = curves.objects[0] > 0
    if not has_objects.any():
        return None
    return float((curves.tp[0][:, has_objects] / curves.objects[0, has_objects]).mean())


def _batches(chosen: Sequence[Selection]) -> Iterator[Sequence[Selection]]:
    return (chosen[first : first + SLICES_AT_ONCE] for first in range(0, len(chosen), SLICES_AT_ONCE))


def _as_slice(result: MetricResult, pair: Pair, selection: Selection, slice_count: int) -> Slice:
    images, objects = sizes_of(pair, selection)
    points = sum(curve.y.size for curve in result.curves.values())
    return Slice(
        summary=result.summary,
        per_class=result.per_class,
        title=f"{result.title}; {selection.name}",
        legend=result.legend,
        counts=result.counts,
        shown=result.shown,
        curves=result.curves if points * slice_count <= MOST_CURVE_POINTS else {},
        lower_is_better=result.lower_is_better,
        geometry=result.geometry,
        kind=selection.kind,
        images=images,
        objects=objects,
    )
