"""Reads and writes rows of `class truncated occluded alpha left top right bottom`, seven 3D numbers and a score."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detbench.hooks.helpers import Floats, Ints, quoted
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Options, Places, Source
from detbench_formats.kitti import UNKNOWN_ATTRIBUTES, label_files
from detbench_formats.shared.bulk_text import class_names, joined_by, number_rows, picked, write_files
from detbench_formats.shared.file_names import image_stems
from detbench_formats.shared.first_rows import NUMBER
from detbench_formats.shared.lines import bad_row, read_lines, read_numbers_by_width
from detbench_formats.shared.subfolders import image_files, no_files
from detbench_formats.shared.values import distinct, number_or_nan, whole_scores

NUMBERS = 14  # without a score
UNKNOWN_3D = (-1, -1, -1, -1000, -1000, -1000, -10)
"""The devkit's dimensions, location and rotation for an object that has none."""


def read(source: Source, options: Options) -> Dataset:
    if not (all_files := label_files(source)):
        raise no_files(source, ".txt")
    files, image_names, notes = image_files(source, all_files)
    lines, places = read_lines(source, files)
    names, label, texts = _classes_and_rest(lines, places)
    numbers = _numbers(texts, places, source)
    score = whole_scores(numbers[:, NUMBERS].copy(), places, source)
    if score is not None and source.origin.role == "ground_truth" and (score == 1).all():  # As some exporters write it.
        score = None
    truncated, occluded, alpha = numbers[:, :3].T.copy()
    if count := int((numbers[:, 7:10] > 0).all(axis=1).sum()):
        source.unread["3D boxes"] = count
    return Dataset(
        image=places.file,
        label=label,
        boxes=Boxes(numbers[:, 3:7].copy(), "xyxy"),
        images=Images(names=image_names),
        classes=Classes(names=names),
        score=score,
        extras={"truncated": truncated, "occluded": _whole_if_possible(occluded), "alpha": alpha},
        notes=notes,
        places=places,
    )


def _classes_and_rest(lines: Sequence[str], places: Places) -> tuple[list[str], Ints, list[str]]:
    """A class name runs up to the first number, so it may hold spaces."""
    names = []
    texts = []
    for row, line in enumerate(lines):
        try:
            name, rest = line.split(None, 1)
            while rest[0] not in "01-" and not NUMBER.fullmatch(rest.split(None, 1)[0]):
                word, rest = rest.split(None, 1)
                name = f"{name} {word}"
        except ValueError:
            cause = f"expected a class and {NUMBERS} numbers, got {quoted(line)}."
            raise InputError(cause, place=places.describe(row), remedy="Correct it, or check the format.") from None
        names.append(name)
        texts.append(rest)
    return *distinct(names), texts


def _numbers(texts: Sequence[str], places: Places, source: Source) -> Floats:
    """(rows, 15), with NaN for a missing score."""
    numbers = np.full((len(texts), NUMBERS + 1), np.nan)
    for rows, values in read_numbers_by_width(texts, places):
        width = values.shape[1]
        if width not in (NUMBERS, NUMBERS + 1):
            cause = f"expected a class and {NUMBERS} numbers, or {NUMBERS + 1} with a score, but got {width}."
            raise bad_row(cause, places.describe(rows[0]), source.origin)
        numbers[rows, :width] = values
    return numbers


def _whole_if_possible(numbers: Floats) -> Floats | Ints:
    return numbers.astype(np.int64) if np.isin(numbers, np.arange(-1, 4)).all() else numbers


def write(dataset: Dataset, folder: Path) -> None:
    names = class_names(dataset, _is_writable, "would not be read back from a KITTI row")
    columns = [
        *(_attribute(dataset, name, unknown) for name, unknown in UNKNOWN_ATTRIBUTES.items()),
        dataset.in_units(normalized=False).boxes.to("xyxy"),
        np.tile(UNKNOWN_3D, (len(dataset), 1)),
        *([] if dataset.score is None else [dataset.score]),
    ]
    lines = list(map("{} {}\n".format, picked(names, dataset.label), number_rows(np.column_stack(columns))))
    files = [f"{stem}.txt" for stem in image_stems(dataset, reserved=["classes"])]
    write_files(folder, files, joined_by(dataset.image, len(files), lines))


def _is_writable(name: str) -> bool:
    words = name.split()
    has_number = any(word[0] in "01-" or NUMBER.fullmatch(word) for word in words[1:])
    return bool(words) and name == " ".join(words) and not has_number


def _attribute(dataset: Dataset, name: str, unknown: int) -> Floats:
    column = dataset.extras.get(name, np.full(len(dataset), unknown))
    if column.dtype == object:
        column = np.array([value if isinstance(value, bool) else number_or_nan(value) for value in column], np.float64)
    return np.where(np.isfinite(column), column, unknown).astype(np.float64)
