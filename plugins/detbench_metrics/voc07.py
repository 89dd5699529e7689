"""PASCAL VOC 2007: AP sampled at 11 recalls."""

import numpy as np

from detbench.plugin import Metric, MetricResult, Pair, hookimpl
from detbench_metrics._voc import VocOptions, voc_result

# Published figures need this grid's rounding: its fourth point is 0.30000000000000004.
RECALLS = np.arange(0, 1.1, 0.1)


@hookimpl
def provide_metrics() -> list[Metric]:
    return [Metric(name="voc07", summary="PASCAL VOC 2007 mAP: 11-point.", options=VocOptions, compute=compute)]


def compute(pair: Pair, options: VocOptions) -> MetricResult:
    return voc_result(pair, options, "VOC 11-point AP", lambda curves: curves.precision_at(RECALLS).mean(axis=-1))
