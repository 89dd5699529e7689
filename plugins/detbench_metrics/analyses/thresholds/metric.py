"""Computes the figures and curves of the thresholds analysis."""

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Floats
from detbench.plugin import Curve, MetricResult, Pair
from detbench_metrics.analyses.thresholds import ThresholdOptions
from detbench_metrics.analyses.thresholds.points import Tally
from detbench_metrics.analyses.thresholds.result import ThresholdResult
from detbench_metrics.shared.matches import per_class, unverified_notes
from detbench_metrics.shared.ranked import RankedScores

CURVE_STEPS = 100


def summarize(matching: engine.Matching, pair: Pair, options: ThresholdOptions) -> MetricResult:
    names = pair.class_names
    score = pair.scores[matching.row]

    def ranked(chosen: Flags) -> RankedScores:
        positions = np.flatnonzero(chosen)
        return RankedScores(matching.label[positions], score[positions], len(names))

    tp, fp, _ = matching.verdicts()
    by_class = Tally(ranked(tp | fp), ranked(tp), matching.objects[0])
    pooled = by_class.pooled()
    summary = {name: values.item() for name, values in pooled.figures(options).items()}
    thresholds = [name for name in summary if name.endswith(".threshold")]
    return ThresholdResult(
        summary=summary,
        per_class=per_class(names, by_class.objects, by_class.figures(options)),
        title=f"Operating points, {options.in_words(pair)}",
        legend=_legend(options),
        counts=pair.counts(matching.counted[0], matching.label),
        shown=["precision", "recall", "best.F1", *thresholds],
        curves=_curves(pooled, by_class, _grid(pooled.tp_and_fp.score), names),
        notes=unverified_notes(matching.task),
    )


def _grid(falling_scores: Floats) -> Floats:
    """From 0 to 1, and further where the scores go further."""
    high, low = (max(falling_scores[0], 1), min(falling_scores[-1], 0)) if len(falling_scores) else (1, 0)
    fraction = np.arange(CURVE_STEPS + 1) / CURVE_STEPS  # Unlike linspace, this gives 0.35 as it is typed.
    return low * (1 - fraction) + high * fraction


def _curves(pooled: Tally, by_class: Tally, grid: Floats, names: tuple[str, ...]) -> dict[str, Curve]:
    overall = pooled.figures_at(np.array([[0]]), grid)
    of_classes = by_class.figures_at(np.arange(len(names))[:, None], grid)
    of_classes["precision"][by_class.objects == 0] = np.nan
    axes = {"class": ["all classes", *names]}
    return {
        name: Curve("score", grid, np.vstack([overall[name], of_classes[name]]), axes)
        for name in ("F1", "precision", "recall")
    }


def _legend(options: ThresholdOptions) -> dict[str, str]:
    legend = dict.fromkeys(("precision", "recall", "F1"), f"all classes pooled, score >= {options.score}")
    purposes = {
        "best": "the score that gives the best F1",
        "min_precision": options.min_precision and f"most recall with precision >= {options.min_precision}",
        "min_recall": options.min_recall and f"the highest score with recall >= {options.min_recall}",
    }
    for point, purpose in purposes.items():
        if purpose:
            legend[f"{point}.threshold"] = str(purpose)
            legend |= {f"{point}.{name}": "at that threshold" for name in ("precision", "recall", "F1")}
    return legend
