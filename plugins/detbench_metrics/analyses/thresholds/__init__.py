"""Precision, recall and F1 at a score, and the score to ship."""

from typing import Annotated

from msgspec import Meta

from detbench.hooks.helpers import deferred
from detbench.plugin import FromMatches, Metric, about, hookimpl
from detbench_metrics.shared.analysis import ScoreOptions, analysis

Wanted = Annotated[float, Meta(gt=0, le=1)] | None


class ThresholdOptions(ScoreOptions):
    min_precision: Annotated[Wanted, about("Also find the threshold with the most recall at this precision.")] = None
    min_recall: Annotated[Wanted, about("Also find the highest threshold that gives this recall.")] = None
    max_fp_per_image: Annotated[
        Annotated[float, Meta(ge=0, le=1e9)] | None,
        about("Also find the threshold with the most recall at this many FPs an image."),
    ] = None
    class_agnostic: Annotated[bool, about("Match detections to objects of any class.")] = False


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "Precision, recall, F1 and counts at a score, and the best score threshold."
    compute = FromMatches(task=deferred(f"{__name__}.metric:task"), summarize=deferred(f"{__name__}.metric:summarize"))
    return [analysis("thresholds", summary, ThresholdOptions, __name__, needs_scores=False, compute=compute)]
