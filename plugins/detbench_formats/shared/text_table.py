"""Delimited text, as spreadsheets and data frames save it, to and from Arrow tables."""

import csv
import io
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from detbench.hooks.helpers import CsvColumn, Ints, counted, csv_blocks, map_in_threads, plain_keys, unescaped_cell
from detbench.plugin import Floats, InputError, Source
from detbench_formats.shared.decimals import with_decimal_points
from detbench_formats.shared.headers import Header
from detbench_formats.shared.table import FEWEST_TO_SHARE, Table, arrow_copy, as_floats, numbered_rows
from detbench_formats.shared.values import distinct

BLOCK = 2**22  # bytes that Arrow parses at a time. Its default is a sixth slower.
PIECE = 2**18  # bytes that are searched at a time
WHOLE = re.compile(r"(-?\d+)(?:[.,]0+)?")
"""Data frames write the class 3 as 3.0."""


@dataclass(frozen=True, eq=False)
class TextTable(Table):
    """Every cell is text, or null where it is empty, so that a name such as 007 stays as it is."""

    delimiter: str
    decimal: str | None
    typed: ClassVar[bool] = False

    def holds_ids(self, column: int) -> bool:
        return all(map(WHOLE.fullmatch, filter(None, self.distinct(column)[0])))

    def distinct(self, column: int) -> tuple[list[Any], Ints]:
        cells, position = super().distinct(column)
        return _merged([unescaped_cell((cell or "").strip()) for cell in cells], position)

    def keys(self, column: int, as_names: bool = False) -> tuple[list[Any], Ints]:
        texts, position = self.distinct(column)
        if "" in texts:
            raise self.empty_cell(np.argmax(position == texts.index("")), column)
        if not all(map(str.isdecimal, texts)) and all(map(WHOLE.fullmatch, texts)):
            texts, position = _merged([WHOLE.sub(r"\1", text) for text in texts], position)
        return (texts if as_names else list(plain_keys(texts))), position

    def numbers(self, columns: Sequence[int]) -> list[Floats]:
        """The columns share one decimal mark."""
        texts = [self.arrow[column] for column in columns]
        if self.decimal == "point" or (self.decimal is None and self.delimiter != ";"):
            with suppress(pa.ArrowInvalid):
                return map_in_threads(as_floats, texts, share=len(self.arrow) > FEWEST_TO_SHARE)
        plain = with_decimal_points(self, texts, self.decimal, self.delimiter)
        arrow = pa.table(plain, names=[self.header[column] for column in columns])
        return Table(arrow, self.origin, self.places).numbers(range(len(columns)))


def _merged(texts: list[str], position: Ints) -> tuple[list[str], Ints]:
    """Makes one of the texts that cleaning has made equal."""
    if len(set(texts)) == len(texts):
        return texts, position
    merged, new_position = distinct(texts)
    return merged, new_position[position]


def read_table(source: Source, file: str, header: Header, decimal: str | None, has_header: bool = True) -> TextTable:
    """The rows below the header, less empty ones. They are numbered as a spreadsheet numbers them."""
    return parse_table(source, file, utf8_data(source, file), header, decimal, has_header)


def utf8_data(source: Source, file: str) -> pa.Buffer:
    """Read straight into Arrow's memory, which spares a copy."""
    source.head(file)  # Raises if the file cannot be read.
    source.files_read.add(file)
    data = pa.allocate_buffer(os.path.getsize(file))
    with open(file, "rb") as opened:
        data = data[: opened.readinto(data)]
    letters = np.frombuffer(data, np.uint8)
    if letters.max(initial=0) > 127 or not letters[:4].all() or source.origin.options.encoding:  # UTF-16 has NUL bytes.
        return arrow_copy(source.text(file).encode(errors="replace"))
    return data


