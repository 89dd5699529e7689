"""PASCAL VOC 2007: AP sampled at 11 recalls."""

from detbench.plugin import Metric, hookimpl
from detbench_metrics.shared.voc_options import voc_metric


@hookimpl
def provide_metrics() -> list[Metric]:
    return [voc_metric("voc07", "PASCAL VOC 2007 mAP: 11-point.", "VOC", "11-point")]
