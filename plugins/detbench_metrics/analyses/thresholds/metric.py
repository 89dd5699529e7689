"""Computes the figures and curves of the thresholds analysis."""

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Floats
from detbench.plugin import Curve, MetricResult, Pair
from detbench_metrics.analyses.thresholds import ThresholdOptions
from detbench_metrics.analyses.thresholds.points import OperatingPoints
from detbench_metrics.analyses.thresholds.result import COUNTS, RATES, ThresholdResult
from detbench_metrics.shared.matches import analysis_task, per_class, unverified_count, unverified_notes
from detbench_metrics.shared.ranked import RankedScores

CURVE_STEPS = 100


def task(pair: Pair, options: ThresholdOptions) -> engine.Task:
    by_class = analysis_task(pair, options)
    return by_class.class_agnostic() if options.class_agnostic else by_class


def summarize(matching: engine.Matching, pair: Pair, options: ThresholdOptions) -> MetricResult:
    names = () if options.class_agnostic else pair.class_names
    score = pair.scores[matching.row]

    def ranked(chosen: Flags) -> RankedScores:
        positions = np.flatnonzero(chosen)
        return RankedScores(matching.label[positions], score[positions], matching.task.class_count)

    tp, fp, _ = matching.verdicts()
    by_class = OperatingPoints(ranked(tp | fp), ranked(tp), matching.objects[0], len(pair.truth.images))
    pooled = by_class.pooled()
    summary = {name: values.item() for name, values in pooled.figures(options).items()}
    thresholds = [name for name in summary if name.endswith(".threshold")]
    at_score = [] if options.score == ThresholdOptions().score else ["precision", "recall"]
    return ThresholdResult(
        summary=summary,
        per_class=per_class(names, by_class.objects, by_class.figures(options)) if names else {},
        title=f"Operating points, {options.in_words(pair)}{', class-agnostic' if options.class_agnostic else ''}",
        legend=_legend(options),
        headings=_headings(options),
        counts=pair.counts(matching.counted[0], matching.label) if names else {},
        shown=["best.F1", "best.threshold", "best.precision", "best.recall", *at_score, *thresholds[1:]],
        headline=[*RATES, "best.F1"],
        lower_is_better=[name for name in summary if name.endswith(("FP", "FN", "LAMR"))],
        curves=_curves(pooled, by_class, score, names),
        notes=unverified_notes(unverified_count(matching.task)),
    )


def _grid(scores: Floats) -> Floats:
    """From 0 to 1, and further where the scores go further."""
    fraction = np.arange(CURVE_STEPS + 1) / CURVE_STEPS  # Unlike linspace, this gives 0.35 as it is typed.
    grid: Floats = scores.min(initial=0) * (1 - fraction) + scores.max(initial=1) * fraction
    return grid


def _curves(
    pooled: OperatingPoints, by_class: OperatingPoints, scores: Floats, names: tuple[str, ...]
) -> dict[str, Curve]:
    grid = _grid(scores)
    overall = pooled.figures_at(np.array([[0]]), grid)
    of_classes = by_class.figures_at(np.arange(len(names))[:, None], grid)
    of_classes["precision"][by_class.objects[: len(names)] == 0] = np.nan
    # Nothing is known of thresholds below the lowest score. One point at or below it stays, which keeps them all.
    first_known = np.searchsorted(grid, scores.min(), side="right") - 1 if len(scores) else 0
    curves = {}
    for name in ("F1", "precision", "recall", *COUNTS):
        values = np.vstack([overall[name], of_classes[name]])
        values[:, :first_known] = np.nan
        curves[name] = Curve("score", grid, values, {"class": ["all classes", *names]})
    return curves


def _legend(options: ThresholdOptions) -> dict[str, str]:
    legend = dict.fromkeys((*RATES, *COUNTS), f"all classes pooled, score >= {options.score}")
    purposes = {"best": "the score that gives the best F1"}
    if options.min_precision is not None:
        purposes["min_precision"] = f"most recall with precision >= {options.min_precision}"
    if options.min_recall is not None:
        purposes["min_recall"] = f"the highest score with recall >= {options.min_recall}"
    if options.max_fp_per_image is not None:
        purposes["max_fp_per_image"] = f"most recall with FPs an image <= {options.max_fp_per_image:g}"
    for point, purpose in purposes.items():
        legend[f"{point}.threshold"] = purpose
        legend |= {f"{point}.{name}": f"at {point}.threshold" for name in (*RATES, *COUNTS)}
    return legend | {"LAMR": "log-average miss rate, 0.01 to 1 FPs an image"}


def _headings(options: ThresholdOptions) -> dict[str, str]:
    words = {"precision": "Precision", "recall": "Recall"} | {name: name for name in ("F1", *COUNTS)}
    thresholds = {
        "best": "best threshold",
        "min_precision": f"threshold for precision {options.min_precision}",
        "min_recall": f"threshold for recall {options.min_recall}",
        "max_fp_per_image": f"threshold for {options.max_fp_per_image} FPs an image",
    }
    headings = {name: f"{word} at {options.score:g}" for name, word in words.items()}
    for point, threshold in thresholds.items():
        headings[f"{point}.threshold"] = threshold[0].upper() + threshold[1:]
        headings |= {f"{point}.{name}": f"{word} at the {threshold}" for name, word in words.items()}
    headings["detections"] = "Detections at any score"
    return headings | {"best.F1": "Best F1", "LAMR": "Log-average miss rate"}
