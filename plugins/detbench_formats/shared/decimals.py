"""Works out a table's decimal mark. Where 1,234 could be either of two numbers, it stops."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from detbench.hooks.helpers import quoted
from detbench_formats.shared.table import Table

Texts = Sequence[pa.ChunkedArray]


def with_decimal_points(table: Table, columns: Texts, decimal: str | None, delimiter: str) -> Texts:
    """The columns with decimal points, and nothing between thousands or around the numbers."""
    for space in "\xa0\u202f":  # As in French: 1 234,5.
        columns = [pc.replace_substring(column, space, "") for column in columns]
    columns = list(map(pc.utf8_trim_whitespace, columns))
    decimal = decimal or _evident_mark(table, columns, delimiter)
    mark, separator = ",." if decimal == "comma" else ".,"
    if _any_match(f"[{separator}]", columns):
        grouped = rf"^[^{separator}]*$|^[-+]?[1-9]\d{{0,2}}([{separator}]\d{{3}})+([{mark}]\d*)?$"
        for column in columns:
            if (row := pc.index(pc.match_substring_regex(column, grouped), False).as_py()) >= 0:
                cause = f"{quoted(column[row].as_py())} is not a number with a decimal {decimal}."
                place = table.places.describe(row)
                raise table.origin.error(cause, "Correct it, or check {setting}.", "decimal", place=place)
        columns = [pc.replace_substring(column, separator, "") for column in columns]
    return columns if mark == "." else [pc.replace_substring(column, mark, ".") for column in columns]


def _evident_mark(table: Table, columns: Texts, delimiter: str) -> str:
    has_commas = _any_match(",", columns)
    has_points = _any_match("[.]", columns)
    if has_commas and not has_points and _surely_decimal(",", columns):
        return "comma"
    if not has_commas and (delimiter != ";" or not has_points):  # Semicolons come from where 1.234 is over a thousand.
        return "point"
    if not has_commas and (_surely_decimal(".", columns) or not _any_match("^[^.]*$", columns)):
        return "point"
    mark = "[,]" if has_commas else "[.]"
    column = next(column for column in columns if _any_match(mark, [column]))
    row = pc.index(pc.match_substring_regex(column, mark), True).as_py()
    both = has_commas and has_points
    problem = "has a comma, and other numbers have points" if both else "could have decimals or thousands"
    cause = f"{quoted(column[row].as_py())} {problem}."
    remedy = "Set {setting} or `comma` to the decimal mark."
    raise table.origin.error(cause, remedy, "decimal", "point", place=table.places.describe(row))


def _surely_decimal(mark: str, columns: Texts) -> bool:
    """Whether the mark stands where it could not stand between thousands, as in 1,25 or 0,125 or 1000,125."""
    return _any_match(rf"[{mark}](\d{{0,2}}(\D|$)|\d{{3}}[\deE])|(^|\D)0?[{mark}]|\d{{4}}[{mark}]", columns)


def _any_match(pattern: str, columns: Texts) -> bool:
    chunks = (chunk for column in columns for chunk in column.chunks)
    return any(pc.match_substring_regex(chunk, pattern).true_count for chunk in chunks)
