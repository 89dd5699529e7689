"""The options of the protocols that follow PASCAL VOC, and the metric that each of them provides."""

from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from detbench.hooks.helpers import deferred
from detbench.plugin import Metric, Options, Stages, about

Interpolation = Literal["11-point", "all-point"]


class VocOptions(Options):
    iou: Annotated[float, Meta(gt=0, le=1), about("The IoU at which a detection matches.")] = 0.5
    inclusive_pixels: Annotated[bool, about("Add 1 to the widths and heights of boxes, as the devkit does.")] = True
    strict_iou: Annotated[bool, about("An IoU exactly at the threshold fails, as in detectron2.")] = False


def voc_metric(name: str, summary: str, dataset: str, interpolation: Interpolation) -> Metric:
    rules = "detbench_metrics.shared.voc"
    stages = Stages(
        task=deferred(f"{rules}:voc_task"),
        summarize=partial(deferred(f"{rules}:summarize"), dataset, interpolation),
        class_figures=partial(deferred(f"{rules}:class_figures"), interpolation),
    )
    return Metric(
        name=name, summary=summary, options=VocOptions, compute=stages.compute, stages=stages, can_ignore=True
    )
