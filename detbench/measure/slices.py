"""Measures a metric on each slice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.threads import map_in_threads
from detbench.engine import Curves, Matching, Task, compute_curves, compute_matching
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric, Stages
from detbench.hooks.sharing import computed_once
from detbench.measure.plain import plain_result
from detbench.measure.selections import Kind, Selection, in_selection, selections, sizes_of
from detbench.schema.notes import Note
from detbench.schema.pair import Pair, counts_of
from detbench.schema.result import MetricResult, Slice

Counts = Mapping[str, Mapping[str, int]]
SLICES_AT_ONCE = 8  # Each holds its curves or, if of objects, flags for every detection in every size range.
MOST_CURVE_POINTS = 20_000_000  # of all of a metric's slices. Beyond that they keep their figures alone.


def measure_sliced(pair: Pair, metric: Choice[Metric]) -> MetricResult:
    """`pair` is as the metric is to see it."""
    chosen, notes = slices_for(pair, metric)
    with metric.registered.attribute_errors("computing its figures"):
        slices = {
            selection.name: as_slice(result, selection, sizes_of(pair, selection), len(chosen))
            for selection, result in zip(chosen, _results(pair, metric, chosen), strict=True)
        }
        # Last, so that it finds the matches.
        whole = plain_result(metric.registered.item.compute(pair, metric.options), metric, pair)
    return replace(whole, slices=slices, notes=[*whole.notes, *notes])


def slices_for(pair: Pair, metric: Choice[Metric]) -> tuple[list[Selection], list[Note]]:
    """Those that the metric can measure, and a note on any others."""
    chosen = selections(pair, metric.slices)
    count = sum(selection.kind == "objects" for selection in chosen)
    if metric.registered.item.can_ignore or not count:
        return chosen, []
    cause = f"{metric.label} has no rule for ignoring objects, and so lacks {{count}}."
    note = Note.of("no-object-slices", count, "object slice", cause)
    return [selection for selection in chosen if selection.kind == "images"], [note]


def _results(pair: Pair, metric: Choice[Metric], chosen: Sequence[Selection]) -> Iterator[MetricResult]:
    """A metric in stages is matched once for each batch. Any other is simply run on each slice."""
    item = metric.registered.item
    stages = item.stages
    if stages is None:
        for selection in chosen:
            within = in_selection(pair, selection)
            yield plain_result(item.compute(within, metric.options), metric, within)
        return
    prepared, _ = stages.prepare(pair, metric.options)
    if prepared.truth is not pair.truth:  # Objects that were added belong to slices too.
        chosen, _ = slices_for(prepared, metric)
    for batch in batches(chosen):
        measure = _image_slices if batch[0].kind == "images" else _object_slices
        yield from measure(prepared, stages, metric, batch)


def batches(chosen: Sequence[Selection]) -> Iterator[list[Selection]]:
    """The slices that one matching serves, in their order."""
    for kind, group in groupby(chosen, lambda selection: selection.kind):
        of_kind = list(group)
        size = len(of_kind) if kind == "images" else SLICES_AT_ONCE
        yield from (of_kind[first : first + size] for first in range(0, len(of_kind), size))


def image_matchings(
    pair: Pair, stages: Stages, options: object, batch: Sequence[Selection]
) -> Iterator[tuple[Matching, Counts]]:
    task = stages.task(pair, options)
    matching = computed_once(compute_matching, task, pair)
    ranked_image = task.detections.image[matching.row]
    for _, group in groupby(batch, lambda selection: id(selection.value)):  # those of one attribute
        of_attribute = list(group)
        value = of_attribute[0].value.astype(np.int16)  # Narrow, since every slice scans it.
        of_ranked = value[ranked_image]
        of_detections = value[task.detections.image]
        of_objects = value[task.objects.image]
        for selection in of_attribute:
            has_object = of_objects == selection.number
            counts = counts_of(task, pair.class_names, has_object, of_detections == selection.number)
            yield matching.where(of_ranked == selection.number, has_object), counts


def object_task(
    pair: Pair, stages: Stages, options: object, batch: Sequence[Selection]
) -> tuple[Task, list[tuple[Ints, Counts]]]:
    """One task for them all, and for each slice its ranges in that task and its counts."""
    task = stages.task(replace(pair, object_slices={selection.name: selection.flags for selection in batch}), options)
    range_count = len(task.protocol.size_ranges)
    return task, [
        (np.arange(range_count) + number * range_count, counts_of(task, pair.class_names, flags))
        for number, flags in enumerate(task.objects.slices.values(), start=1)
    ]


def _image_slices(
    pair: Pair, stages: Stages, metric: Choice[Metric], batch: Sequence[Selection]
) -> Iterator[MetricResult]:
    def measure(matched: tuple[Matching, Counts]) -> MetricResult:
        matching, counts = matched
        return summarized(matching.curves(), counts, "images", pair, metric)

    matchings = image_matchings(pair, stages, metric.options, batch)
    while some := list(islice(matchings, SLICES_AT_ONCE)):
        yield from map_in_threads(measure, some)


def _object_slices(
    pair: Pair, stages: Stages, metric: Choice[Metric], batch: Sequence[Selection]
) -> Iterator[MetricResult]:
    task, slices = object_task(pair, stages, metric.options, batch)
    curves = compute_curves(*task)
    for ranges, counts in slices:
        yield summarized(curves.in_ranges(ranges), counts, "objects", pair, metric)


def summarized(curves: Curves, counts: Counts, kind: Kind, pair: Pair, metric: Choice[Metric]) -> MetricResult:
    """One slice's figures, for a metric in stages."""
    stages = metric.registered.item.stages
    assert stages is not None
    result = replace(stages.summarize(curves, pair, metric.options), counts=counts)
    if kind == "objects" and not result.headline:
        result = replace(result, summary={**result.summary, "recall": curves.mean_recall()})
    return plain_result(result, metric, pair)


def as_slice(result: MetricResult, selection: Selection, sizes: Sequence[int], slice_count: int) -> Slice:
    """`sizes` is as from `sizes_of`."""
    images, objects = sizes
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
