"""The protocol of the Open Images detection challenge."""

from detbench.plugin import Metric, MetricResult, Pair, hookimpl
from detbench_metrics.open_images.options import OpenImagesOptions


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "Open Images challenge mAP: verified labels, group-of boxes and the class hierarchy."
    return [Metric(name="open-images", summary=summary, options=OpenImagesOptions, compute=_compute)]


def _compute(pair: Pair, options: OpenImagesOptions) -> MetricResult:
    from detbench_metrics.open_images.metric import compute

    return compute(pair, options)
