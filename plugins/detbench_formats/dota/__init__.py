"""DOTA's labels: one file an image, with rows of `x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]` in pixels."""

import os
from itertools import groupby

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Source, hookimpl
from detbench_formats.shared.first_rows import NUMBER, first_row, without_class_list
from detbench_formats.shared.priorities import DOTA

HEADERS = ("imagesource", "gsd")
HEADER_STARTS = tuple(f"{name}:" for name in HEADERS)
LABEL_FOLDER = "labelTxt"


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="dota",
            summary="DOTA labels: one txt an image, with four corners a row.",
            read=deferred("detbench_formats.dota.files:read"),
            recognize=recognize,
            priority=DOTA,
            file_suffix=".txt",
            score_advice="DOTA keeps detections in one file a class, which is the format dota-results.",
            write=deferred("detbench_formats.dota.files:write"),
            stores=["difficult", "empty-images", "rotated", "rotated.quadrilaterals"],
        )
    ]


def label_files(source: Source) -> list[str]:
    """Where there are folders named labelTxt, the text files beside them are lists and results."""
    files = source.files_below(".txt")
    folder = f"{os.sep}{LABEL_FOLDER}{os.sep}"
    return [file for file in files if folder in file] or files


def recognize(source: Source) -> bool:
    """Every folder must fit: Ultralytics keeps DOTA's own files in a folder beside those that it made of them."""
    folders = groupby(label_files(source), os.path.dirname)
    rows = filter(None, (first_row(source, without_class_list(list(files))) for _, files in folders))
    return _is_first_row(next(rows, [])) and all(map(_is_first_row, rows))


def _is_first_row(words: list[str]) -> bool:
    if len(words) in (9, 10) and all(map(NUMBER.fullmatch, words[:8])):
        return not NUMBER.fullmatch(words[8])
    return bool(words) and words[0].startswith(HEADER_STARTS)
