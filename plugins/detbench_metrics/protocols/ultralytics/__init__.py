"""The mAP that Ultralytics' `yolo val` prints."""

from detbench.hooks.helpers import deferred
from detbench.plugin import FromMatches, Metric, hookimpl
from detbench_metrics.protocols.ultralytics.options import UltralyticsOptions


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "The mAP50, mAP50-95, precision and recall that `yolo val` prints."
    steps = {step: deferred(f"{__name__}.metric:{step}") for step in ("prepare", "task", "summarize", "resample")}
    return [
        Metric(
            name="ultralytics",
            summary=summary,
            options=UltralyticsOptions,
            compute=FromMatches(**steps),
            can_ignore=True,
            geometries=("box", "mask", "keypoints", "rotated"),
        )
    ]
