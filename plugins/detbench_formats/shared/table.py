"""Turns the columns of an Arrow table into arrays, whatever types their writer chose."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, SupportsInt, TypeVar
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from detbench.hooks.helpers import Flags, Floats, Ints, Key, Origin, quoted
from detbench.plugin import InputError, Places
from detbench_formats.shared.values import parse_each, parse_flag, parse_number

TableT = TypeVar("TableT", bound="Table")
FEWEST_TO_SHARE = 50_000  # rows
BLANKS = frozenset(("", "na", "n/a", "nan", "null", "none"))


@dataclass(frozen=True, eq=False)
class Table:
    """Rows with their places. Columns go by position, since headers may repeat."""

    arrow: pa.Table
    origin: Origin
    places: Places
    typed: ClassVar[bool] = True
    """False where every cell is text."""

    def __len__(self) -> int:
        return len(self.arrow)

    @property
    def header(self) -> list[str]:
        return list(self.arrow.column_names)

    def filter(self: TableT, keep: Flags) -> TableT:
        if keep.all():
            return self
        return replace(self, arrow=self.arrow.filter(keep), places=self.places.take(np.flatnonzero(keep)))

    def error(self, row: SupportsInt, cause: str, remedy: str = "Correct it.") -> InputError:
        return InputError(cause, "bad-file", place=self.places.describe(row), remedy=remedy)

    def holds_ids(self, column: int) -> bool:
        return is_number(self.arrow[column].type)

    def distinct(self, column: int) -> tuple[list[Any], Ints]:
        """A column's values in the order first seen, and each row's position among them."""
        cells = self.arrow[column]
        if not len(cells):
            return [], np.empty(0, dtype=np.int64)
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        kind = getattr(kind, "storage_type", kind)
        if is_text(kind) and cells.type != pa.string():
            kind = pa.large_string()
        chunks = cells.cast(kind).dictionary_encode(null_encoding="encode").chunks  # They share one dictionary.
        values = chunks[-1].dictionary.to_pylist()
        if kind == pa.binary(16):
            values = [value and str(UUID(bytes=value)) for value in values]
        return values, np.concatenate([_view(chunk.indices, np.int32) for chunk in chunks], dtype=np.int64)

    def keys(self, column: int, as_names: bool = False) -> tuple[list[Any], Ints]:
        """As `distinct`, for the ids or names of images or classes, which every row must have."""
        values, position = self.distinct(column)
        if None in values:
            raise self.empty_cell(np.argmax(position == values.index(None)), column)
        if not set(map(type, values)) <= ({str} if as_names else {int, str}):
            values = self._parsed(column, _name if as_names else _id, object)[0].tolist()
        return values, position

    def values(self, column: int, as_stored: bool = False) -> NDArray[Any]:
        """Numbers and booleans, or else text with None where it is missing. Dates become text unless `as_stored`."""
        cells = self.arrow[column]
        if pa.types.is_decimal(cells.type):
            return as_floats(cells)
        if not is_text(cells.type) and (as_stored or is_number(cells.type) or pa.types.is_boolean(cells.type)):
            return np.array(cells.to_numpy())
        values, position = self.distinct(column)
        return np.array([None if value is None else str(value) for value in values], dtype=object)[position]

    def flags(self, column: int) -> Flags:
        flags, position = self._parsed(column, cell_flag, np.bool_)
        return flags[position]

    def numbers(self, columns: Sequence[int]) -> list[Floats]:
        """One array for each column, with NaN for empty cells."""
        return [self._floats(column) for column in columns]

    def lists_of_four(self, column: int) -> Floats:
        """(rows, 4), from lists or from text such as "[1, 2, 3, 4]". An empty cell gives NaN."""
        cells = self.arrow[column]
        if is_text(cells.type):
            inside = pc.utf8_trim(cells.cast(pa.large_string()), "[]() ")
            cells = pc.split_pattern_regex(pc.if_else(pc.equal(inside, ""), None, inside), r"[,;\s]+")
        cause = f"{quoted(self.header[column])} must hold four numbers."
        if not is_list(cells.type):
            raise self.error(0, cause)
        lengths = list_lengths(cells)
        if (wrong_length := (lengths != 0) & (lengths != 4)).any():
            raise self.error(wrong_length.argmax(), cause)
        rows = np.flatnonzero(lengths)
        flat = pa.table({self.header[column]: pc.list_flatten(cells)})
        boxes = np.full((len(self), 4), np.nan)
        boxes[rows] = Table(flat, self.origin, self.places.take(rows.repeat(4)))._floats(0).reshape(-1, 4)
        return boxes

    def empty_cell(self, row: SupportsInt, column: int) -> InputError:
        return self.error(row, f"{quoted(self.header[column])} is empty or NaN.", "Fill it in, or remove the row.")

    def require_filled(self, numbers: Floats, column: int) -> None:
        if (missing := np.isnan(numbers)).any():
            raise self.empty_cell(missing.argmax(), column)

    def _floats(self, column: int) -> Floats:
        with suppress(pa.ArrowException):
            return as_floats(self.arrow[column])
        numbers, position = self._parsed(column, _number, np.float64)
        return numbers[position]

    def _parsed(self, column: int, parse: Callable[[Any, str], Any], dtype: type) -> tuple[NDArray[Any], Ints]:
        """As `distinct`, with each value parsed."""
        values, position = self.distinct(column)
        heading = quoted(self.header[column])

        def first_place(value: int) -> str:
            return self.places.describe(np.argmax(position == value))

        try:
            return parse_each(values, lambda value: parse(value, heading), dtype, first_place), position
        except InputError as error:
            error.code = "bad-file"  # Also on a cluster's workers.
            raise


def numbered_rows(file: str, first: int, count: int) -> Places:
    return Places([file], np.zeros(count, dtype=np.int64), np.arange(first, first + count), "row")


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_number(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def as_floats(cells: pa.Array | pa.ChunkedArray) -> Floats:
    """Raises Arrow's error unless every cell is null or a plainly written number."""
    if pa.types.is_decimal(cells.type):  # Through text, each becomes the nearest float.
        cells = cells.cast(pa.string())
    cells = cells.cast(pa.float64(), safe=False)
    chunks = [_view(chunk, np.float64) for chunk in getattr(cells, "chunks", [cells])]
    is_usable = len(chunks) == 1 and chunks[0].flags.writeable
    return chunks[0] if is_usable else np.concatenate([np.empty(0), *chunks])


