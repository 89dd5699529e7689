"""Compares scores with the precision of the detections that have them, bin by bin."""

from itertools import pairwise

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Floats, counted
from detbench.plugin import Curve, MetricResult, Note, Pair, Table
from detbench_metrics.analyses.calibration import CalibrationOptions
from detbench_metrics.shared.matches import from_score, per_class, ratio

LEGEND = {
    "ECE": "mean gap between a bin's score and precision, by detections",
    "MCE": "the largest gap of any bin",
    "bias": "mean score minus precision: above 0 is overconfident",
}
HEADINGS = {
    "ECE": "Expected calibration error",
    "MCE": "Maximum calibration error",
}


def summarize(matching: engine.Matching, pair: Pair, options: CalibrationOptions) -> MetricResult:
    title = f"Calibration, {counted(options.bins, 'bin')}, {options.in_words(pair)}"
    if notes := _not_probabilities(pair.scores):
        return MetricResult(summary=dict.fromkeys(LEGEND), title=title, legend=LEGEND, notes=notes)

    matching, notes = from_score(matching, options.score)
    tp, fp, _ = matching.verdicts()
    names = pair.class_names
    edges = np.arange(options.bins + 1) / options.bins
    score = pair.scores[matching.row]
    cell = matching.label * options.bins + np.searchsorted(edges[1:-1], score, side="right")
    cell_count = len(names) * options.bins
    cell[~(tp | fp)] = cell_count  # Ignored detections go to a spare cell.
    totals = [np.bincount(cell, weights, minlength=cell_count)[:cell_count] for weights in (None, tp, score)]
    by_class = np.array(totals, dtype=np.float64).reshape(3, len(names), options.bins)
    pooled = by_class.sum(axis=1)

    detections, tp_count, score_sum = pooled  # each (bins,)
    mean_score = ratio(score_sum, detections)
    precision = ratio(tp_count, detections)
    filled = np.flatnonzero(detections)
    spans = [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)]
    rows = [(spans[number], int(detections[number]), mean_score[number], precision[number]) for number in filled]
    return MetricResult(
        summary={name: float(value) for name, value in _figures(*pooled).items()},
        per_class=per_class(names, matching.objects[0], _figures(*by_class)),
        title=title,
        legend=LEGEND,
        headings=HEADINGS | options.count_headings(),
        lower_is_better=["ECE", "MCE"],
        counts=pair.counts(matching.counted[0], matching.label),
        tables=[Table("Reliability by score", ["scores", "detections", "mean score", "precision"], rows)],
        curves={"reliability": Curve("score", mean_score[filled], precision[filled], {})},
        notes=notes,
    )


def _figures(detections: Floats, tp: Floats, score_sum: Floats) -> dict[str, Floats]:
    """The last axis, which is summed away, is the bins."""
    excess = score_sum - tp
    total = detections.sum(axis=-1)
    return {
        "ECE": ratio(np.abs(excess).sum(axis=-1), total),
        "MCE": np.fmax.reduce(ratio(np.abs(excess), detections), axis=-1),
        "bias": ratio(excess.sum(axis=-1), total),
    }


def _not_probabilities(scores: Floats) -> list[Note]:
    if not (count := int(np.count_nonzero((scores < 0) | (scores > 1)))):
        return []
    cause = f"Calibration is undefined: scores from {scores.min():g} to {scores.max():g} are not probabilities."
    remedy = "Divide percentages by 100, or pass logits through a sigmoid."
    return [Note.of("scores-not-probabilities", count, "detection", cause, remedy=remedy)]
