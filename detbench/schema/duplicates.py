"""Finds rows that repeat an earlier one exactly."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.threads import map_in_threads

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
