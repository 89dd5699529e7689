"""The protocol of the Open Images detection challenge."""

from detbench.plugin import Dataset, Metric, MetricResult, Pair, hookimpl
from detbench_metrics.protocols.open_images.options import OpenImagesOptions
from detbench_metrics.shared.federated import is_federated


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "Open Images challenge mAP: verified labels, group-of boxes and the class hierarchy."
    return [
        Metric(
            name="open-images",
            summary=summary,
            options=OpenImagesOptions,
            compute=_compute,
            is_made_for=_is_open_images,
        )
    ]


def _is_open_images(truth: Dataset) -> bool:
    """Other datasets get converted to its CSV too, but have neither verified labels nor its class ids."""
    has_its_ids = any(str(key).startswith("/m/") for key in truth.classes.ids or ())
    return "present" in truth.tags and (is_federated(truth) or has_its_ids)


def _compute(pair: Pair, options: OpenImagesOptions) -> MetricResult:
    from detbench_metrics.protocols.open_images.metric import compute

    return compute(pair, options)
