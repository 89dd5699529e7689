"""Probable faults in the ground truth, as the detections suggest them."""

from typing import Annotated

from msgspec import Meta

from detbench.plugin import Metric, about, hookimpl
from detbench_metrics.shared.analysis import MatchOptions, PictureCount, analysis


class LabelIssueOptions(MatchOptions):
    min_suspicion: Annotated[float, Meta(gt=0, le=1), about("Issues with a lower suspicion are left out.")] = 0.5
    top: Annotated[int, Meta(ge=1), about("How many issues the table lists.")] = 10
    pictures: Annotated[PictureCount, about("How many images with issues a report may draw.")] = 30


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "Probable faults in the ground truth: missing objects, wrong classes, loose boxes and duplicates."
    return [analysis("label-issues", summary, LabelIssueOptions, __name__, needs_ids=True)]
