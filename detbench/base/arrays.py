"""The array types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Once glibc has freed a block this large, it keeps smaller ones for reuse. That spares many page faults.
np.empty(31 * 2**20, dtype=np.uint8)


def widen_indices(holder: object, *columns: str) -> None:
    """Makes these integer columns of a frozen dataclass int64. For its `__post_init__`.

    Before NumPy 2 the default integer has 32 bits on Windows, and indices are shifted and multiplied into 64-bit keys.
    """
    for name in columns:
        column = getattr(holder, name)
        if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
            object.__setattr__(holder, name, column.astype(np.int64, copy=False))


def as_positions(rows: Ints | Flags, row_count: int) -> Ints:
    """From positions, or from a flag for each row. `np.take` would read flags as the positions 0 and 1."""
    given: Any = np.asarray(rows)
    positions: Ints = np.arange(row_count)[given] if given.dtype == np.bool_ else given
    return positions
