"""What the two PASCAL VOC protocols share: everything but how the curve is summed."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from msgspec import Meta

from detbench import engine
from detbench.hooks.helpers import Floats
from detbench.plugin import Curve, InputError, Metric, MetricResult, Options, Pair, Stages, about

CURVE_RECALLS = np.linspace(0, 1, 101)


class VocOptions(Options):
    iou: Annotated[float, Meta(gt=0, le=1), about("The IoU at which a detection matches.")] = 0.5
    inclusive_pixels: Annotated[bool, about("Add 1 to widths and heights, as the devkit does.")] = True
    strict_iou: Annotated[bool, about("An IoU exactly at the threshold fails, as in detectron2.")] = False


def voc_metric(name: str, summary: str, title: str, average: Callable[[engine.Curves], Floats]) -> Metric:
    """`average` gives the AP of each curve."""
    stages = Stages(
        task=_task,
        summarize=lambda curves, pair, options: _result(curves, average(curves)[0, 0], pair, options, title),
        class_figures=lambda curves, options: {"mAP": average(curves)[0, 0]},
    )
    return Metric(name=name, summary=summary, options=VocOptions, compute=stages.compute, stages=stages)


def _task(pair: Pair, options: VocOptions) -> engine.Task:
    truth, found = pair.truth, pair.detections
    if pair.normalized and options.inclusive_pixels:
        raise InputError(
            f"{truth.origin}: the VOC metrics add a pixel to each box, but the boxes are fractions and image sizes "
            f"are unknown. Set {truth.origin.setting('images')} to the folder of images, or give the metric "
            "`inclusive_pixels: false`."
        )
    difficult = truth.flags("difficult") | truth.flags("crowd")
    objects = engine.Objects(
        truth.image,
        truth.label,
        truth.boxes,
        truth.areas(),
        ignored=difficult,
        reusable=difficult,
        region=np.zeros_like(difficult),
    )
    protocol = engine.Protocol(
        thresholds=(options.iou,),
        overlap=engine.BoxOverlap("corners", padding=float(options.inclusive_pixels)),
        choice="best-overall",
        equal_overlaps="first",
        equal_scores="row",
        strict=options.strict_iou,
    )
    detections = engine.Detections(found.image, found.label, found.boxes, pair.scores)
    return engine.Task(objects, detections, len(pair.class_names), protocol)


def _result(curves: engine.Curves, per_class: Floats, pair: Pair, options: VocOptions, title: str) -> MetricResult:
    defined = per_class[~np.isnan(per_class)]
    pixels = "inclusive" if options.inclusive_pixels else "exclusive"
    return MetricResult(
        summary={"mAP": defined.mean() if len(defined) else None},
        per_class={name: {"AP": value} for name, value in zip(pair.class_names, per_class.tolist(), strict=True)},
        title=f"{title}, IoU {'>' if options.strict_iou else '>='} {options.iou:g}, {pixels} pixels",
        curves={
            "precision": Curve(
                "recall", CURVE_RECALLS, curves.precision_at(CURVE_RECALLS)[0, 0], {"class": pair.class_names}
            )
        },
    )
