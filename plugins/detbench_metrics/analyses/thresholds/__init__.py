"""Precision, recall and F1 at a score, and the score to ship."""

from typing import Annotated

from msgspec import Meta

from detbench.plugin import Metric, about, hookimpl
from detbench_metrics.shared.analysis import ScoreOptions, analysis

Wanted = Annotated[float, Meta(gt=0, le=1)] | None


class ThresholdOptions(ScoreOptions):
    min_precision: Annotated[Wanted, about("Also find the threshold with the most recall at this precision.")] = None
    min_recall: Annotated[Wanted, about("Also find the highest threshold that gives this recall.")] = None


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "Precision, recall and F1 at a score, and the best score threshold."
    return [analysis("thresholds", summary, ThresholdOptions, __name__, needs_scores=False)]
