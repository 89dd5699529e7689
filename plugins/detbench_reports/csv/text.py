"""Columns as CSV. Cells are spelt a column at a time: the csv module takes several times longer, row by row."""

import re
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detbench_reports.csv.sheets import Sheet

ROWS_AT_ONCE = 50_000
FORMULA = re.compile("[\t\r\n]|\\s*[-=+@\uff0d\uff1d\uff0b\uff20]")  # Some spreadsheets take the full-width signs too.
NEEDS_QUOTES = re.compile('[",;\t\r\n]')


def as_csv(sheet: Sheet) -> str:
    lines = [",".join(_text(heading) for heading, _ in sheet)]
    for start in range(0, len(sheet[0][1]) if sheet else 0, ROWS_AT_ONCE):
        fields = [_fields(column[start : start + ROWS_AT_ONCE]) for _, column in sheet]
        lines.append("\n".join(map(",".join, zip(*fields, strict=True))))
    return "\n".join([*lines, ""])


def _fields(column: NDArray[Any]) -> list[str]:
    cells = column.tolist()
    if column.dtype.kind in "biuf":
        return _numbers(cells)
    return list(map(lru_cache(maxsize=None, typed=True)(_field), cells))


def _field(cell: object) -> str:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, float):
        return _numbers([float(cell)])[0]  # msgspec refuses subclasses.
    return _numbers([cell])[0] if cell is None or isinstance(cell, int) else _text(str(cell))


def _numbers(values: list[Any]) -> list[str]:
    """The shortest digits that give each number back, and nothing for None or NaN."""
    return msgspec.json.encode(values)[1:-1].decode().replace("null", "").split(",")


def _text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    text = f"'{text}" if FORMULA.match(text) else text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
