"""Plain text: one file an image, with rows of `class [score] box`, as the Padilla and Cartucho tools have them."""

from typing import Annotated, Literal

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Options, Source, about, hookimpl
from detbench_formats.shared.first_rows import (
    NUMBER,
    could_be_results,
    first_row,
    is_class_index,
    layout_file,
    without_class_list,
)
from detbench_formats.shared.priorities import PLAIN_TEXT
from detbench_formats.shared.subfolders import files_of_format

DIFFICULT = "difficult"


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
            read=deferred("detbench_formats.text.reader:read"),
            recognize=recognize,
            priority=PLAIN_TEXT,
            file_suffix=".txt",
            score_advice="Write each row as `class score` and the four numbers of the box.",
            write=deferred("detbench_formats.text.writer:write"),
            stores=["score", "difficult", "empty-images"],
        )
    ]


def row_files(source: Source) -> list[str]:
    return without_class_list(files_of_format(source, ".txt", lambda file: bool(_first_box_row(source, [file]))))


def _first_box_row(source: Source, files: list[str]) -> list[str] | None:
    """The words of the first row, if it ends in a box."""
    words = first_row(source, files) or []
    words = words[:-1] if words and words[-1].lower() == DIFFICULT else words
    return words if len(words) >= 5 and all(map(NUMBER.fullmatch, words[-4:])) else None


def recognize(source: Source) -> bool:
    """Rows that start with a class number are left to `yolo`, and those that start with an image to `voc-results`."""
    files = row_files(source)
    if files and layout_file(source):
        return True
    words = _first_box_row(source, files)
    return words is not None and not is_class_index(words[0]) and not could_be_results(files, words)
