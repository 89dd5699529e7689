"""Compares scores with the precision of the detections that have them, bin by bin."""

import numpy as np

from detbench.hooks.helpers import Floats, counted
from detbench.plugin import Curve, MetricResult, Note, Pair, Table
from detbench_metrics.analyses.calibration import CalibrationOptions
from detbench_metrics.shared.judging import judge_kept, per_class, share

LEGEND = {
    "ECE": "mean gap between a bin's score and precision, by detections",
    "MCE": "the largest gap of any bin",
    "bias": "mean score minus precision: above 0 is overconfident",
}


def compute(pair: Pair, options: CalibrationOptions) -> MetricResult:
    title = f"Calibration, {counted(options.bins, 'bin')}, {options.in_words()}"
    if notes := _not_probabilities(pair.scores):
        return MetricResult(summary=dict.fromkeys(LEGEND), title=title, legend=LEGEND, notes=notes)

    judged = judge_kept(pair, options)
    names, edges = pair.class_names, np.arange(options.bins + 1) / options.bins
    score = pair.scores[judged.row]
    cell = judged.label * options.bins + np.searchsorted(edges[1:-1], score, side="right")
    size = len(names) * options.bins
    cell[~(judged.hit | judged.false)] = size  # Ignored detections go to a spare cell.
    totals = [np.bincount(cell, minlength=size), np.bincount(cell[judged.hit], minlength=size)]
    totals.append(np.bincount(cell, score, minlength=size))
    by_class = np.array([own[:size] for own in totals], dtype=np.float64).reshape(3, len(names), options.bins)
    pooled = by_class.sum(axis=1)

    detections, hits, score_sum = pooled
    mean_score, precision, filled = share(score_sum, detections), share(hits, detections), detections > 0
    spans = [f"{edges[at]:.3g} to {edges[at + 1]:.3g}" for at in range(options.bins)]
    rows = [(spans[at], int(detections[at]), mean_score[at], precision[at]) for at in np.flatnonzero(filled)]
    return MetricResult(
        summary={name: float(value) for name, value in _figures(*pooled).items()},
        per_class=per_class(names, judged.to_find, _figures(*by_class)),
        title=title,
        legend=LEGEND,
        lower_is_better=["ECE", "MCE"],
        counts=judged.counts(names),
        tables=[Table("Reliability by score", ["scores", "detections", "mean score", "precision"], rows)],
        curves={"reliability": Curve("score", mean_score[filled], precision[filled], {})},
        notes=judged.notes,
    )


def _figures(detections: Floats, hits: Floats, score_sum: Floats) -> dict[str, Floats]:
    """The last axis, which is summed away, is the bins."""
    excess, total = score_sum - hits, detections.sum(axis=-1)
    return {
        "ECE": share(np.abs(excess).sum(axis=-1), total),
        "MCE": np.fmax.reduce(share(np.abs(excess), detections), axis=-1),
        "bias": share(excess.sum(axis=-1), total),
    }


def _not_probabilities(scores: Floats) -> list[Note]:
    if not (count := int(np.count_nonzero((scores < 0) | (scores > 1)))):
        return []
    message = (
        f"Calibration is undefined, since scores run from {scores.min():g} to {scores.max():g} and so are not "
        "probabilities. Divide percentages by 100, or pass logits through a sigmoid."
    )
    return [Note("scores-not-probabilities", count, message)]
