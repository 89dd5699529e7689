"""For the long columns that the analyses hand to reports."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Ints
from detbench.plugin import Table

Columns = dict[str, NDArray[Any]]
CORNERS = ("left", "top", "right", "bottom")


def texts(values: Sequence[object]) -> NDArray[np.object_]:
    """Rows taken from this share their strings."""
    return np.array(list(map(str, values)), dtype=np.object_)


def pick(values: NDArray[Any], rows: Ints, default: Any) -> NDArray[Any]:
    """`default` where the row is -1."""
    picked = np.full(len(rows), default, dtype=values.dtype)
    picked[rows >= 0] = values[rows[rows >= 0]]
    return picked


def first_rows(title: str, columns: Columns, count: int) -> Table:
    cells = [column[:count].tolist() for column in columns.values()]
    return Table(title, list(columns), list(zip(*cells, strict=True)))
