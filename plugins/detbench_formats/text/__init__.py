"""Plain text: one file an image, with rows of `class [score] box`, as the Padilla and Cartucho tools have them."""

import re
from pathlib import Path
from typing import Annotated, Literal

from detbench.plugin import Dataset, Format, Options, Source, about, file_stem, hookimpl
from detbench_formats._folders import has_main_format
from detbench_formats._lines import DEVKIT_NAME, first_row, is_class_index

LAYOUT_FILE = "detbench-text.yaml"
"""Written beside the rows, to say what they cannot: the box format, and whether there are scores."""
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class TextOptions(Options):
    score_column: Annotated[Literal["second", "last"], about("Where a detection's row has its score.")] = "second"
    scores: Annotated[
        bool | None, about("Whether rows have scores, where class names that end in a number hide it.")
    ] = None


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="text",
            summary="One txt an image, with rows of `class [score] box`.",
            options=TextOptions,
            read=read,
            recognize=recognize,
            score_advice="Write each row as `class score` and the four numbers of the box.",
            write=write,
            stores=["score", "difficult", "empty-images"],
        )
    ]


def row_files(source: Source) -> list[str]:
    return [file for file in source.files(".txt") if file_stem(file).lower() != "classes"]


def layout_file(source: Source) -> Path | None:
    file = (source.path if source.path.is_dir() else source.path.parent) / LAYOUT_FILE
    return file if file.is_file() else None


def recognize(source: Source) -> bool:
    """Rows that start with a class number are left to `yolo`, and those that start with an image to `voc-results`."""
    files = row_files(source)
    if files and layout_file(source):
        return True
    words = first_row(source, files) or []
    words = words[:-1] if words[-1:] == ["difficult"] else words
    if len(words) < 5 or is_class_index(words[0]) or not all(map(NUMBER.fullmatch, words[-4:])):
        return False
    if DEVKIT_NAME.fullmatch(file_stem(files[0])) or has_main_format(source):
        return False
    # `dog 0.9 ...` in 0001.txt has the shape of `0001 0.9 ...` in dog.txt. Images are numbered; classes seldom are.
    could_be_results = len(words) == 6 and NUMBER.fullmatch(words[1])
    numbered_files = sum(map(_has_digit, map(file_stem, files))) > len(files) / 2
    return not could_be_results or (numbered_files and not _has_digit(words[0]))


def _has_digit(name: str) -> bool:
    return any(map(str.isdecimal, name))


def read(source: Source, options: TextOptions) -> Dataset:
    from detbench_formats.text.reader import read_files

    return read_files(source, options)


def write(dataset: Dataset, folder: Path) -> None:
    from detbench_formats.text.writer import write_folder

    write_folder(dataset, folder)
