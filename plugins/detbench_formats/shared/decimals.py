"""Works out a table's decimal mark. Where 1,234 could be either of two numbers, it stops."""

import re
from collections.abc import Sequence

from detbench.hooks.helpers import Origin, quoted
from detbench.plugin import InputError, Places

END = "\0"
"""Follows each cell in the text of a column."""


def with_decimal_points(
    columns: Sequence[str], decimal: str | None, delimiter: str, places: Places, origin: Origin
) -> Sequence[str]:
    """The columns with decimal points, and nothing between thousands."""
    columns = [column.replace("\xa0", "").replace("\u202f", "") for column in columns]  # As in French: 1 234,5.
    if decimal is None:
        decimal = _evident_mark(columns, delimiter, places, origin)
    mark, other = (",", ".") if decimal == "comma" else (".", ",")
    grouped = re.compile(rf"\s*[-+]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{mark}\d*)?\s*")
    for column in columns:
        for row, cell in enumerate(column.split(END) if other in column else ()):
            if other in cell and not grouped.fullmatch(cell):
                raise InputError(
                    f"{places.describe(row)}: {quoted(cell)} is not a number with a decimal {decimal}. "
                    f"Correct it, or check {origin.setting('decimal')}."
                )
    return [column.replace(other, "").replace(mark, ".") for column in columns]


def _evident_mark(columns: Sequence[str], delimiter: str, places: Places, origin: Origin) -> str:
    commas, points = (any(mark in column for column in columns) for mark in ",.")
    if commas and not points and _surely_decimal(",", columns):
        return "comma"
    # Semicolons come from places where 1.234 is a thousand and more.
    if not commas and (not points or delimiter != ";" or _surely_decimal(".", columns) or _all_marked(".", columns)):
        return "point"
    mark = "," if commas else "."
    column = next(column for column in columns if mark in column)
    row = column.count(END, 0, column.index(mark))
    cause = "has a comma, and other numbers have points" if commas and points else "could have decimals or thousands"
    raise InputError(
        f"{places.describe(row)}: {quoted(column.split(END)[row])} {cause}. "
        f"Set {origin.setting('decimal', 'point')} or `comma` to the decimal mark."
    )


def _surely_decimal(mark: str, columns: Sequence[str]) -> bool:
    """Whether the mark stands somewhere that it could not stand between thousands."""
    evidence = re.compile(rf"\{mark}(?!\d{{3}}(?![\deE]))|(?<!\d)0?\{mark}|\d{{4}}\{mark}")
    return any(map(evidence.search, columns))


def _all_marked(mark: str, columns: Sequence[str]) -> bool:
    return all(column.count(mark) == column.count(END) for column in columns)