def parse_table(
    source: Source, file: str, data: pa.Buffer, header: Header, decimal: str | None, has_header: bool
) -> TextTable:
    """As `read_table`, from the file's text in UTF-8."""
    if np.frombuffer(data, np.uint8).min(initial=1) == 0:
        cause = "holds NUL characters, so it is damaged or not text."
        raise InputError(cause, place=file, remedy="Save it again as CSV.")
    skipped = header.lines_above + has_header
    above = re.match(rb"(?:[^\r\n]*(?:\r\n?|\n|$)){%d}" % skipped, data)
    rows = data[above.end() if above else 0 :]
    width = width_of(header.cells)
    columns = _regular_columns(rows, header.delimiter, width)
    if columns is None:
        columns = _irregular_columns(rows.to_pybytes(), header.delimiter, width, file, skipped)
    arrow = pa.table(columns, names=list(map(unescaped_cell, header.cells[:width])))
    places = numbered_rows(file, skipped + 1, len(arrow))
    return _without_empty_rows(TextTable(arrow, source.origin, places, header.delimiter, decimal))


def width_of(header: Sequence[str]) -> int:
    """Empty cells at the end do not count."""
    return max((number for number, cell in enumerate(header, 1) if cell), default=0)


def _regular_columns(rows: pa.Buffer, delimiter: str, width: int) -> list[pa.ChunkedArray] | None:
    """None unless every row has `width` cells, and quotes stand only around whole cells."""
    has_quotes = any(b'"' in rows[start : start + PIECE].to_pybytes() for start in range(0, len(rows), PIECE))
    if has_quotes and not _quotes_enclose_cells(rows.to_pybytes(), delimiter):
        return None
    names = list(map(str, range(width)))
    try:
        table = arrow_csv.read_csv(
            rows,
            arrow_csv.ReadOptions(column_names=names, block_size=BLOCK),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _quotes_enclose_cells(data: bytes, delimiter: str) -> bool:
    """Arrow would let a quote that is never closed swallow the rest of the file, without an error."""
    letters = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(letters == ord('"'))
    neighbours = np.concatenate([letters[quotes[0::2] - 1], letters[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(np.isin(neighbours, list(f'{delimiter}\r\n"'.encode())).all())


def _irregular_columns(data: bytes, delimiter: str, width: int, file: str, skipped: int) -> list[pa.Array]:
    """The csv module is slower, but takes spaces before quotes and spare delimiters, and says where a fault is."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    cells: list[str] = []  # row by row
    limit = csv.field_size_limit(2**31 - 1)  # One cell can hold all of an image's detections.
    try:
        for number, row in enumerate(reader, skipped + 1):
            cells += row if len(row) == width else _fitted(row, width, f"{file}, row {number}")
    except csv.Error as error:
        remedy = "Check the quotes here and above, and that the file is not cut off."
        place = f"{file}, line {skipped + reader.line_num}"
        raise InputError(f"not valid CSV ({error}).", place=place, remedy=remedy) from error
    finally:
        csv.field_size_limit(limit)
    return [pa.array([cell or None for cell in cells[column::width]], pa.large_string()) for column in range(width)]


def _fitted(row: list[str], width: int, place: str) -> list[str]:
    if not "".join(row).strip():
        return [""] * width
    if len(row) < width or "".join(row[width:]).strip():
        remedy = "Complete or remove it." if len(row) < width else "Quote the cells that hold the delimiter."
        raise InputError(f"has {counted(len(row), 'cell')}, not {width}.", place=place, remedy=remedy)
    return row[:width]


def _without_empty_rows(table: TextTable) -> TextTable:
    is_empty = None
    for column in table.arrow.columns:
        is_blank = pc.or_kleene(column.is_null(), pc.utf8_is_space(column))
        is_empty = is_blank if is_empty is None else pc.and_(is_empty, is_blank)
        if not pc.any(is_empty).as_py():
            return table
    return table if is_empty is None else table.filter(~is_empty.to_numpy())


def write_table(path: Path, columns: Mapping[str, CsvColumn], has_header: bool = True) -> None:
    with open(path, "wb") as file:
        file.writelines(csv_blocks(columns.items(), has_header))
