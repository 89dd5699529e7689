"""PASCAL VOC's rules. Its two protocols differ only in how the curve is summed. DOTA and Open Images build on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from detbench import engine
from detbench.hooks.helpers import Floats
from detbench.plugin import Curve, Metric, MetricResult, Options, Pair, Stages, about
from detbench_metrics.shared.coco import RECALLS

# Published figures need this grid's rounding: its fourth point is 0.30000000000000004.
ELEVEN_RECALLS = np.arange(0, 1.1, 0.1)


class VocOptions(Options):
    iou: Annotated[float, Meta(gt=0, le=1), about("The IoU at which a detection matches.")] = 0.5
    inclusive_pixels: Annotated[bool, about("Add 1 to the widths and heights of boxes, as the devkit does.")] = True
    strict_iou: Annotated[bool, about("An IoU exactly at the threshold fails, as in detectron2.")] = False


def voc_metric(name: str, summary: str, title: str, average: Callable[[engine.Curves], Floats]) -> Metric:
    """`average` gives the AP of each curve."""

    def summarize(curves: engine.Curves, pair: Pair, options: VocOptions) -> MetricResult:
        parts = [title, f"{pair.overlap_name()} {'>' if options.strict_iou else '>='} {options.iou:g}"]
        if pair.geometry == "box":
            parts.append("inclusive pixels" if options.inclusive_pixels else "exclusive pixels")
        return ap_result(curves, average(curves)[0, 0], pair.class_names, ", ".join(parts))

    stages = Stages(task=_task, summarize=summarize, class_figures=lambda curves, _: {"mAP": average(curves)[0, 0]})
    return Metric(
        name=name, summary=summary, options=VocOptions, compute=stages.compute, stages=stages, can_ignore=True
    )


def eleven_point_ap(curves: engine.Curves) -> Floats:
    sampled: Floats = curves.precision_at(ELEVEN_RECALLS).mean(axis=-1)
    return sampled


def matching_rules(iou: float, inclusive_pixels: bool = False, strict: bool = False) -> engine.Protocol:
    return engine.Protocol(
        thresholds=(iou,),
        overlap=engine.BoxOverlap("corners", padding=float(inclusive_pixels)),
        choice="best-overall",
        equal_overlaps="first",
        equal_scores="row",
        strict=strict,
    )


def _task(pair: Pair, options: VocOptions) -> engine.Task:
    truth = pair.truth
    if pair.geometry == "box" and pair.normalized and options.inclusive_pixels:
        raise truth.origin.error(
            "the VOC metrics add a pixel to each box, but the boxes are fractions and image sizes are unknown.",
            "Set {setting} to the folder of images, or give the metric `inclusive_pixels: false`.",
            "images",
        )
    difficult = truth.flags("difficult") | truth.flags("crowd")
    protocol = matching_rules(options.iou, options.inclusive_pixels, options.strict_iou)
    return labelled_first(pair.task(protocol, ignored=difficult, reusable=difficult))


def labelled_first(task: engine.Task) -> engine.Task:
    """Under VOC's rules the best overlap wins, so people without a labelled point would take their neighbours' TPs."""
    protocol = task.protocol
    if protocol.overlap.shape != "keypoints":
        return task
    overlap: Any = protocol.overlap
    just_enough = float(np.nextafter(protocol.thresholds[0], 2))
    return task._replace(protocol=replace(protocol, overlap=replace(overlap, highest_unlabelled=just_enough)))


def ap_result(curves: engine.Curves, ap: Floats, names: Sequence[str], title: str) -> MetricResult:
    """`ap` is (classes,), with NaN for a class without objects."""
    defined = ap[~np.isnan(ap)]
    return MetricResult(
        summary={"mAP": defined.mean() if len(defined) else None},
        per_class={name: {"AP": value} for name, value in zip(names, ap.tolist(), strict=True)},
        title=title,
        curves={"precision": Curve("recall", RECALLS, curves.precision_at(RECALLS)[0, 0], {"class": names})},
    )
