"""PASCAL VOC XML: one file an image."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Source, WriteOptions, about, hookimpl
from detbench_formats.shared.subfolders import files_of_format


class VocWriteOptions(WriteOptions):
    box_format: Annotated[Literal["xyxy", "xywh"], about("Corners, or x_left_top y_left_top width height.")] = "xyxy"


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="voc",
            summary="PASCAL VOC XML, with corner, width/height or roLabelImg's boxes.",
            read=deferred("detbench_formats.voc.reader:read"),
            recognize=recognize,
            file_suffix=".xml",
            score_advice="Add a <score> to each <object>.",
            write=deferred("detbench_formats.voc.writer:write"),
            write_options=VocWriteOptions,
            stores=["score", "difficult", "empty-images", "image-sizes", "extras.pose", "extras.truncated", "rotated"],
        )
    ]


def is_voc(source: Source, file: str) -> bool:
    return bool(re.search(r"<(\w+:)?annotation[\s>/]", source.head(file), re.IGNORECASE))


def xml_files(source: Source) -> tuple[Path, list[str]]:
    """The path itself or, in a VOC root, its Annotations folder; and the files there."""
    fits = partial(is_voc, source)
    for folder in source.folders():
        if folder.name.lower() == "annotations" and (files := files_of_format(source, ".xml", fits, folder)):
            return folder, files
    return source.path, files_of_format(source, ".xml", fits)


def recognize(source: Source) -> bool:
    _, files = xml_files(source)
    return any(is_voc(source, file) for file in files[:5])
