"""The protocol of the Open Images detection challenge."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from detbench.hooks.helpers import deferred
from detbench.plugin import Metric, Options, Stages, about, hookimpl


class OpenImagesOptions(Options):
    iou: Annotated[float, Meta(gt=0, le=1), about("The overlap at which a detection matches.")] = 0.5
    group_weight: Annotated[
        int, Meta(ge=0, le=1), about("1 counts a group-of box as one object; 0 makes it a region to ignore.")
    ] = 1
    hierarchy: Annotated[Path | None, about("The JSON file of the class hierarchy, to expand the ground truth.")] = None


@hookimpl
def provide_metrics() -> list[Metric]:
    steps = ("survey", "expand", "task", "summarize", "class_figures")
    stages = Stages(**{step: deferred(f"{__name__}.metric:{step}") for step in steps})
    return [
        Metric(
            name="open-images",
            summary="Open Images challenge mAP: verified labels, group-of boxes and the class hierarchy.",
            options=OpenImagesOptions,
            compute=stages.compute,
            stages=stages,
            can_ignore=True,
            outcomes=deferred(f"{__name__}.groups:outcomes"),
            is_made_for=deferred(f"{__name__}.metric:is_open_images"),
        )
    ]
