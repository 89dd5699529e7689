"""A column whose rows differ in length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detbench.base.arrays import Ints
from detbench.base.sorting import expand_ranges

LONG_ROW = 50  # values. Rows that are longer on average are copied quicker as slices than value by value.


@dataclass(frozen=True, eq=False, repr=False)
class Ragged:
    """Each row is a stretch of `values`. Taking rows shares the values, and so copies next to nothing."""

    values: NDArray[Any]
    start: Ints  # (rows,)
    length: Ints  # (rows,)

    @classmethod
    def of(cls, values: NDArray[Any], length: ArrayLike) -> "Ragged":
        """From rows that lie one after the other."""
        length = np.asarray(length, dtype=np.int64)
        if not length.any():
            return cls._empty(values, len(length))
        return cls(values, np.cumsum(length) - length, length)

    @classmethod
    def _empty(cls, values: NDArray[Any], row_count: int) -> "Ragged":
        """Rows without values, which take no memory."""
        zeros = np.broadcast_to(np.int64(0), row_count)
        return cls(values, zeros, zeros)

    def __len__(self) -> int:
        return len(self.length)

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.values[self.start[row] : self.start[row] + self.length[row]]

    def take(self, rows: Ints | slice) -> "Ragged":
        length = self.length[rows]
        return Ragged(self.values, self.start[rows] if len(self.values) else length, length)

    def spread(self, rows: Ints, row_count: int) -> "Ragged":
        """As the given `rows` of a longer column, whose other rows are empty."""
        start, length = np.zeros((2, row_count), dtype=np.int64)
        start[rows] = self.start
        length[rows] = self.length
        return Ragged(self.values, start, length)

    def flat(self) -> NDArray[Any]:
        """The values of the rows, one row after the other."""
        is_filled = self.length > 0
        start = self.start[is_filled]
        stop = start + self.length[is_filled]
        if not len(start):
            return self.values[:0]
        if (start[1:] == stop[:-1]).all():
            return self.values[start[0] : stop[-1]]
        if self.length.sum() < LONG_ROW * len(start) or not self.values.flags.c_contiguous:
            return self.values.take(expand_ranges(self.start, self.length)[1], axis=0)
        view = self.values.data  # Its slices cost a third of an array's.
        joined = bytearray().join([view[first:end] for first, end in zip(start.tolist(), stop.tolist(), strict=True)])
        return np.frombuffer(joined, self.values.dtype).reshape(-1, *self.values.shape[1:])

    def concat(self, others: Sequence["Ragged"]) -> "Ragged":
        parts = [self, *others]
        return Ragged.of(
            np.concatenate([part.flat() for part in parts]), np.concatenate([part.length for part in parts])
        )

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return {name: self.flat(), f"{name}_length": self.length}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], name: str) -> "Ragged":
        return cls.of(arrays[name], arrays[f"{name}_length"])


def reduce_rows(function: np.ufunc, values: NDArray[Any], length: Ints, empty: float = 0) -> NDArray[Any]:
    """Reduces each row of `values`, whose rows lie one after the other. A row without values gives `empty`."""
    reduced = np.full((len(length), *values.shape[1:]), empty, dtype=np.result_type(values.dtype, np.int64))
    filled = np.flatnonzero(length)
    reduced[filled] = function.reduceat(values, (np.cumsum(length) - length)[filled], dtype=values.dtype)
    return reduced
