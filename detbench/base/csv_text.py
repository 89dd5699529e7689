"""Writes columns as CSV, with text that a spreadsheet will not run as a formula."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Ints

CsvColumn = NDArray[Any] | tuple[Sequence[object], Ints]
"""One value a row, or the distinct values and each row's position among them. NaN and None give an empty cell."""
ROWS_AT_ONCE = 100_000
FORMULA = "'*([\t\r\n]|\\s*[-=+@\uff0d\uff1d\uff0b\uff20])"  # Some spreadsheets run the full-width signs too.


def csv_blocks(columns: Iterable[tuple[str, CsvColumn]], has_header: bool = True) -> Iterator[bytes]:
    """Headings with their columns as UTF-8, some rows at a time. Numbers keep every bit.

    The cells are joined here because `pyarrow.csv` would put quotes around all text.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    def cells(column: CsvColumn) -> pa.Array:
        if isinstance(column, tuple):
            values, position = column
            return cells(np.array(values, dtype=object)).take(position)
        if column.dtype.kind in "biuf":
            numbers = column.astype(np.float64, copy=False) if column.dtype.kind == "f" else column
            return pa.array(numbers, from_pandas=True)  # NaN becomes null.
        text_cell = cache(_text_cell)
        return pa.array([_cell(value, text_cell) for value in column.tolist()], pa.large_string())

    columns = list(columns)
    table = pa.table([cells(column) for _, column in columns], names=[_text_cell(heading) for heading, _ in columns])
    if has_header:
        yield f"{','.join(table.column_names)}\n".encode()
    for batch in table.to_batches(ROWS_AT_ONCE) if len(table) else ():
        texts = [column.cast(pa.string()).fill_null("") for column in batch.columns]
        lines = pc.binary_join_element_wise(*texts, ",")
        block = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        yield block[0].as_buffer().to_pybytes() + b"\n"


def _cell(value: object, text_cell: Callable[[str], str]) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | float):
        return str(value).lower() if value == value else ""
    return "" if value is None else text_cell(str(value))


def _text_cell(text: str) -> str:
    text = text.encode(errors="backslashreplace").decode()
    if re.match(FORMULA, text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search('[",;\t\r\n]', text) else text


def unescaped_cell(text: str) -> str:
    """Without the apostrophe that `csv_blocks` puts before a formula."""
    return text[1:] if text.startswith("'") and re.match(FORMULA, text) else text
