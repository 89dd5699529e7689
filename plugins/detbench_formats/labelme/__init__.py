"""LabelMe JSON: one file an image."""

import re
from functools import partial
from pathlib import Path

from detbench.plugin import Dataset, Format, Options, Source, hookimpl
from detbench_formats.shared.priorities import TOOL_FILES
from detbench_formats.shared.subfolders import files_of_format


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


def _is_labelme(source: Source, file: str) -> bool:
    head = source.head(file)
    return head.lstrip().startswith("{") and bool(re.search(r'"(shapes|imagePath|imageData)"\s*:', head))


def _json_files(source: Source) -> list[str]:
    return files_of_format(source, ".json", partial(_is_labelme, source))


def recognize(source: Source) -> bool:
    return any(_is_labelme(source, file) for file in _json_files(source)[:5])


def read(source: Source, options: Options) -> Dataset:
    from detbench_formats.labelme.reader import read_files

    return read_files(source, _json_files(source))


def write(dataset: Dataset, folder: Path) -> None:
    from detbench_formats.labelme.writer import write_folder

    write_folder(dataset, folder)
