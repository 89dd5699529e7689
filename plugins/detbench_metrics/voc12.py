"""PASCAL VOC 2010 to 2012: AP as the whole area under the envelope."""

from detbench.engine import Curves
from detbench.plugin import Metric, MetricResult, Pair, hookimpl
from detbench_metrics._voc import VocOptions, voc_result


@hookimpl
def provide_metrics() -> list[Metric]:
    return [Metric(name="voc12", summary="PASCAL VOC 2010-2012 mAP: all-point.", options=VocOptions, compute=compute)]


def compute(pair: Pair, options: VocOptions) -> MetricResult:
    return voc_result(pair, options, "VOC all-point AP", Curves.area)
