"""JSON Lines as an Arrow table, with one row a line."""

from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json as arrow_json

from detbench.hooks.helpers import decode_json, parse_json, quoted
from detbench.plugin import InputError, Places, Source
from detbench_formats.shared.table import Table, arrow_copy
from detbench_formats.shared.text_table import utf8_data

BLOCK = 2**24  # bytes: a longer line is left to the slow way


def read_json_lines(source: Source, file: str) -> Table:
    data = utf8_data(source, file).to_pybytes().rstrip()
    if not data:
        raise InputError("the file is empty.", place=file, remedy="Write or copy it again.")
    arrow = _regular_table(data)
    numbers = np.arange(1, data.count(b"\n") + 2)
    if arrow is None or len(arrow) != len(numbers):
        lines = {number: line for number, line in enumerate(data.split(b"\n"), 1) if line.strip()}
        numbers = np.array(list(lines))
        if arrow is None or len(arrow) != len(lines):
            arrow = _irregular_table(lines, file)
    return Table(arrow, source.origin, Places([file], np.zeros(len(arrow), dtype=np.int64), numbers))


def _regular_table(data: bytes) -> pa.Table | None:
    """None unless every line is sound, and each key has values of one type."""
    if not data.lstrip().startswith(b"{"):
        return None
    try:
        table = arrow_json.read_json(arrow_copy(data), arrow_json.ReadOptions(block_size=BLOCK))
        table.validate(full=True)
    except pa.ArrowException:
        return None
    return None if "timestamp[" in str(table.schema) else table  # A name that looks like a date must stay as it is.


def _irregular_table(lines: dict[int, bytes], file: str) -> pa.Table:
    """Slower, but says where a fault is, and takes numbers that are quoted in some lines."""
    records = [_record(line, f"{file}, line {number}") for number, line in lines.items()]
    columns = {}
    for key in dict.fromkeys(key for record in records for key in record):
        values = [record.get(key) for record in records]
        with suppress(pa.ArrowException, OverflowError):
            columns[key] = pa.array(values)
            continue
        try:
            columns[key] = pa.array(list(map(_as_text, values)))
        except pa.ArrowException:
            cause = f"{quoted(key)} is a list or an object in some lines, and something else in others."
            raise InputError(cause, place=file, remedy="Write every line alike.") from None
    return pa.table(columns)


def _record(line: bytes, place: str) -> dict[str, Any]:
    try:
        return decode_json(line, dict[str, Any])
    except msgspec.ValidationError:
        return parse_json(line.decode(), dict[str, Any], place)  # Raises, with the key.
    except (msgspec.DecodeError, RecursionError) as error:
        cause = f"not a whole JSON object: {quoted(line.decode())}."
        raise InputError(cause, place=place, remedy="Write one object a line.") from error


def _as_text(value: object) -> object:
    if isinstance(value, list):
        return list(map(_as_text, value))
    if isinstance(value, dict):
        return {key: _as_text(inner) for key, inner in value.items()}
    return None if value is None else str(value)
