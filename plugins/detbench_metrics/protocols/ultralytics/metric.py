"""Computes the figures of `yolo val`."""

from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Floats, Ints, deferred
from detbench.hooks.resampling import Resampler, Resampling
from detbench.plugin import Curve, MetricResult, Note, Pair
from detbench_metrics.protocols.ultralytics.confidence import CONFIDENCES, operating_point
from detbench_metrics.protocols.ultralytics.counting import DetectionCounter
from detbench_metrics.protocols.ultralytics.images import clipping_notes, skipped_images
from detbench_metrics.protocols.ultralytics.options import UltralyticsOptions
from detbench_metrics.shared.coco import RECALLS
from detbench_metrics.shared.coco_options import STANDARD_THRESHOLDS
from detbench_metrics.shared.matches import per_class

THRESHOLDS = tuple(np.array(STANDARD_THRESHOLDS, dtype=np.float32).tolist())
LARGEST_SCORE = 1e18  # Stays finite in single precision.
overlap_for = deferred("detbench_metrics.protocols.ultralytics.overlaps:overlap_for")  # Boxes need none of it.
shape_notes = deferred("detbench_metrics.protocols.ultralytics.overlaps:shape_notes")


def prepare(pair: Pair, options: UltralyticsOptions) -> tuple[Pair, list[Note]]:
    """Drops what does not pass Ultralytics' converters and its loader."""
    skipped, notes = skipped_images(pair.truth)
    if skipped.any():
        pair = pair.take(*(np.flatnonzero(~skipped[side.image]) for side in (pair.truth, pair.detections)))
    drops_difficult = options.difficult_rule(pair.geometry) == "drop"
    flagged = pair.truth.flags("crowd") | (pair.truth.flags("difficult") & drops_difficult)
    if flagged.any():
        pair = pair.take(objects=np.flatnonzero(~flagged))
        cause = "ultralytics drops {count}, as Ultralytics' converters do, so detections of them are false positives."
        notes.append(Note.of("flags-dropped", int(flagged.sum()), "crowd or difficult object", cause))
    if pair.without_shape is not None and (count := int(pair.without_shape.sum())):
        pair = pair.take(objects=np.flatnonzero(~pair.without_shape))
        cause = "`yolo val` can ignore nothing, so ultralytics drops {count} without the shape."
        notes.append(Note.of("flags-dropped", count, "object", cause))
    if len(repeated := replace(pair.truth, score=None).duplicate_rows()):
        pair = pair.take(objects=np.delete(np.arange(len(pair.truth)), repeated))
        cause = "ultralytics drops {count}, as `yolo val` does."
        notes.append(Note.of("duplicate-labels-dropped", len(repeated), "duplicate label", cause))
    return replace(pair, ignored=pair.outside_slice), notes


def task(pair: Pair, options: UltralyticsOptions) -> engine.Task:
    rules = options.rules
    protocol = engine.Protocol(
        thresholds=THRESHOLDS,
        overlap=engine.Float32BoxOverlap() if pair.geometry == "box" else overlap_for(pair),
        choice="best-free" if rules.takes_best_free else "best-overall",
        equal_overlaps="first" if rules.takes_best_free else "last",
        equal_scores="row",
    )
    return pair.task(protocol)


def summarize(matching: engine.Matching, pair: Pair, options: UltralyticsOptions) -> MetricResult:
    has_objects = matching.objects[0] > 0
    curves = matching.curves()
    precision = _precision(curves)
    if options.rules.credits_unreached_recall:
        each_once = np.ones((1, len(pair.truth.images)), dtype=np.int64)
        precision += _credit(curves, DetectionCounter(matching, np.arange(len(has_objects))).count(each_once))
    ap = _trapezoids(precision).T  # (classes, thresholds)
    tp, fp, _ = matching.verdicts()
    counted = np.flatnonzero(tp | fp)
    score = pair.scores[matching.row[counted]].clip(-LARGEST_SCORE, LARGEST_SCORE).astype(np.float32)
    point = operating_point(matching.label[counted], score.astype(np.float64), tp[counted], matching.objects[0])
    figures = {  # each (classes, values)
        "mAP50": ap[:, :1],
        "mAP50-95": ap,
        "precision": point.precision[:, None],
        "recall": point.recall[:, None],
    }
    by_class = {name: np.ascontiguousarray(values).mean(axis=1) for name, values in figures.items()}
    summary = {name: values[has_objects].ravel().mean() for name, values in figures.items() if has_objects.any()}
    of_slice = {} if pair.outside_slice is None else {"max_recall": curves.mean_recall()}
    overlap = "rotated ProbIoU" if pair.geometry == "rotated" else pair.overlap_name()
    at_point = f"{overlap} 0.50, confidence {point.confidence:.3f} (best mean F1)"
    return MetricResult(
        summary={**(summary or dict.fromkeys(figures)), **of_slice},
        per_class=per_class(pair.class_names, matching.objects[0], by_class),
        settings={"version": options.version, "difficult": options.difficult_rule(pair.geometry)},
        title=f"mAP as in Ultralytics {options.version}",
        legend={
            "mAP50": f"{overlap} 0.50",
            "mAP50-95": f"{overlap} 0.50:0.95",
            "precision": at_point,
            "recall": at_point,
        },
        headline=["mAP50", "mAP50-95"],
        counts=pair.counts(matching.counted[0]),
        curves={
            "precision": Curve("recall", RECALLS, precision, {"iou": STANDARD_THRESHOLDS, "class": pair.class_names}),
            "F1": Curve("confidence", CONFIDENCES, point.mean_f1, {}),
        },
        notes=clipping_notes(pair.detections) if pair.geometry == "box" else shape_notes(pair),
    )


def resample(matching: engine.Matching, pair: Pair, options: UltralyticsOptions) -> Resampling:
    """For the two mAPs. Precision and recall depend on the other classes too, through the confidence score."""
    resampler = Resampler.of_matching(matching)
    counter = DetectionCounter(matching, resampler.classes) if options.rules.credits_unreached_recall else None

    def class_figures(weights: Ints) -> dict[str, Floats]:
        curves = resampler.curves(weights)
        precision = _precision(curves)
        if counter is not None:
            precision += _credit(curves, counter.count(weights))
        ap = _trapezoids(precision)  # (thresholds, classes)
        return {"mAP50": ap[0], "mAP50-95": ap.mean(axis=0)}

    return Resampling(resampler, class_figures)


def _precision(curves: engine.Curves) -> Floats:
    """(thresholds, classes, recalls)

    Ultralytics draws lines between all points of the envelope. Those are level up to each true positive, and at its
    very recall they have dropped already: so they give the envelope where a recall is first *passed*.
    """
    precision: Floats = curves.precision_at(np.nextafter(RECALLS, 2))[0]
    return precision


def _credit(curves: engine.Curves, detections: Ints) -> Floats:
    """What older releases add beyond the last recall. `detections` is (thresholds, classes), and counts TPs and FPs."""
    tp = curves.tp[0][..., None]  # (thresholds, classes, 1)
    last_recall = tp / np.maximum(curves.objects[0], 1)[:, None]
    last_precision = tp / np.maximum(detections, 1)[..., None]
    slope = -last_precision / np.where(last_recall < 1, 1 - last_recall, 1)
    unreached = (last_recall <= RECALLS) & (RECALLS < 1)
    credit: Floats = unreached * (slope * (RECALLS - last_recall) + last_precision)
    return credit


def _trapezoids(precision: Floats) -> Floats:
    area: Floats = (np.diff(RECALLS) * (precision[..., 1:] + precision[..., :-1]) / 2).sum(axis=-1)
    return area
