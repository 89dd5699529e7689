"""Finds objects that are listed more than once."""

import numpy as np

from detbench import engine
from detbench.plugin import Flags

DIGEST_WEIGHTS = np.sqrt([2, 3, 5, 7])


def repeats(objects: engine.Objects) -> Flags:
    """Whether each object has the image, class and box of an earlier one."""
    # Equal rows have equal digests, so the slow comparison of whole rows is left with very few.
    digest = (objects.boxes.values * DIGEST_WEIGHTS).sum(axis=1) + objects.label
    order = engine.rank_order(objects.image, digest)
    tied = np.flatnonzero(np.diff(digest[order]) == 0)
    suspects = np.union1d(order[tied], order[tied + 1])
    rows = np.column_stack([objects.image[suspects], objects.label[suspects], objects.boxes.values[suspects]])
    repeated = np.zeros(len(digest), dtype=np.bool_)
    repeated[suspects] = True
    repeated[suspects[np.unique(rows, axis=0, return_index=True)[1]]] = False
    return repeated
