"""Delimited tables, as spreadsheets and data frames save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Flags, Floats, Ints, KeyIndex, counted, quoted
from detbench.plugin import InputError, Places, Source
from detbench_formats.shared.decimals import END, with_decimal_points
from detbench_formats.shared.headers import Header
from detbench_formats.shared.values import parse_flag, parse_number

T = TypeVar("T")
BATCH = 500  # Rows. So few lists at a time stay in the cache, and give the garbage collector nothing to do.
FORMULA = re.compile(r"'*\s*[=+\-@]")
"""Text that a spreadsheet would run. It is written with one more apostrophe in front."""
BLANKS = frozenset(("", "na", "n/a", "nan", "null", "none"))


@dataclass(frozen=True, eq=False)
class Table:
    header: Sequence[str]
    columns: Sequence[str]
    """Each column as one text, with END after every cell: a fraction of the memory of an object a cell."""
    places: Places
    source: Source
    delimiter: str

    def __len__(self) -> int:
        return len(self.places.number)

    def cells(self, column: int) -> list[str]:
        return self.columns[column].split(END)[:-1]

    def take(self, keep: Flags) -> "Table":
        if keep.all():
            return self
        columns = [_joined(list(compress(self.cells(at), keep.tolist()))) for at in range(len(self.columns))]
        return Table(self.header, columns, self.places.take(np.flatnonzero(keep)), self.source, self.delimiter)

    def distinct(self, column: int) -> tuple[list[str], Ints]:
        """A column's distinct texts, and each row's position among them."""
        spellings, texts = KeyIndex(), KeyIndex()
        spelling = spellings.positions(self.cells(column))
        position = texts.positions([_unescaped(own.strip()) for own in spellings])
        return list(texts), position[spelling]

    def names(self, column: int) -> tuple[list[str], Ints]:
        """As `distinct`, for a column that every row must fill."""
        texts, position = self.distinct(column)
        if "" in texts:
            place = self.places.describe(np.argmax(position == texts.index("")))
            raise InputError(f"{place}: {quoted(self.header[column])} is empty. Fill it in, or remove the row.")
        return texts, position

    def texts(self, column: int) -> NDArray[Any]:
        texts, position = self.distinct(column)
        return np.array(texts, dtype=object)[position]

    def blank(self, column: int) -> Flags:
        return np.fromiter(map(BLANKS.__contains__, map(str.strip, map(str.lower, self.cells(column)))), np.bool_)

    def flags(self, column: int) -> Flags:
        """Empty is false, and so is -1, with which Open Images says that nobody looked."""

        def parse(text: str, name: str) -> bool:
            return not (text.lower() in BLANKS or text.startswith("-1")) and parse_flag(text.replace(",", "."), name)

        texts, position = self.distinct(column)
        return np.array(self._parsed(texts, position, column, parse), dtype=np.bool_)[position]

    def numbers(self, columns: Sequence[int], decimal: str | None) -> Floats:
        """(rows, columns), with NaN for empty cells. The columns share one decimal mark."""
        stated = [self.columns[column] for column in columns]
        texts = with_decimal_points(stated, decimal, self.delimiter, self.places, self.source.origin)
        numbers = np.empty((len(self), len(columns)))
        for at, (column, text) in enumerate(zip(columns, texts, strict=True)):
            try:  # The JSON parser is the quickest at hand, and takes the usual spellings.
                parsed = msgspec.json.decode(f"[{text[:-1].replace(END, ',')}]", type=list[float])
                numbers[:, at] = np.fromiter(parsed, np.float64, len(self))
            except (ValueError, msgspec.DecodeError):
                cells = text.split(END)[:-1]
                numbers[:, at] = self._parsed(cells, np.arange(len(cells)), column, _number_or_nan)
        return numbers

    def require_filled(self, numbers: Floats, columns: Sequence[int]) -> None:
        if np.isnan(numbers).any():
            row, at = np.argwhere(np.isnan(numbers))[0]
            name = quoted(self.header[columns[at]])
            raise InputError(f"{self.places.describe(row)}: {name} is empty or NaN. Fill it in, or remove the row.")

    def _parsed(self, texts: Sequence[str], position: Ints, column: int, parse: Callable[[str, str], T]) -> list[T]:
        values: list[T] = []
        name = quoted(self.header[column])
        try:
            for text in texts:
                values.append(parse(text, name))
        except ValueError as error:
            raise InputError(f"{self.places.describe(np.argmax(position == len(values)))}: {error}") from None
        return values


def _number_or_nan(text: str, name: str) -> float:
    return np.nan if text.strip().lower() in BLANKS else parse_number(text, name)


def _joined(cells: Sequence[str]) -> str:
    return END.join(cells) + END if cells else ""


def read_table(source: Source, file: str, header: Header, has_header: bool = True) -> Table:
    """The rows below the header, less empty ones. They are numbered as a spreadsheet numbers them."""
    text = source.text(file)
    if END in text:
        raise InputError(f"{file}: holds NUL characters, so it is damaged or not text. Save it again as CSV.")
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline="")  # StringIO takes 4 times.
    del text
    done = len(list(islice(lines, header.lines_above + has_header)))
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = max((at + 1 for at, cell in enumerate(header.cells) if cell), default=0)
    pieces: list[list[str]] = [[] for _ in range(width)]
    numbers = [np.empty(0, dtype=np.int64)]
    skipped, limit = done, csv.field_size_limit(2**31 - 1)  # One cell can hold all of an image's detections.
    try:
        while rows := list(islice(reader, BATCH)):
            number = np.arange(done + 1, done + 1 + len(rows))
            done += len(rows)
            filled = list(map(bool, map(str.strip, map("".join, rows))))
            rows, number = list(compress(rows, filled)), number[filled]
            if set(map(len, rows)) != {width}:
                _require_width(rows, number, width, file)
            for own, cells in zip(pieces, zip(*rows, strict=False), strict=False):
                own.append(_joined(cells))
            numbers.append(number)
    except csv.Error as error:
        raise InputError(
            f"{file}, line {skipped + reader.line_num}: not valid CSV ({error}). Check the quotes here and above, "
            "and that the file is not cut off."
        ) from error
    finally:
        csv.field_size_limit(limit)
    number = np.concatenate(numbers)
    places = Places([file], np.zeros(len(number), dtype=np.int64), number, "row")
    names = list(map(_unescaped, header.cells[:width]))
    return Table(names, list(map("".join, pieces)), places, source, header.delimiter)


def _require_width(rows: Sequence[Sequence[str]], numbers: Ints, width: int, file: str) -> None:
    for row, number in zip(rows, numbers.tolist(), strict=True):
        if len(row) < width or "".join(row[width:]).strip():
            remedy = "Complete or remove it" if len(row) < width else "Quote the cells that hold the delimiter"
            raise InputError(f"{file}, row {number}: has {counted(len(row), 'cell')}, not {width}. {remedy}.")


def _unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def text_cells(texts: Iterable[object], position: Ints | None = None) -> list[str]:
    """Cells that stay text in a spreadsheet, perhaps picked by each row's position."""
    cells = [f"'{text}" if FORMULA.match(text) else text for text in map(str, texts)]
    return cells if position is None else list(map(cells.__getitem__, position.tolist()))


def extra_cells(column: NDArray[Any]) -> list[Any]:
    if column.dtype.kind in "biuf":
        return list((column.astype(np.int64) if column.dtype.kind == "b" else column).tolist())
    return text_cells("" if value is None else value for value in column.tolist())


def write_table(path: Path, columns: Mapping[str, Iterable[Any]], has_header: bool = True) -> None:
    with open(path, "w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([text_cells(columns)] if has_header else [])
        writer.writerows(zip(*columns.values(), strict=True))
