"""Where each row stands in its files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import SupportsInt

from detbench.base.arrays import Ints


@dataclass(frozen=True, eq=False)
class Places:
    """Where each row stands in its files, for messages."""

    files: Sequence[str | os.PathLike[str]]
    file: Ints  # (rows,) positions in `files`
    number: Ints | range  # (rows,) counted from 1
    unit: str = "line"

    def describe(self, row: SupportsInt) -> str:
        return f"{self.files[self.file[int(row)]]}, {self.unit} {self.number[int(row)]}"

    def take(self, rows: Ints) -> "Places":
        number = self.number.start + rows if isinstance(self.number, range) else self.number[rows]
        return replace(self, file=self.file[rows], number=number)
