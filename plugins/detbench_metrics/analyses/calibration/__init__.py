"""Whether scores can be read as the chance that a detection is right."""

from typing import Annotated

from msgspec import Meta

from detbench.plugin import Metric, about, hookimpl
from detbench_metrics.shared.analysis import ScoreOptions, analysis, tally_of


class CalibrationOptions(ScoreOptions):
    score: Annotated[float, Meta(ge=0, le=1), about("Detections with this confidence score or more are kept.")] = 0.0
    bins: Annotated[int, Meta(ge=1, le=100), about("Bins of equal width between the scores 0 and 1.")] = 10


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "Expected calibration error and the reliability curve."
    return [analysis("calibration", summary, CalibrationOptions, __name__, tally=tally_of(__name__))]
