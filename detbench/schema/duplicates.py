"""Finds rows that repeat an earlier one exactly."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.threads import map_in_threads
from detbench.schema.shapes import Shapes

BLOCK = 100_000
WEIGHTS = np.sqrt([2, 3, 5, 7])  # No sum of their small multiples is 0.


def repeated_rows(columns: Sequence[Ints | Floats]) -> Ints:
    """In rising order. Rows that come sorted by the first column are worked in blocks that fit the cache."""
    first = columns[0]
    cuts = np.searchsorted(first, first[BLOCK::BLOCK]).tolist() if (first[1:] >= first[:-1]).all() else []

    def within(block: tuple[int, int]) -> Ints:
        return block[0] + _repeats([column[slice(*block)] for column in columns])

    return np.concatenate(map_in_threads(within, pairwise([0, *cuts, len(first)])))


def _repeats(columns: Sequence[Ints | Floats]) -> Ints:
    """One sort of a sum over some of the columns rules out nearly all rows; the rest are compared."""
    digest = np.zeros(len(columns[0]))
    for column, weight in zip(columns[::2], WEIGHTS, strict=False):
        digest += column * weight
    rising = np.sort(digest)
    shared = rising[1:][rising[1:] == rising[:-1]]
    if not len(shared):
        return np.empty(0, dtype=np.int64)
    suspects = np.flatnonzero(shared.take(np.searchsorted(shared, digest), mode="clip") == digest)
    table = np.array([column[suspects] for column in columns])  # (columns, suspects)
    order = np.lexsort(table)
    return np.sort(suspects[order[1:][(np.diff(table[:, order]) == 0).all(axis=0)]])


def repeated_instances(columns: Sequence[Ints | Floats], shapes: Collection[Shapes]) -> Ints:
    """As `repeated_rows`, but the shapes must be equal too. They are compared only where the columns are."""
    repeats = repeated_rows(columns)
    if not shapes or not len(repeats):
        return repeats
    alike = np.arange(len(columns[0]))
    for column in columns:
        alike = alike[np.isin(column[alike], column[repeats])]
    contents = zip(*(part for column in shapes for part in _row_bytes(column.take(alike))), strict=True)
    numbers: dict[tuple[bytes, ...], int] = {}
    shape_number = np.array([numbers.setdefault(content, len(numbers)) for content in contents])
    return alike[repeated_rows([*(column[alike] for column in columns), shape_number])]


def _row_bytes(shapes: Shapes) -> Iterator[list[bytes]]:
    """For each of the shapes' arrays, the bytes of each row."""
    from detbench.base.ragged import Ragged  # A run on boxes has no need of it.

    arrays = shapes.arrays()
    for name, array in arrays.items():
        rows = Ragged.from_arrays(arrays, name) if f"{name}_length" in arrays else array
        yield [rows[row].tobytes() for row in range(len(shapes))]
