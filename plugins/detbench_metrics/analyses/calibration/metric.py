"""Compares scores with the precision of the detections that have them, bin by bin."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Floats, counted
from detbench.plugin import Curve, MetricResult, Note, Pair, Table
from detbench_metrics.analyses.calibration import CalibrationOptions
from detbench_metrics.shared.matches import Totals, at_or_above, matched_from_score, per_class, ratio

LEGEND = {
    "ECE": "mean gap between a bin's score and precision, by detections",
    "MCE": "the largest gap of any bin",
    "bias": "mean score minus precision: above 0 is overconfident",
}
HEADINGS = {
    "ECE": "Expected calibration error",
    "MCE": "Maximum calibration error",
}


class Counts(NamedTuple):
    """Of some of the images."""

    totals: Totals
    by_class: Floats  # (3, classes, bins): the detections, the TPs and the sum of the scores
    lowest_score: float
    improbable_count: int  # of scores below 0 or above 1


def summarize(matching: engine.Matching, pair: Pair, options: CalibrationOptions) -> MetricResult:
    return summed([_counts(at_or_above(matching, options.score), pair, options)], pair, options)


def tally(pair: Pair, options: CalibrationOptions) -> Counts:
    return _counts(matched_from_score(pair, options), pair, options)


def _edges(options: CalibrationOptions) -> Floats:
    return np.arange(options.bins + 1) / options.bins


def _counts(matching: engine.Matching, pair: Pair, options: CalibrationOptions) -> Counts:
    tp, fp, _ = matching.verdicts()
    class_count = len(pair.class_names)
    score = pair.scores[matching.row]
    cell = matching.label * options.bins + np.searchsorted(_edges(options)[1:-1], score, side="right")
    cell_count = class_count * options.bins
    cell[~(tp | fp)] = cell_count  # Ignored detections go to a spare cell.
    sums = [np.bincount(cell, weights, minlength=cell_count)[:cell_count] for weights in (None, tp, score)]
    by_class = np.array(sums, dtype=np.float64).reshape(3, class_count, options.bins)
    improbable_count = int(np.count_nonzero((pair.scores < 0) | (pair.scores > 1)))
    return Counts(Totals.of(matching), by_class, pair.scores.min(initial=np.inf), improbable_count)


def summed(parts: Sequence[Counts], pair: Pair, options: CalibrationOptions) -> MetricResult:
    title = f"Calibration, {counted(options.bins, 'bin')}, {options.in_words(pair)}"
    totals = reduce(Totals.plus, (part.totals for part in parts))
    if notes := _not_probabilities(parts, totals.highest_score):
        return MetricResult(summary=dict.fromkeys(LEGEND), title=title, legend=LEGEND, notes=notes)

    names = pair.class_names
    by_class = np.sum([part.by_class for part in parts], axis=0)
    pooled = by_class.sum(axis=1)

    detections, tp_count, score_sum = pooled  # each (bins,)
    mean_score = ratio(score_sum, detections)
    precision = ratio(tp_count, detections)
    filled = np.flatnonzero(detections)
    spans = [f"{low:.3g} to {high:.3g}" for low, high in pairwise(_edges(options))]
    rows = [(spans[number], int(detections[number]), mean_score[number], precision[number]) for number in filled]
    return MetricResult(
        summary={name: float(value) for name, value in _figures(*pooled).items()},
        per_class=per_class(names, totals.objects, _figures(*by_class)),
        title=title,
        legend=LEGEND,
        headings=HEADINGS | options.count_headings(),
        lower_is_better=["ECE", "MCE"],
        counts=totals.counts(names),
        tables=[Table("Reliability by score", ["scores", "detections", "mean score", "precision"], rows)],
        curves={"reliability": Curve("score", mean_score[filled], precision[filled], {})},
        notes=totals.notes(options.score),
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


def _not_probabilities(parts: Sequence[Counts], highest: float) -> list[Note]:
    if not (improbable_count := sum(part.improbable_count for part in parts)):
        return []
    lowest = min(part.lowest_score for part in parts)
    cause = f"Calibration is undefined: scores from {lowest:g} to {highest:g} are not probabilities."
    remedy = "Divide percentages by 100, or pass logits through a sigmoid."
    return [Note.of("scores-not-probabilities", improbable_count, "detection", cause, remedy=remedy)]
