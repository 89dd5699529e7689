"""A small metric for detbench: how far off a detector is when it is used to count."""

from typing import Annotated

import numpy as np

from detbench.plugin import Metric, MetricResult, Options, Pair, about, hookimpl


class CountOptions(Options):
    min_score: Annotated[float, about("Detections below this score are not counted.")] = 0.5


def compute(pair: Pair, options: CountOptions) -> MetricResult:
    truth = pair.truth
    detections = pair.detections
    confident = pair.scores >= options.min_score
    surplus = np.zeros((len(truth.images), len(pair.class_names)))
    np.add.at(surplus, (detections.image[confident], detections.label[confident]), 1)
    np.subtract.at(surplus, (truth.image, truth.label), 1)
    errors = np.abs(surplus).mean(axis=0)  # (classes,)
    return MetricResult(
        summary={"MAE": errors.sum()},
        per_class={name: {"MAE": error} for name, error in zip(pair.class_names, errors, strict=True)},
    )


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "Miscounted objects an image."
    return [Metric(name="count-error", summary=summary, options=CountOptions, compute=compute)]
