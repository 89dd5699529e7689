"""Reads and writes DOTA's label files."""

import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import quoted
from detbench.hooks.shapes import RotatedBoxes
from detbench.plugin import Classes, Dataset, Images, InputError, Options, Places, Source
from detbench_formats.dota import HEADER_STARTS, HEADERS, LABEL_FOLDER, label_files
from detbench_formats.shared.bulk_text import (
    class_names,
    difficult_or_crowd,
    joined_by,
    number_rows,
    picked,
    write_files,
)
from detbench_formats.shared.corners import corner_rows
from detbench_formats.shared.file_names import image_paths
from detbench_formats.shared.first_rows import NUMBER, without_class_list
from detbench_formats.shared.lines import bad_row, read_lines, read_numbers
from detbench_formats.shared.subfolders import image_files, no_files
from detbench_formats.shared.values import distinct

CLASS_AND_FLAG = re.compile(r"(\S+)(?:\s+(\d+))?\s*")
UNKNOWN = "null"


def read(source: Source, options: Options) -> Dataset:
    if not (files := without_class_list(label_files(source))):
        raise no_files(source, ".txt")
    files, paths, notes = image_files(source, files)
    lines, places = read_lines(source, files)
    is_header = np.array([line.startswith(HEADER_STARTS) for line in lines], dtype=np.bool_)
    attributes = _image_attributes(list(compress(lines, is_header)), places.take(np.flatnonzero(is_header)))
    lines = list(compress(lines, ~is_header))
    places = places.take(np.flatnonzero(~is_header))

    endings, ending = distinct(["".join(line.split(None, 8)[8:]) for line in lines])
    names = []
    flags = []
    for position, text in enumerate(endings):
        if not (match := CLASS_AND_FLAG.fullmatch(text)):
            row = int(np.argmax(ending == position))
            cause = f"expected eight numbers, a class without spaces and perhaps 0 or 1, got {quoted(lines[row])}."
            raise bad_row(cause, places.describe(row), source.origin)
        names.append(match[1])
        flags.append(bool((match[2] or "").strip("0")))
    names, label = distinct(names)
    rotated = RotatedBoxes(read_numbers(lines, places, first=8).reshape(-1, 4, 2))
    return Dataset(
        image=places.file,
        label=label[ending],
        boxes=rotated.enclosing(),
        shapes={"rotated": rotated},
        boxes_derived=True,
        difficult=np.array(flags, dtype=np.bool_)[ending],
        images=Images(names=[path.replace(f"{LABEL_FOLDER}/", "") for path in paths], attributes=attributes),
        classes=Classes(names=names),
        notes=notes,
        places=places,
    )


def _image_attributes(headers: Sequence[str], places: Places) -> dict[str, NDArray[Any]]:
    columns: dict[str, list[Any]] = {}
    for header, image in zip(headers, places.file.tolist(), strict=True):
        name, _, text = header.partition(":")
        if name not in columns:
            columns[name] = [None] * len(places.files)
        text = text.strip()
        if name == "gsd":
            columns[name][image] = float(text) if NUMBER.fullmatch(text) else None
        elif text not in ("", UNKNOWN):
            columns[name][image] = text
    return {
        name: np.array(values, np.float64 if name == "gsd" and None not in values else object)
        for name, values in columns.items()
    }


def write(dataset: Dataset, folder: Path) -> None:
    if dataset.score is not None:
        cause = "has scores, and dota holds ground truth only."
        raise InputError(cause, place=dataset.origin, remedy="Use `dota-results`.")
    names = class_names(dataset, lambda name: name.split() == [name], "is not one word, as DOTA's rows need")
    flags = difficult_or_crowd(dataset).astype(np.int64).tolist()
    lines = list(map("{} {} {}\n".format, number_rows(corner_rows(dataset)), picked(names, dataset.label), flags))
    files = [f"{path}.txt" for path in image_paths(dataset, reserved=["classes"])]
    texts = joined_by(dataset.image, len(files), lines)
    for name in reversed(HEADERS):
        if name in dataset.images.attributes:
            values = dataset.images.attributes[name].tolist()
            texts = [_header(name, value) + text for value, text in zip(values, texts, strict=True)]
    write_files(folder, files, texts)


def _header(name: str, value: object) -> str:
    return f"{name}:{UNKNOWN if value is None else ' '.join(str(value).split())}\n"
