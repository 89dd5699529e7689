"""Chooses metrics, and runs them on an aligned pair."""

from collections.abc import Sequence
from dataclasses import replace

from detbench.base.errors import InputError, default_code
from detbench.base.options import FolderOf, working_folder
from detbench.hooks.choices import DEFAULT_METRIC, Choice, choose
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registry
from detbench.measure.plain import plain_result
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import MetricResult, Result


@default_code("bad-setting")
def choose_metrics(given: object, registry: Registry, folder_of: FolderOf = working_folder) -> list[Choice[Metric]]:
    """None stands for the default metric."""
    if given is None:
        (default,) = choose(DEFAULT_METRIC, registry.metrics)
        return [replace(default, alternatives=[entry.item for entry in registry.metrics])]
    metrics = choose(given, registry.metrics, folder_of)
    labels = [metric.label for metric in metrics]
    if not labels:
        remedy = f"Name some of: {', '.join(sorted(registry.metrics.by_name))}."
        raise InputError("the list is empty.", place="metrics", remedy=remedy, setting="metrics")
    for label in labels:
        if labels.count(label) > 1:
            remedy = "Give one of them a `name`, as in {name: loose}."
            raise InputError(f"{label!r} appears twice.", place="metrics", remedy=remedy, setting="metrics")
    return metrics


@default_code("mismatch")
def measure(pair: Pair, metrics: Sequence[Choice[Metric]], notes: Sequence[Note] = ()) -> Result:
    check_for_metrics(pair, metrics)
    results = {metric.label: _measure_one(pair, metric) for metric in metrics}
    metric_notes = (note for result in results.values() for note in result.notes)
    inputs = {"ground_truth": pair.truth.origin.stated(), "detections": pair.detections.origin.stated()}
    return Result(results, tuple(dict.fromkeys([*notes, *metric_notes])), inputs)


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
        if (check := metric.registered.item.check) and pair.fit is not None:
            with metric.registered.attribute_errors("checking its input"):
                check(pair, metric.options)


def _measure_one(pair: Pair, metric: Choice[Metric]) -> MetricResult:
    with metric.registered.attribute_errors("computing its figures"):
        result = metric.registered.item.compute(pair, metric.options)
    return plain_result(result, metric, pair)
