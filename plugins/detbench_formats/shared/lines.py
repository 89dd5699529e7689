"""Text files with one box a line."""

import re
from collections.abc import Sequence
from itertools import compress, takewhile
from pathlib import Path

import numpy as np

from detbench.hooks.helpers import Floats, Ints, Origin, file_stem, quoted
from detbench.plugin import InputError, Places, Source
from detbench_formats.shared.values import parse_each, parse_number

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
DEVKIT_NAME = re.compile(r"(?:comp\d.*?_)?det_[^_]+_(.+)", re.IGNORECASE)
"""The stem of a VOC result file, with its class."""
DOTA_PREFIX = "Task1_"
"""What stands before the class in the name of a DOTA result file."""
LAYOUT_FILE = "detbench-text.yaml"
"""Written beside plain text rows, to say what they cannot: the box format, and whether there are scores."""


def layout_file(source: Source) -> Path | None:
    file = (source.path if source.path.is_dir() else source.path.parent) / LAYOUT_FILE
    return file if file.is_file() else None


def without_class_list(files: list[str]) -> list[str]:
    """LabelImg keeps a classes.txt among the files of the images."""
    return [file for file in files if file_stem(file).lower() != "classes"]


def has_devkit_name(file: str) -> bool:
    return bool(DEVKIT_NAME.fullmatch(file_stem(file)))


def read_lines(source: Source, files: Sequence[str]) -> tuple[list[str], Places]:
    """The lines of all the files, less blank ones, and where each stands."""
    lines: list[str] = []
    per_file = np.zeros(len(files), dtype=np.int64)
    for position, file in enumerate(source.track(files)):
        file_lines = source.text(file).splitlines()
        per_file[position] = len(file_lines)
        lines += file_lines
    file_of_line = np.repeat(np.arange(len(files)), per_file)
    number = np.arange(1, len(lines) + 1) - (np.cumsum(per_file) - per_file)[file_of_line]
    filled = list(map(bool, map(str.strip, lines)))
    return list(compress(lines, filled)), Places(files, file_of_line, number).take(np.flatnonzero(filled))


def first_row(source: Source, files: Sequence[str]) -> list[str] | None:
    """The words of the first line that is not blank, for recognising a format."""
    for file in files:
        if text := source.head(file).strip():
            return text.splitlines()[0].replace('"', "").split()
    return None


def is_class_index(word: str) -> bool:
    """As against an image name such as 000001 or 2007_000027."""
    whole, _, decimals = word.partition(".")
    return whole.isdecimal() and len(whole) <= 4 and (bool(decimals) or whole == str(int(whole)))


def is_kitti_row(words: Sequence[str] | None) -> bool:
    """A class name and 14 numbers, or 15 with a score. The second of them, the occlusion, is a small whole number."""
    if words is None or len(words) < 15:
        return False
    numbers = list(takewhile(NUMBER.fullmatch, reversed(words)))[::-1]
    return len(words) > len(numbers) in (14, 15) and float(numbers[1]) in range(-1, 4)


def could_be_results(files: Sequence[str], words: Sequence[str]) -> bool:
    """Whether files with this first row are named after classes, as VOC result files are, and not after images."""
    if has_devkit_name(files[0]) or (file_stem(files[0]).startswith(DOTA_PREFIX) and len(words) >= 10):
        return True
    # `dog 0.9 ...` in 0001.txt has the shape of `0001 0.9 ...` in dog.txt. Images are numbered; classes seldom are.
    numbered_files = sum(map(_has_digit, map(file_stem, files))) > len(files) / 2
    return len(words) == 6 and bool(NUMBER.fullmatch(words[1])) and (_has_digit(words[0]) or not numbered_files)


def _has_digit(name: str) -> bool:
    return any(map(str.isdecimal, name))


def _table(lines: Sequence[str], columns: range | None = None) -> Floats:
    return np.loadtxt(lines, ndmin=2, comments=None, quotechar='"', usecols=columns)


def read_numbers(lines: Sequence[str], places: Places, last: int = 0, first: int | None = None) -> Floats:
    """(lines, columns) from lines of one width, or from the `last` or the `first` columns of any lines."""
    if not lines:
        return np.empty((0, first or last))
    try:
        return _table(lines, range(-last, first or 0) or None)
    except ValueError as error:
        parse_each(lines, lambda line: _check_numbers(line.split()[-last:first]), object, places.describe)
        raise InputError(f"{error}.", place=f"{places.describe(0)} or later", remedy="Correct it.") from error


def _check_numbers(words: list[str]) -> None:
    for word in words:
        parse_number(word.strip('"'), "a value")


def text_before_numbers(lines: Sequence[str], count: int, expected: str, places: Places, origin: Origin) -> list[str]:
    """What stands before the last `count` words of each line: a name, which may hold spaces."""
    try:
        return [line.rsplit(None, count)[-1 - count] for line in lines]
    except IndexError:
        row = next(row for row, line in enumerate(lines) if len(line.split()) <= count)
        cause = f"expected {expected}, got {quoted(lines[row])}."
        raise origin.error(cause, "Correct it, or check {setting}.", "format", place=places.describe(row)) from None


def read_numbers_by_width(lines: Sequence[str], places: Places) -> list[tuple[Ints, Floats]]:
    """For each number of columns that occurs: its rows, and their numbers."""
    try:
        return [(np.arange(len(lines)), _table(lines))] if lines else []
    except ValueError:
        widths = np.array([len(line.split()) for line in lines])
        groups = [np.flatnonzero(widths == width) for width in np.unique(widths)]
        return [(rows, read_numbers([lines[row] for row in rows.tolist()], places.take(rows))) for rows in groups]
