"""Finds rows that repeat an earlier one exactly."""

from collections.abc import Sequence

import numpy as np

from detbench.schema.arrays import Floats, Ints

BLOCK = 2**15
WEIGHTS = np.sqrt([2, 3, 5, 7])  # No sum of their small multiples is 0.


def repeated_rows(columns: Sequence[Ints | Floats]) -> Ints:
    """In rising order. One sort of a sum over some columns rules out nearly all rows; the rest are compared."""
    digest = np.zeros(len(columns[0]))
    for start in range(0, len(digest), BLOCK):
        for column, weight in zip(columns[::2], WEIGHTS, strict=False):
            digest[start : start + BLOCK] += column[start : start + BLOCK] * weight
    rising = np.sort(digest)
    shared = rising[1:][rising[1:] == rising[:-1]]
    if not len(shared):
        return np.empty(0, dtype=np.int64)
    suspects = np.flatnonzero(shared.take(np.searchsorted(shared, digest), mode="clip") == digest)
    table = np.array([column[suspects] for column in columns])  # (columns, suspects)
    order = np.lexsort(table)
    return np.sort(suspects[order[1:][(np.diff(table[:, order]) == 0).all(axis=0)]])
