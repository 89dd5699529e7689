"""Computes the COCO figures."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Floats, counted
from detbench.plugin import Curve, MetricResult, Note, Pair, Stages
from detbench_metrics.protocols.coco.input_checks import max_detections_notes
from detbench_metrics.protocols.coco.options import STANDARD_THRESHOLDS, CocoOptions, Figure

RECALLS = np.linspace(0, 1, 101)
FEWEST_TO_SHARE = 1_000_000  # numbers
HIGHEST_THRESHOLD = 1 - 1e-10  # So that equal boxes match at 1, whatever their rounding.


def summarize(curves: engine.Curves, pair: Pair, options: CocoOptions) -> MetricResult:
    bands = list(options.bands(pair.normalized))
    precision = curves.precision_at(RECALLS)  # (bands, thresholds, classes, recalls)
    recall = curves.recall()[..., None]  # (caps, bands, thresholds, classes, 1)

    def mean_of(figure: Figure) -> tuple[float | None, Floats]:
        if figure.band not in bands or figure.threshold not in (None, *options.thresholds):
            return None, np.full(precision.shape[2], np.nan)
        band = bands.index(figure.band)
        values = precision[band] if figure.of == "precision" else recall[options.caps.index(figure.cap), band]
        if figure.threshold is not None:
            values = values[[options.thresholds.index(figure.threshold)]]
        return means(values, curves.objects[band] > 0)

    figures = options.figures()
    share = engine.map_in_threads if precision.size > FEWEST_TO_SHARE else map
    overall, of_classes = zip(*share(mean_of, figures.values()), strict=True)
    summary, by_class = dict(zip(figures, overall, strict=True)), np.array(of_classes)

    classes = ("all",) if options.class_agnostic else pair.class_names
    per_class = {
        name: dict(zip(figures, own, strict=True)) for name, own in zip(classes, by_class.T.tolist(), strict=True)
    }
    return MetricResult(
        summary=summary,
        per_class={} if options.class_agnostic else per_class,
        settings={
            "iou": options.thresholds,
            "max_detections": options.caps,
            "size_bands": options.size_bands,
            "class_agnostic": options.class_agnostic,
            "difficult": options.difficult,
        },
        title=_title(options),
        legend={name: _meaning(figure, options) for name, figure in figures.items()},
        shown=[name for name in figures if name.startswith("AP")],
        curves={
            "precision": Curve(
                "recall", RECALLS, precision, {"size": bands, "iou": options.thresholds, "class": classes}
            )
        },
    )


def class_figures(curves: engine.Curves, options: CocoOptions) -> dict[str, Floats]:
    by_threshold = curves.precision_at(RECALLS)[0].mean(axis=-1)  # (thresholds, classes)
    single = {"AP50": 0.5, "AP75": 0.75}
    at = {name: options.thresholds.index(iou) for name, iou in single.items() if iou in options.thresholds}
    return {"AP": by_threshold.mean(axis=0), **{name: by_threshold[index] for name, index in at.items()}}


def task(pair: Pair, options: CocoOptions) -> engine.Task:
    truth, found = pair.truth, pair.detections
    crowd = truth.flags("crowd")
    ignored = crowd | truth.flags("difficult") if options.difficult == "ignore" else crowd
    objects = engine.Objects(
        truth.image, truth.label, truth.boxes, truth.areas(), ignored, reusable=crowd, region=crowd
    )
    detections = engine.Detections(found.image, found.label, found.boxes, pair.scores)
    if options.class_agnostic:
        # pycocotools gathers an image's boxes class by class, and that order breaks ties.
        objects = objects.take(np.argsort(objects.label, kind="stable"))
        detections = detections.take(np.argsort(detections.label, kind="stable"))
        objects = replace(objects, label=np.zeros_like(objects.label))
        detections = replace(detections, label=np.zeros_like(detections.label))
    class_count = 1 if options.class_agnostic else len(pair.class_names)
    return engine.Task(objects, detections, class_count, protocol(options, pair.normalized))


def protocol(options: CocoOptions, normalized: bool) -> engine.Protocol:
    return engine.Protocol(
        thresholds=tuple(min(threshold, HIGHEST_THRESHOLD) for threshold in options.thresholds),
        overlap=engine.BoxOverlap("sizes"),
        choice="best-free",
        equal_overlaps="last",
        equal_scores="image",
        caps=options.caps,
        bands=tuple(options.bands(normalized).values()),
        epsilon=2.0**-52,
    )


def means(values: Floats, defined: Flags) -> tuple[float | None, Floats]:
    """The mean of (thresholds, classes, points) over the defined classes, and each class's own.

    The last bit depends on the order of the sum, so values are first laid out as pycocotools has them.
    """
    thresholds, classes, points = values.shape
    by_class = values.transpose(1, 0, 2).reshape(classes, thresholds * points)
    per_class: Floats = np.ascontiguousarray(by_class).mean(axis=1)
    return (
        float((by_class if defined.all() else by_class[defined]).T.ravel().mean()) if defined.any() else None
    ), per_class


def _thresholds_in_words(options: CocoOptions) -> str:
    thresholds = options.thresholds
    if thresholds == STANDARD_THRESHOLDS:
        return "0.50:0.95"
    if len(thresholds) > 4:
        return f"{thresholds[0]:g} to {thresholds[-1]:g} ({len(thresholds)})"
    return "/".join(f"{threshold:g}" for threshold in thresholds)


def _title(options: CocoOptions) -> str:
    parts = [
        "COCO AP",
        f"IoU {_thresholds_in_words(options)}",
        f"max detections {'/'.join(map(str, options.caps))}",
    ]
    if options.class_agnostic:
        parts.append("class-agnostic")
    if options.difficult == "ignore":
        parts.append("difficult ignored")
    return ", ".join(parts)


def _meaning(figure: Figure, options: CocoOptions) -> str:
    iou = _thresholds_in_words(options) if figure.threshold is None else f"{figure.threshold:.2f}"
    size = "all sizes"
    if figure.band in options.size_bands:
        low, high = options.size_bands[figure.band]
        size = f"{figure.band} (area {low:g} {'and up' if high >= 1e10 else f'to {high:g}'})"
    return f"IoU {iou}, {size}, top {figure.cap}"


def notes(pair: Pair, options: CocoOptions) -> Iterator[Note]:
    truth = pair.truth
    if options.difficult == "count" and (count := int((truth.flags("difficult") & ~truth.flags("crowd")).sum())):
        message = (
            f"coco counts {counted(count, 'difficult object')} like any other; its `difficult: ignore` leaves them out."
        )
        yield Note("difficult-counted", count, message)
    yield from max_detections_notes(pair, "coco", options.caps[-1], per_class=not options.class_agnostic)
    if options.size_bands:
        yield from size_notes(pair, "coco")
    if {"absent", "present"} & set(truth.tags):
        dataset, metric = ("Open Images", "open-images") if "present" in truth.tags else ("LVIS", "lvis")
        message = (
            f"This looks like {dataset} ground truth, in which each image is labelled for only some classes. "
            f"coco counts detections of the others as false. Its own metric is `{metric}`."
        )
        yield Note("federated-ground-truth", 1, message)


def size_notes(pair: Pair, metric: str) -> Iterator[Note]:
    if pair.normalized:
        origin = pair.truth.origin
        remedy = f" Set {origin.setting('images')} to the folder of images." if origin.path else ""
        message = f"Boxes are fractions of images of unknown size, so {metric}'s size bands are undefined.{remedy}"
        yield Note("no-image-sizes", 1, message)


STAGES = Stages(task=task, summarize=summarize, class_figures=class_figures, notes=notes)
