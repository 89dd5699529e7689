"""Runs a metric's task at one threshold, and traces the task's rows back to those of the datasets."""

from dataclasses import replace
from math import isclose
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.engine import Detections, Objects, Outcomes, Protocol, compute_matching
from detbench.hooks.choices import Choice
from detbench.hooks.metric import FromMatches, Metric, Stages
from detbench.measure.geometry import pair_for
from detbench.schema.dataset import Dataset
from detbench.schema.pair import ROW, Pair


class Traced(NamedTuple):
    outcomes: Outcomes
    pair: Pair
    """The ground truth as the metric has prepared it, and every detection that the metric was given."""
    object_row: Ints
    """For each object of the task, its row in the pair."""
    detection_row: Ints


def steps_of(metric: Choice[Metric]) -> Stages | FromMatches:
    item = metric.registered.item
    steps = item.compute if isinstance(item.compute, FromMatches) else item.stages
    if steps is None:
        cause = f"{metric.registered} has no match table, since it is made of neither `Stages` nor `FromMatches`."
        raise InputError(cause, "no-matches", remedy="Take the table from another metric, such as coco.")
    return steps


def traced_outcomes(pair: Pair, metric: Choice[Metric], iou: float | None) -> Traced:
    steps = steps_of(metric)
    given = pair_for(pair.with_object_ids(), metric)
    with metric.registered.attribute_errors("building its task"):
        prepared = replace(given, detections=_numbered(given.detections))
        prepared, _ = steps.prepare(prepared, metric.options)
        prepared = replace(prepared, truth=_numbered(prepared.truth))
        task = steps.task(prepared, metric.options)
    matching = compute_matching(*task._replace(protocol=_at_threshold(task.protocol, iou, metric.label)))
    with metric.registered.attribute_errors("judging its matches"):
        outcomes = metric.registered.item.outcomes(matching, prepared, metric.options)
    return Traced(
        outcomes,
        replace(prepared, detections=given.detections),
        _rows_of(outcomes.task.objects, prepared.truth, metric),
        _rows_of(outcomes.task.detections, prepared.detections, metric),
    )


def _numbered(dataset: Dataset) -> Dataset:
    return replace(dataset, extras={**dataset.extras, ROW: np.arange(len(dataset))})


def _at_threshold(protocol: Protocol, iou: float | None, label: str) -> Protocol:
    """With one of its thresholds, by default the first, and its first size range."""
    thresholds = [value for value in protocol.thresholds if iou is None or isclose(value, iou, abs_tol=1e-6)]
    if not thresholds:
        cause = f"{label} does not match at {iou}, but at {', '.join(f'{value:g}' for value in protocol.thresholds)}."
        remedy = "Choose one of those, or evaluate with a metric whose `iou` is the one that you want."
        raise InputError(cause, "bad-setting", place="iou", remedy=remedy, setting="iou")
    name, areas = next(iter(protocol.size_ranges.items()))
    return replace(protocol, thresholds=(thresholds[0],), size_ranges={name: areas})


def _rows_of(side: Objects | Detections, dataset: Dataset, metric: Choice[Metric]) -> Ints:
    """A task that was built by hand can be traced only if it holds the dataset's own shapes."""
    if side.row is not None:
        return side.row
    if ROW in dataset.extras and any(side.shapes is column for column in dataset.columns().values()):
        return dataset.extras[ROW]
    cause = f"{metric.registered} has no match table, since the rows of its task cannot be traced to the input."
    raise InputError(cause, "no-matches", remedy="Its author can build the task with `pair.task` and `task.take`.")
