"""What the analyses share. Only their options are here, since every run imports them."""

from math import isfinite
from typing import TYPE_CHECKING, Annotated, Any, Literal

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


def analysis(name: str, summary: str, options: type[MatchOptions], package: str, **fields: Any) -> Metric:
    """A metric on the shared matching, with the `summarize` of `package.metric`. `fields` go to `Metric`."""
    task = deferred("detbench_metrics.shared.matches:analysis_task")
    fields.setdefault("compute", FromMatches(task=task, summarize=deferred(f"{package}.metric:summarize")))
    if issubclass(options, ScoreOptions):
        fields["outcomes"] = deferred("detbench_metrics.shared.matches:outcomes_from_score")
    return Metric(name=name, summary=summary, options=options, can_ignore=True, **fields)


def tally_of(package: str) -> Tally:
    """For an analysis whose `metric` module also has `tally` and `summed`, and so can run on a cluster."""
    return Tally(count=deferred(f"{package}.metric:tally"), summarize=deferred(f"{package}.metric:summed"))
