"""What the analyses share. Only their options are here, since every run imports them."""

from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from detbench.hooks.helpers import deferred
from detbench.plugin import FromMatches, Metric, Options, Tally, about

if TYPE_CHECKING:
    from detbench.plugin import Pair

PictureCount = Annotated[int, Meta(ge=0, le=100)]


class MatchOptions(Options):
    iou: Annotated[float, Meta(gt=0, le=1), about("The IoU at which a detection matches.")] = 0.5
    difficult: Annotated[Literal["ignore", "count"], about("What to do with objects marked difficult.")] = "ignore"

    def in_words(self, pair: "Pair") -> str:
        difficult = ", difficult counted" if self.difficult == "count" else ""
        return f"{pair.overlap_name()} >= {self.iou:g}{difficult}"


class ScoreOptions(MatchOptions):
    score: Annotated[float, about("Detections with this confidence score or more are kept.")] = 0.25

    def __post_init__(self) -> None:
        if not isfinite(self.score):
            raise ValueError(f"`score` must be a finite number, not {self.score}.")

    def in_words(self, pair: "Pair") -> str:
        return f"score >= {self.score}, {super().in_words(pair)}"

    def count_headings(self) -> dict[str, str]:
        """For an analysis that counts only the detections that it keeps."""
        return {"detections": f"Detections with score ≥ {self.score}"}


def analysis(name: str, summary: str, options: type[MatchOptions], package: str, needs_scores: bool = True) -> Metric:
    """A metric on the shared matching. Its `summarize`, in the package's `metric` module, is imported when it runs."""
    compute = FromMatches(
        task=deferred("detbench_metrics.shared.matches:analysis_task"),
        summarize=deferred(f"{package}.metric:summarize"),
    )
    metric = Metric(
        name=name, summary=summary, options=options, compute=compute, needs_scores=needs_scores, can_ignore=True
    )
    if issubclass(options, ScoreOptions):
        return replace(metric, outcomes=deferred("detbench_metrics.shared.matches:outcomes_from_score"))
    return metric


def with_tally(metric: Metric, package: str) -> Metric:
    """For an analysis whose `metric` module also has `tally` and `summed`, and so can run on a cluster."""
    tally = Tally(count=deferred(f"{package}.metric:tally"), summarize=deferred(f"{package}.metric:summed"))
    return replace(metric, tally=tally)
