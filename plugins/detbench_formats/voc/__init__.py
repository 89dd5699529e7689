"""PASCAL VOC XML: one file an image."""

import re
from pathlib import Path
from typing import Annotated, Literal

from detbench.plugin import Dataset, Format, Options, Source, WriteOptions, Written, about, hookimpl


class VocWriteOptions(WriteOptions):
    box_format: Annotated[Literal["xyxy", "xywh"], about("Corners, or x_left_top y_left_top width height.")] = "xyxy"


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="voc",
            summary="PASCAL VOC XML, with corner or width/height boxes.",
            read=read,
            recognize=recognize,
            file_suffix=".xml",
            score_advice="Add a <score> to each <object>.",
            write=write,
            write_options=VocWriteOptions,
            stores=["score", "difficult", "empty-images", "image-sizes", "extras.pose", "extras.truncated"],
        )
    ]


def _xml_files(source: Source) -> list[str]:
    """Those of the path itself or, in a VOC root, of its Annotations folder."""
    return source.files(".xml", folder=source.path / "Annotations") or source.files(".xml")


def recognize(source: Source) -> bool:
    return any(re.search(r"<(\w+:)?annotation[\s>/]", source.head(file)) for file in _xml_files(source)[:5])


def read(source: Source, options: Options) -> Dataset:
    from detbench_formats.voc.reader import read_files  # Only now is lxml needed.

    return read_files(source, _xml_files(source))


def write(dataset: Dataset, folder: Path, options: VocWriteOptions) -> Written:
    from detbench_formats.voc.writer import write_folder

    return write_folder(dataset, folder, options)
