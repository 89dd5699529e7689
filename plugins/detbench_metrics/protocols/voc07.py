"""PASCAL VOC 2007: AP sampled at 11 recalls."""

import numpy as np

from detbench.engine import Curves
from detbench.hooks.helpers import Floats
from detbench.plugin import Metric, hookimpl
from detbench_metrics.shared.voc import voc_metric

# Published figures need this grid's rounding: its fourth point is 0.30000000000000004.
RECALLS = np.arange(0, 1.1, 0.1)


@hookimpl
def provide_metrics() -> list[Metric]:
    return [voc_metric("voc07", "PASCAL VOC 2007 mAP: 11-point.", "VOC 11-point AP", _sampled)]


def _sampled(curves: Curves) -> Floats:
    sampled: Floats = curves.precision_at(RECALLS).mean(axis=-1)
    return sampled
