"""TIDE's six types of error, and the AP that each costs."""

from typing import Annotated

from msgspec import Meta

from detbench.hooks.helpers import deferred
from detbench.plugin import Metric, about, hookimpl
from detbench_metrics.shared.analysis import MatchOptions, analysis


class ErrorOptions(MatchOptions):
    background_iou: Annotated[float, Meta(gt=0, lt=1), about("Up to this IoU a detection is on background.")] = 0.1
    max_detections: Annotated[int, Meta(ge=1, le=2**31), about("The most detections of one image.")] = 100

    def __post_init__(self) -> None:
        if self.background_iou >= self.iou:
            raise ValueError(f"`background_iou` ({self.background_iou:g}) must be below `iou` ({self.iou:g}).")


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "TIDE's six types of error, and the AP that each costs."
    return [analysis("errors", summary, ErrorOptions, __name__, outcomes=deferred(f"{__name__}.metric:outcomes"))]
