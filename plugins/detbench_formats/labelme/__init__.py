"""LabelMe JSON: one file an image."""

import re
from functools import partial
from typing import Annotated

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Options, Source, about, hookimpl
from detbench_formats.shared.priorities import TOOL_FILES
from detbench_formats.shared.subfolders import files_of_format

SHAPES = ("mask", "mask.parts", "mask.rle", "keypoints", "rotated", "rotated.quadrilaterals")


class LabelMeOptions(Options):
    keypoint_names: Annotated[
        tuple[str | int, ...] | None, about("The labels of the points, in the model's order.")
    ] = None


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="labelme",
            summary="LabelMe JSON, one file an image.",
            options=LabelMeOptions,
            read=deferred("detbench_formats.labelme.reader:read"),
            recognize=recognize,
            priority=TOOL_FILES,
            file_suffix=".json",
            score_advice="Add a `score` to each shape.",
            write=deferred("detbench_formats.labelme.writer:write"),
            stores=["score", "crowd", "difficult", "empty-images", "image-sizes", *SHAPES],
        )
    ]


def _is_labelme(source: Source, file: str) -> bool:
    head = source.head(file)
    return head.lstrip().startswith("{") and bool(re.search(r'"(shapes|imagePath|imageData)"\s*:', head))


def json_files(source: Source) -> list[str]:
    return files_of_format(source, ".json", partial(_is_labelme, source))


def recognize(source: Source) -> bool:
    return any(_is_labelme(source, file) for file in json_files(source)[:5])