def list_lengths(lists: pa.Array | pa.ChunkedArray) -> Ints:
    """0 for a null."""
    return np.nan_to_num(as_floats(pc.list_value_length(lists))).astype(np.int64)


def int_array(numbers: Ints) -> pa.Array:
    """As `pa.array`, which would import pandas."""
    buffer = pa.py_buffer(np.ascontiguousarray(numbers, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, buffer])


def arrow_copy(data: bytes) -> pa.Buffer:
    """Arrow's threads can abort an exiting interpreter if they hold Python's bytes."""
    copy = pa.BufferOutputStream()
    copy.write(data)
    return copy.getvalue()


def _view(numbers: pa.Array, dtype: type) -> NDArray[Any]:
    """Arrow's `to_numpy` imports pandas where that is installed, which takes longer than reading most files."""
    if numbers.null_count or not len(numbers):
        return np.asarray(numbers.to_numpy(zero_copy_only=False))
    return np.frombuffer(numbers.buffers()[1], dtype, numbers.offset + len(numbers))[numbers.offset :]


def _number(value: object, heading: str) -> float:
    text = str(value).strip()
    return np.nan if text.lower() in BLANKS else parse_number(text, heading)


def cell_flag(value: object, heading: str) -> bool:
    """Empty is false, and so is -1, with which Open Images says that nobody looked."""
    text = str(value).lower()
    return not (text in BLANKS or text.startswith("-1")) and parse_flag(text.replace(",", "."), heading)


def _id(value: Any, heading: str) -> Key:
    with suppress(TypeError, ValueError, OverflowError):
        if isinstance(value, bytes):
            return value.decode()
        if value == int(value):
            return int(value)
    raise InputError(f"{heading} must hold whole numbers or text, not {quoted(value)}.", remedy="Correct it.")


def _name(value: object, heading: str) -> str:
    with suppress(InputError):
        value = _id(value, heading)
    return str(value)
