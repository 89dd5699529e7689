"""PASCAL VOC's rules. Its two protocols differ only in how the curve is summed. DOTA and Open Images build on them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Floats
from detbench.plugin import Curve, MetricResult, Pair
from detbench_metrics.shared.coco import RECALLS
from detbench_metrics.shared.voc_options import Interpolation, VocOptions

# Published figures need this grid's rounding: its fourth point is 0.30000000000000004.
ELEVEN_RECALLS = np.arange(0, 1.1, 0.1)


def summarize(
    dataset: str, interpolation: Interpolation, curves: engine.Curves, pair: Pair, options: VocOptions
) -> MetricResult:
    comparison = ">" if options.strict_iou else ">="
    title = f"{dataset} {interpolation} AP, {pair.overlap_name()} {comparison} {options.iou:g}"
    if pair.geometry == "box":
        title += ", inclusive pixels" if options.inclusive_pixels else ", exclusive pixels"
    ap = class_figures(interpolation, curves, options)["mAP"]
    return ap_result(curves, ap, pair.class_names, title)


def class_figures(interpolation: Interpolation, curves: engine.Curves, options: VocOptions) -> dict[str, Floats]:
    ap = curves.precision_at(ELEVEN_RECALLS).mean(axis=-1) if interpolation == "11-point" else curves.area()
    return {"mAP": ap[0, 0]}


def matching_rules(iou: float, inclusive_pixels: bool = False, strict: bool = False) -> engine.Protocol:
    return engine.Protocol(
        thresholds=(iou,),
        overlap=engine.BoxOverlap("corners", padding=float(inclusive_pixels)),
        choice="best-overall",
        equal_overlaps="first",
        equal_scores="row",
        strict=strict,
    )


def voc_task(pair: Pair, options: VocOptions) -> engine.Task:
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
