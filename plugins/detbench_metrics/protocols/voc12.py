"""PASCAL VOC 2010 to 2012: AP as the whole area under the envelope."""

from detbench.plugin import Metric, hookimpl
from detbench_metrics.shared.voc_options import voc_metric


@hookimpl
def provide_metrics() -> list[Metric]:
    return [voc_metric("voc12", "PASCAL VOC 2010-2012 mAP: all-point.", "VOC", "all-point")]
