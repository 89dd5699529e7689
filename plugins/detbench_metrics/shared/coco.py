"""COCO's rules and figures, on which LVIS and the analyses build."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Floats, map_in_threads
from detbench.plugin import Curve, MetricResult, Pair
from detbench_metrics.shared.coco_options import STANDARD_THRESHOLDS, CocoOptions, Figure

RECALLS = np.linspace(0, 1, 101)
FEWEST_TO_SHARE = 1_000_000  # numbers
HIGHEST_THRESHOLD = 1 - 1e-10  # So that equal boxes match at 1, whatever their rounding.


def summarize(curves: engine.Curves, pair: Pair, options: CocoOptions) -> MetricResult:
    options = options.for_geometry(pair.geometry)
    size_ranges = list(options.size_ranges(pair.normalized))
    precision = curves.precision_at(RECALLS)  # (ranges, thresholds, classes, recalls)
    recall = curves.recall()[..., None]  # (max_detections, ranges, thresholds, classes, 1)

    def mean_of(figure: Figure) -> tuple[float | None, Floats]:
        if figure.size_range not in size_ranges or figure.threshold not in (None, *options.thresholds):
            return None, np.full(precision.shape[2], np.nan)
        size_range = size_ranges.index(figure.size_range)
        values = (precision if figure.of == "precision" else recall[options.limits.index(figure.limit)])[size_range]
        if figure.threshold is not None:
            values = values[[options.thresholds.index(figure.threshold)]]
        return means(values, curves.objects[size_range] > 0)

    figures = options.figures()
    answers = map_in_threads(mean_of, figures.values(), share=precision.size > FEWEST_TO_SHARE)
    overall, of_classes = zip(*answers, strict=True)
    most = options.limits[-1]
    by_class = np.array(of_classes).T.tolist()

    classes = ("all",) if options.class_agnostic else pair.class_names
    per_class = {name: dict(zip(figures, values, strict=True)) for name, values in zip(classes, by_class, strict=True)}
    return MetricResult(
        summary=dict(zip(figures, overall, strict=True)),
        per_class={} if options.class_agnostic else per_class,
        settings={
            "iou": options.thresholds,
            "max_detections": options.limits,
            "size_bands": options.bands,
            "class_agnostic": options.class_agnostic,
            "difficult": options.difficult,
        },
        title=_title(options, pair.overlap_name()),
        legend={name: _meaning(figure, options, pair.overlap_name()) for name, figure in figures.items()},
        headline=[name for name, figure in figures.items() if figure.size_range == "all" and figure.limit == most],
        shown=[name for name in figures if name.startswith("AP")],
        curves={
            "precision": Curve(
                "recall", RECALLS, precision, {"size": size_ranges, "iou": options.thresholds, "class": classes}
            )
        },
    )


def class_figures(curves: engine.Curves, options: CocoOptions) -> dict[str, Floats]:
    by_threshold = curves.precision_at(RECALLS)[0].mean(axis=-1)  # (thresholds, classes)
    figures = {"AP": by_threshold.mean(axis=0)}
    for name, iou in {"AP50": 0.5, "AP75": 0.75}.items():
        if iou in options.thresholds:
            figures[name] = by_threshold[options.thresholds.index(iou)]
    return figures


def matching_rules(thresholds: Sequence[float]) -> engine.Protocol:
    return engine.Protocol(
        thresholds=tuple(min(threshold, HIGHEST_THRESHOLD) for threshold in thresholds),
        overlap=engine.BoxOverlap("sizes"),
        choice="best-free",
        equal_overlaps="last",
        equal_scores="image",
    )


def protocol(options: CocoOptions, pair: Pair) -> engine.Protocol:
    options = options.for_geometry(pair.geometry)
    rules = matching_rules(options.thresholds)
    size_ranges = options.size_ranges(pair.normalized)
    return replace(rules, max_detections=options.limits, size_ranges=size_ranges, epsilon=2.0**-52)


def means(values: Floats, defined: Flags) -> tuple[float | None, Floats]:
    """The mean of (thresholds, classes, points) over the defined classes, and the mean of each class.

    The last bit depends on the order of the sum, so values are first laid out as pycocotools has them.
    """
    thresholds, classes, points = values.shape
    by_class = values.transpose(1, 0, 2).reshape(classes, thresholds * points)
    per_class: Floats = np.ascontiguousarray(by_class).mean(axis=1)
    if not defined.any():
        return None, per_class
    defined_values = by_class if defined.all() else by_class[defined]
    return float(defined_values.T.ravel().mean()), per_class


def _thresholds_in_words(options: CocoOptions) -> str:
    thresholds = options.thresholds
    if thresholds == STANDARD_THRESHOLDS:
        return "0.50:0.95"
    if len(thresholds) > 4:
        return f"{thresholds[0]:g} to {thresholds[-1]:g} ({len(thresholds)})"
    return "/".join(f"{threshold:g}" for threshold in thresholds)


def _title(options: CocoOptions, overlap: str) -> str:
    parts = [
        "COCO AP",
        f"{overlap} {_thresholds_in_words(options)}",
        f"max detections {'/'.join(map(str, options.limits))}",
    ]
    if options.class_agnostic:
        parts.append("class-agnostic")
    if options.difficult == "ignore":
        parts.append("difficult ignored")
    return ", ".join(parts)


def _meaning(figure: Figure, options: CocoOptions, overlap: str) -> str:
    iou = _thresholds_in_words(options) if figure.threshold is None else f"{figure.threshold:.2f}"
    size = "all sizes"
    if figure.size_range in options.bands:
        low, high = options.bands[figure.size_range]
        size = f"{figure.size_range} (area {low:g} {'and up' if high >= 1e10 else f'to {high:g}'})"
    return f"{overlap} {iou}, {size}, top {figure.limit}"
