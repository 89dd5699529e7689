"""The mAP that Ultralytics' `yolo val` prints."""

from detbench.plugin import Metric, MetricResult, Pair, hookimpl
from detbench_metrics.protocols.ultralytics.options import UltralyticsOptions


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "The mAP50, mAP50-95, precision and recall that `yolo val` prints."
    return [Metric(name="ultralytics", summary=summary, options=UltralyticsOptions, compute=_compute)]


def _compute(pair: Pair, options: UltralyticsOptions) -> MetricResult:
    from detbench_metrics.protocols.ultralytics.metric import compute

    return compute(pair, options)
