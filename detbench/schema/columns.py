"""Turns whatever callers hold (lists, arrays, tensors) into typed columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.errors import ArrayError
from detbench.base.wording import quoted
from detbench.schema.catalogs import Key

TRUE_WORDS = {"1", "1.0", "true", "yes"}
Column = Any
"""A sequence, a NumPy array or a tensor."""


def as_array(values: Column, name: str, widen: bool = True) -> NDArray[Any]:
    """A tensor's floats become doubles, unless they are too many to `widen`."""
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    try:
        return np.asarray(_without_tensors(values, widen))
    except (TypeError, ValueError) as error:
        raise ArrayError(f"`{name}` is not a regular array: {error}") from error


def _without_tensors(values: Column, widen: bool = True) -> Column:
    if hasattr(values, "detach"):  # A torch tensor, perhaps with a gradient or on a GPU.
        values = values.detach().cpu()
        if values.is_floating_point():  # NumPy has no bfloat16.
            values = values.double() if widen else values.float()
        return values.numpy()
    first = values
    while isinstance(first, list | tuple) and first:
        first = first[0]
    return list(map(_without_tensors, values)) if hasattr(first, "detach") else values


def float_column(values: Column, name: str, width: int | None = None, copy: bool = True) -> Floats:
    """As (rows,) or (rows, width)."""
    column = as_array(values, name)
    try:
        column = column.astype(np.float64, order="C", copy=copy)
    except (TypeError, ValueError) as error:
        raise ArrayError(f"`{name}` must hold numbers: {error}") from error
    return _shaped(column, name, width)


def flag_column(values: Column, name: str) -> Flags:
    column = float_column(values, name)
    if np.isnan(column).any():
        raise ArrayError(f"`{name}` must hold 0 and 1, or booleans, but holds NaN or None.")
    flags: Flags = column != 0
    return flags


def as_flags(column: NDArray[Any]) -> Flags:
    """A table may hold an attribute as text, and leave it blank."""
    if column.dtype == np.bool_:
        return column
    if column.dtype.kind in "iuf":
        return np.asarray(np.nan_to_num(column) != 0)
    return np.array([str(value).strip().lower() in TRUE_WORDS for value in column.tolist()], dtype=np.bool_)


def key_column(values: Column, name: str) -> NDArray[Any]:
    """(rows,) of whole numbers, as int64, or of text."""
    column = _shaped(as_array(values, name), name, None)
    if column.dtype.kind == "U" or (column.dtype.kind == "O" and set(map(type, column)) <= {int, str}):
        return column
    if column.dtype.kind in "iub":
        return column.astype(np.int64, copy=False)
    if column.dtype.kind == "f":
        whole = (np.abs(column) <= 2.0**53) & (column == np.floor(column))
        if whole.all():
            return column.astype(np.int64)
        raise ArrayError(f"`{name}` must hold whole numbers or text, but holds {column[~whole][0]}.")
    odd = next((value for value in column.tolist() if type(value) not in (int, str)), None)
    raise ArrayError(f"`{name}` must hold whole numbers or text, but holds {quoted(odd)}.")


def attribute_columns(attributes: Mapping[str, Column] | None, name: str) -> dict[str, NDArray[Any]]:
    """Numbers and booleans keep their type. Text is held as objects, and so is anything that has a None."""
    if not isinstance(attributes, Mapping | None):
        raise ArrayError(f"`{name}` must map names to columns, not be {type(attributes).__name__}.")
    columns = {str(key): as_array(values, f"{name}.{key}") for key, values in (attributes or {}).items()}
    return {
        key: column.astype(column.dtype if column.dtype.kind in "biuf" else object) for key, column in columns.items()
    }


def as_written(column: NDArray[Any]) -> NDArray[Any]:
    """A float32's 0.7 becomes 0.7 again, and not 0.699999988, which would fall short of a bin that starts there."""
    return column.astype(str).astype(np.float64) if column.dtype in (np.float16, np.float32) else column


def _shaped(column: NDArray[Any], name: str, width: int | None) -> NDArray[Any]:
    tail = () if width is None else (width,)
    if column.size == 0:
        return column.reshape(0, *tail)
    if column.ndim == 0 or column.shape[1:] != tail:
        raise ArrayError(f"`{name}` must have the shape (n,{f' {width}' if width else ''}), not {column.shape}.")
    return column


class KeyIndex(dict[Any, int]):
    """Numbers keys in the order in which they are first seen."""

    def __missing__(self, key: Key) -> int:
        self[key] = len(self)
        return len(self) - 1

    def positions(self, keys: Sequence[Any]) -> Ints:
        return np.fromiter(map(self.__getitem__, keys), np.int64, len(keys))


def factorize(column: NDArray[Any]) -> tuple[list[Key], Ints]:
    """The distinct keys of a `key_column`, and each row's position among them."""
    if column.dtype.kind != "i" or not len(column):
        index = KeyIndex()
        positions = index.positions(column.tolist())
        return list(index), positions
    begins = column[1:] != column[:-1]
    if np.count_nonzero(begins) < len(column) / 4:  # Rows that come image by image need a look at each run's first.
        first = np.append(0, np.flatnonzero(begins) + 1)
        keys, positions = _factorize_numbers(column[first])
        return keys, np.repeat(positions, np.diff(first, append=len(column)))
    return _factorize_numbers(column)


def _factorize_numbers(column: Ints) -> tuple[list[Key], Ints]:
    low = int(column.min())
    high = int(column.max())
    if high - low > 4 * len(column):
        distinct, positions = np.unique(column, return_inverse=True)
        return distinct.tolist(), positions
    # Numbers that lie close together need no sort: mark those that occur.
    offset = column - low
    occurs = np.zeros(high - low + 1, dtype=np.bool_)
    occurs[offset] = True
    distinct = np.flatnonzero(occurs)
    if len(distinct) == len(occurs):
        return list(range(low, high + 1)), offset
    position_of = np.empty(len(occurs), dtype=np.int64)
    position_of[distinct] = np.arange(len(distinct))
    return list((distinct + low).tolist()), position_of[offset]
