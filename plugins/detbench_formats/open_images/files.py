"""Tells the files of an Open Images dataset apart, and finds those that belong together."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from detbench.hooks.helpers import examples
from detbench.plugin import Source, about
from detbench_formats.shared.headers import SUFFIXES, Header, TableOptions, find_header, table_files

CORNERS = ("XMin", "YMin", "XMax", "YMax")
FLAGS = {"IsOccluded": "occluded", "IsTruncated": "truncated", "IsDepiction": "depiction", "IsInside": "inside"}
"""Columns, and the extras that they become."""
MID = re.compile(r"/[a-z]/\w+")


class OpenImagesOptions(TableOptions):
    labels: Annotated[Path | None, about("The file of image-level labels. Default: the one beside the boxes.")] = None
    descriptions: Annotated[Path | None, about("The file that names the MIDs. Default: the one beside them.")] = None
    look_beside: Annotated[bool, about("Whether to look for labels and descriptions beside the boxes.")] = True


def folded(cell: str) -> str:
    """Punctuation stays: a table with `image_id` and `x_min` is plain CSV, in pixels."""
    return cell.lower().replace(" ", "")


def _has(cells: Sequence[str], *names: str) -> bool:
    return set(map(folded, names)) <= set(map(folded, cells))


def is_box_header(cells: Sequence[str]) -> bool:
    return _has(cells, "ImageID", "LabelName", *CORNERS) or _has(cells, "ImageID", "PredictionString")


def is_label_header(cells: Sequence[str]) -> bool:
    return _has(cells, "ImageID", "LabelName", "Confidence") and not _has(cells, "XMin")


def is_description(cells: Sequence[str]) -> bool:
    return len(cells) == 2 and bool(MID.fullmatch(cells[0]))


def box_files(source: Source) -> dict[str, Header]:
    return {file: header for file in table_files(source) if (header := find_header(source, file, is_box_header))}


def labels_beside(source: Source, boxes: str) -> str | None:
    """The human-verified labels of the boxes' own split."""
    files = [
        file
        for file in _beside(source, boxes)
        if _splits(file) in (_splits(boxes), set())
        and "machine" not in os.path.basename(file)
        and find_header(source, file, is_label_header)
    ]
    return _only(files, "labels", source)


def descriptions_beside(source: Source, boxes: str) -> str | None:
    """Of the lists that Open Images offers, that of the classes with boxes."""
    files = [
        file
        for file in _beside(source, boxes)
        if "class" in os.path.basename(file).lower() and find_header(source, file, is_description)
    ]
    return _only([file for file in files if "boxable" in os.path.basename(file)] or files, "descriptions", source)


def _beside(source: Source, file: str) -> list[str]:
    given = source.origin.path if Path(file) == source.path else None  # The source's path may be a temporary copy.
    return source.files(*SUFFIXES, folder=(given or Path(file)).parent)


def _splits(file: str) -> set[str]:
    return set(re.findall(r"(?<![a-z])(train|val|test)", os.path.basename(file).lower()))


def _only(files: Sequence[str], option: str, source: Source) -> str | None:
    if len(files) > 1:
        cause = f"several files could hold its {option} ({examples(map(os.path.basename, files))})."
        remedy = f"Set {{setting}} to one, or {source.origin.setting('look_beside', False)}."
        raise source.origin.error(cause, remedy, option)
    return files[0] if files else None
