"""LabelMe JSON: one file an image."""

import re
from pathlib import Path

from detbench.plugin import Dataset, Format, Options, Source, hookimpl
from detbench_formats._priorities import TOOL_FILES


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="labelme",
            summary="LabelMe JSON, one file an image.",
            read=read,
            recognize=recognize,
            priority=TOOL_FILES,
            file_suffix=".json",
            score_advice="Add a `score` to each shape.",
            write=write,
            stores=["score", "crowd", "difficult", "empty-images", "image-sizes"],
        )
    ]


def recognize(source: Source) -> bool:
    heads = map(source.head, source.files(".json")[:5])
    own = (head.lstrip().startswith("{") and re.search(r'"(shapes|imagePath|imageData)"\s*:', head) for head in heads)
    return any(own)


def read(source: Source, options: Options) -> Dataset:
    from detbench_formats.labelme.reader import read_files

    return read_files(source)


def write(dataset: Dataset, folder: Path) -> None:
    from detbench_formats.labelme.writer import write_folder

    write_folder(dataset, folder)
