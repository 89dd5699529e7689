"""The confusion matrix between classes, with background."""

from typing import Annotated

from msgspec import Meta

from detbench.plugin import Metric, about, hookimpl
from detbench_metrics.shared.analysis import PictureCount, ScoreOptions, analysis, tally_of


class ConfusionOptions(ScoreOptions):
    top: Annotated[int, Meta(ge=1), about("How many of the largest confusions each table lists.")] = 10
    pictures: Annotated[PictureCount, about("How many images with confusions a report may draw.")] = 30


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "Which classes are taken for which, or for background."
    return [analysis("confusion", summary, ConfusionOptions, __name__, needs_scores=False, tally=tally_of(__name__))]
