"""The images with the most mistakes, and the verdict on every box."""

from typing import Annotated

from msgspec import Meta

from detbench.plugin import Metric, about, hookimpl
from detbench_metrics.shared.analysis import PictureCount, ScoreOptions, analysis


class WorstImagesOptions(ScoreOptions):
    top: Annotated[int, Meta(ge=1), about("How many images the table lists.")] = 10
    pictures: Annotated[
        PictureCount | None, about("How many of the worst images a report may draw. Unset: 12, and each class's worst.")
    ] = None


@hookimpl
def provide_metrics() -> list[Metric]:
    summary = "Images ranked by misses and false positives, and every box's verdict."
    return [analysis("worst-images", summary, WorstImagesOptions, __name__)]
