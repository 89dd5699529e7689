"""The LVIS protocol: COCO's, on the classes for which each image is labelled."""

from typing import Annotated

from detbench.hooks.helpers import deferred
from detbench.plugin import Metric, Options, Stages, about, hookimpl
from detbench_metrics.shared.coco_options import CocoOptions, Limit


class LvisOptions(Options):
    max_detections: Annotated[Limit, about("The most detections of one image, over all classes.")] = 300

    @property
    def coco(self) -> CocoOptions:
        return CocoOptions(max_detections=self.max_detections)


@hookimpl
def provide_metrics() -> list[Metric]:
    steps = ("survey", "expand", "task", "summarize", "class_figures", "notes")
    stages = Stages(**{step: deferred(f"{__name__}.metric:{step}") for step in steps})
    summary = "LVIS federated AP, with APr, APc and APf, equal to the lvis package's to the last bit."
    return [
        Metric(
            name="lvis",
            summary=summary,
            options=LvisOptions,
            compute=stages.compute,
            stages=stages,
            can_ignore=True,
            geometries=("box", "mask", "boundary", "rotated"),
            check=deferred(f"{__name__}.metric:check"),
            is_made_for=deferred(f"{__name__}.metric:is_lvis"),
        )
    ]
