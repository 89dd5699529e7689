"""What the analyses share. Only their options are here, since every run imports them."""

from collections.abc import Callable
from importlib import import_module
from math import isfinite
from typing import Annotated, Literal

from msgspec import Meta

from detbench.plugin import Metric, MetricResult, Options, Pair, about


class MatchOptions(Options):
    iou: Annotated[float, Meta(gt=0, le=1), about("The IoU at which a detection matches.")] = 0.5
    difficult: Annotated[Literal["ignore", "count"], about("What to do with objects marked difficult.")] = "ignore"

    def in_words(self) -> str:
        return f"IoU >= {self.iou:g}" + (", difficult counted" if self.difficult == "count" else "")


class ScoreOptions(MatchOptions):
    score: Annotated[float, about("Detections with this score or more are kept.")] = 0.25

    def __post_init__(self) -> None:
        if not isfinite(self.score):
            raise ValueError(f"`score` must be a finite number, not {self.score}.")

    def in_words(self) -> str:
        return f"score >= {self.score}, {super().in_words()}"


def analysis(name: str, summary: str, options: type[MatchOptions], package: str) -> Metric:
    """A metric whose code, `compute` in the package's `metric` module, is imported only when it runs."""

    def compute(pair: Pair, chosen: MatchOptions) -> MetricResult:
        own: Callable[[Pair, MatchOptions], MetricResult] = import_module(f"{package}.metric").compute
        return own(pair, chosen)

    return Metric(name=name, summary=summary, options=options, compute=compute)
