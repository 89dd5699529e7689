"""Computes the figures of `yolo val`."""

from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Floats, Ints, counted, repeated_rows
from detbench.plugin import Curve, Dataset, MetricResult, Note, Pair
from detbench_metrics.protocols.coco.metric import RECALLS
from detbench_metrics.protocols.coco.options import STANDARD_THRESHOLDS
from detbench_metrics.protocols.ultralytics.confidence import CONFIDENCES, operating_point
from detbench_metrics.protocols.ultralytics.images import clipping_notes, skipped_images
from detbench_metrics.protocols.ultralytics.options import Rules, UltralyticsOptions, rules_of
from detbench_metrics.protocols.ultralytics.overlap import SingleOverlap, single

THRESHOLDS = tuple(single(np.array(STANDARD_THRESHOLDS)).tolist())


def compute(pair: Pair, options: UltralyticsOptions) -> MetricResult:
    skipped, skip_notes = skipped_images(pair.truth)
    if skipped.any():
        pair = replace(pair, truth=_without(pair.truth, skipped), detections=_without(pair.detections, skipped))
    truth, found, class_count = pair.truth, pair.detections, len(pair.class_names)
    never = np.zeros(len(truth), dtype=np.bool_)
    objects = engine.Objects(truth.image, truth.label, truth.boxes, truth.areas(), never, never, never)
    loaded, notes = _loaded(objects, truth, options)
    rules = rules_of(str(options.version))
    protocol = engine.Protocol(
        thresholds=THRESHOLDS,
        overlap=SingleOverlap("corners"),
        choice="best-free" if rules.takes_best_free else "best-overall",
        equal_overlaps="first" if rules.takes_best_free else "last",
        equal_scores="row",
    )
    detections = engine.Detections(found.image, found.label, found.boxes, pair.scores)
    matching = engine.compute_matching(objects.take(np.flatnonzero(loaded)), detections, class_count, protocol)

    to_find, detected = matching.objects[0], np.bincount(found.label, minlength=class_count)
    precision = _precision(matching.curves(), detected, rules)
    average = _trapezoids(precision).T  # (classes, thresholds)
    score = single(pair.scores[matching.row]).astype(np.float64)
    point = operating_point(matching.label, score, matching.verdicts().hit, to_find)
    figures = {  # each (classes, values)
        "mAP50": average[:, :1],
        "mAP50-95": average,
        "precision": point.precision[:, None],
        "recall": point.recall[:, None],
    }
    by_class = np.column_stack([np.ascontiguousarray(values).mean(axis=1) for values in figures.values()]).tolist()
    at_point = f"IoU 0.50, confidence {point.confidence:.3f} (best mean F1)"
    return MetricResult(
        summary={name: own[to_find > 0].ravel().mean() if to_find.any() else None for name, own in figures.items()},
        per_class={
            name: dict(zip(figures, own, strict=True)) for name, own in zip(pair.class_names, by_class, strict=True)
        },
        title=f"mAP as in Ultralytics {options.version}",
        legend={"mAP50": "IoU 0.50", "mAP50-95": "IoU 0.50:0.95", "precision": at_point, "recall": at_point},
        counts=pair.counts(loaded),
        curves={
            "precision": Curve("recall", RECALLS, precision, {"iou": STANDARD_THRESHOLDS, "class": pair.class_names}),
            "F1": Curve("confidence", CONFIDENCES, point.mean_f1, {}),
        },
        notes=[*skip_notes, *notes, *clipping_notes(found)],
    )


def _without(dataset: Dataset, skipped: Flags) -> Dataset:
    return dataset.take(np.flatnonzero(~skipped[dataset.image]))


def _loaded(objects: engine.Objects, truth: Dataset, options: UltralyticsOptions) -> tuple[Flags, list[Note]]:
    """Whether each object passes Ultralytics' converters and its loader."""
    notes = []
    loaded = ~(truth.flags("crowd") | (truth.flags("difficult") & (options.difficult == "drop")))
    if count := int((~loaded).sum()):
        message = (
            f"ultralytics drops {counted(count, 'crowd or difficult object')}, as Ultralytics' converters do, "
            "so detections of them are false."
        )
        notes.append(Note("flags-dropped", count, message))
    rows = np.flatnonzero(loaded)
    kept = objects.take(rows)
    if len(repeated := rows[repeated_rows([kept.image, kept.label, *kept.boxes.values.T])]):
        loaded[repeated] = False
        message = f"ultralytics drops {counted(len(repeated), 'duplicate label')}, as `yolo val` does."
        notes.append(Note("duplicate-labels-dropped", len(repeated), message))
    return loaded, notes


def _precision(curves: engine.Curves, detected: Ints, rules: Rules) -> Floats:
    """(thresholds, classes, recalls). `detected` counts the detections of each class.

    Ultralytics draws lines between all points of the envelope. Those are level up to each true positive, and at its
    very recall they have dropped already: so they give the envelope where a recall is first *passed*.
    """
    precision: Floats = curves.precision_at(np.nextafter(RECALLS, 2))[0]
    if rules.credits_unreached_recall:
        hits = curves.hits[0][..., None]  # (thresholds, classes, 1)
        last_recall = hits / np.maximum(curves.objects[0], 1)[:, None]
        last_precision = hits / np.maximum(detected, 1)[:, None]
        slope = -last_precision / np.where(last_recall < 1, 1 - last_recall, 1)
        unreached = (last_recall <= RECALLS) & (RECALLS < 1)
        precision += unreached * (slope * (RECALLS - last_recall) + last_precision)
    return precision


def _trapezoids(precision: Floats) -> Floats:
    area: Floats = (np.diff(RECALLS) * (precision[..., 1:] + precision[..., :-1]) / 2).sum(axis=-1)
    return area
