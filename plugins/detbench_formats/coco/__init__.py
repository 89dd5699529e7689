"""COCO JSON: a whole dataset, or a list of results."""

from pathlib import Path
from typing import Annotated, Literal

from detbench.plugin import Dataset, Format, Source, WriteOptions, Written, about, hookimpl
from detbench_formats.coco.reader import holds_coco, json_files, read
from detbench_formats.shared.runs import run_output


class CocoWriteOptions(WriteOptions):
    style: Annotated[
        Literal["auto", "instances", "results"],
        about("A whole dataset or a list of results. auto: a list for detections that have the ground truth's ids."),
    ] = "auto"


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="coco",
            summary="COCO instances JSON and results JSON.",
            read=read,
            recognize=recognize,
            score_advice="Add a `score` to each record.",
            write=write,
            write_options=CocoWriteOptions,
            stores=["score", "area", "crowd", "difficult", "empty-images", "image-sizes", "ids", "extras.ignore"],
        )
    ]


def recognize(source: Source) -> bool:
    if run_output(source) == "labels":
        return False
    return any(json_files(source)) if source.path.is_dir() else holds_coco(source, str(source.path))


def write(dataset: Dataset, path: Path, options: CocoWriteOptions) -> Written:
    from detbench_formats.coco.writer import write_file

    return write_file(dataset, path, options)
