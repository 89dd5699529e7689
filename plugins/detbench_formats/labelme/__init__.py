"""LabelMe JSON: one file an image."""

import re
from functools import partial

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Source, hookimpl
from detbench_formats.shared.priorities import TOOL_FILES
from detbench_formats.shared.subfolders import files_of_format


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="labelme",
            summary="LabelMe JSON, one file an image.",
            read=deferred("detbench_formats.labelme.reader:read"),
            recognize=recognize,
            priority=TOOL_FILES,
            file_suffix=".json",
            score_advice="Add a `score` to each shape.",
            write=deferred("detbench_formats.labelme.writer:write"),
            stores=["score", "crowd", "difficult", "empty-images", "image-sizes"],
        )
    ]


def _is_labelme(source: Source, file: str) -> bool:
    head = source.head(file)
    return head.lstrip().startswith("{") and bool(re.search(r'"(shapes|imagePath|imageData)"\s*:', head))


def json_files(source: Source) -> list[str]:
    return files_of_format(source, ".json", partial(_is_labelme, source))


def recognize(source: Source) -> bool:
    return any(_is_labelme(source, file) for file in json_files(source)[:5])
