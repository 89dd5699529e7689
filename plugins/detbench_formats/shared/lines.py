"""Text files with one box a line."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from detbench.hooks.helpers import Floats, Ints, file_stem
from detbench.plugin import InputError, Places, Source
from detbench_formats.shared.values import parse_number

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
DEVKIT_NAME = re.compile(r"(?:comp\d.*?_)?det_[^_]+_(.+)", re.IGNORECASE)
"""The stem of a VOC result file, with its class."""


def read_lines(source: Source, files: Sequence[str]) -> tuple[list[str], Places]:
    """The lines of all the files, less blank ones, and where each stands."""
    lines: list[str] = []
    per_file = np.zeros(len(files), dtype=np.int64)
    for position, file in enumerate(source.track(files)):
        own = source.text(file).splitlines()
        per_file[position] = len(own)
        lines += own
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


def could_be_results(files: Sequence[str], words: Sequence[str]) -> bool:
    """Whether files with this first row are named after classes, as VOC result files are, and not after images."""
    if DEVKIT_NAME.fullmatch(file_stem(files[0])):
        return True
    # `dog 0.9 ...` in 0001.txt has the shape of `0001 0.9 ...` in dog.txt. Images are numbered; classes seldom are.
    numbered_files = sum(map(_has_digit, map(file_stem, files))) > len(files) / 2
    return len(words) == 6 and bool(NUMBER.fullmatch(words[1])) and (_has_digit(words[0]) or not numbered_files)


def _has_digit(name: str) -> bool:
    return any(map(str.isdecimal, name))


def _table(lines: Sequence[str], columns: range | None = None) -> Floats:
    return np.loadtxt(lines, ndmin=2, comments=None, quotechar='"', usecols=columns)


def read_numbers(lines: Sequence[str], places: Places, last: int | None = None) -> Floats:
    """(lines, columns) from lines of one width, or from the `last` columns of any lines."""
    if not lines:
        return np.empty((0, last or 0))
    try:
        return _table(lines, range(-last, 0) if last else None)
    except ValueError as error:
        for row, line in enumerate(lines):
            try:
                for word in line.split()[-(last or 0) :]:
                    parse_number(word.strip('"'), "a value")
            except ValueError as cause:
                raise InputError(f"{places.describe(row)}: {cause}") from error
        raise InputError(f"{places.describe(0)} or later: {error}. Correct it.") from error


def read_numbers_by_width(lines: Sequence[str], places: Places) -> list[tuple[Ints, Floats]]:
    """For each number of columns that occurs: its rows, and their numbers."""
    try:
        return [(np.arange(len(lines)), _table(lines))] if lines else []
    except ValueError:
        widths = np.array([len(line.split()) for line in lines])
        groups = [np.flatnonzero(widths == width) for width in np.unique(widths)]
        return [(rows, read_numbers([lines[row] for row in rows.tolist()], places.take(rows))) for rows in groups]
