"""A table that any report can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from detbench.base.errors import InputError
from detbench.base.wording import printable

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def to_pandas(self) -> Any:
        return import_pandas().DataFrame(list(map(list, self.rows)), columns=list(self.columns))

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{escape(column)}</th>" for column in self.columns)
        rows = ("".join(f"<td>{escape(cell_text(cell))}</td>" for cell in row) for row in self.rows)
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        caption = f"<caption>{escape(self.title)}</caption>"
        return f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def cell_text(cell: Cell) -> str:
    """A cell as reports show it."""
    if cell is None:
        return "-"
    return f"{cell:.4f}" if isinstance(cell, float) else f"{cell:,}" if isinstance(cell, int) else printable(cell)


def import_pandas() -> Any:
    from importlib import import_module

    try:
        return import_module("pandas")
    except ImportError as error:
        raise InputError(
            "to_pandas needs pandas.", "missing-extra", remedy="Install it: pip install pandas."
        ) from error
