"""Text files with one box a line."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from detbench.hooks.helpers import Floats, Ints, Origin, quoted
from detbench.plugin import InputError, Places, Source
from detbench_formats.shared.values import parse_each, parse_number


class RowGroup(NamedTuple):
    """The rows that have one number of columns."""

    rows: Ints
    numbers: Floats  # (rows, width)

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1])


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
        raise bad_row(f"expected {expected}, got {quoted(lines[row])}.", places.describe(row), origin) from None


def read_numbers_by_width(lines: Sequence[str], places: Places) -> list[RowGroup]:
    """A group for each number of columns that occurs, narrowest first."""
    try:
        return [RowGroup(np.arange(len(lines)), _table(lines))] if lines else []
    except ValueError:
        widths = np.array([len(line.split()) for line in lines])
    groups = []
    for width in np.unique(widths):
        rows = np.flatnonzero(widths == width)
        groups.append(RowGroup(rows, read_numbers([lines[row] for row in rows.tolist()], places.take(rows))))
    return groups


def bad_row(cause: str, place: str, origin: Origin) -> InputError:
    """For a row that may be of another format altogether."""
    return origin.error(cause, "Correct it, or check {setting}.", "format", place=place)
