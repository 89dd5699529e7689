"""Tables as text, for a terminal, a log or a file. rich is imported on use: a run that prints JSON does without it."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from typing import TYPE_CHECKING, NamedTuple

from detbench.base.wording import printable
from detbench.schema.result import Cell, Table, cell_text

if TYPE_CHECKING:
    import rich.table
    from rich.console import Console

LOG_WIDTH = 80
WRAP_WIDTH = 16  # Text wraps down to this width before columns move to a second part of the table.
NARROWEST_PAGE = 2 * WRAP_WIDTH + 2  # A terminal that is narrower still wraps the lines itself.


class _Column(NamedTuple):
    heading: str
    cells: list[str]
    is_text: bool
    width: int
    """The room that it needs with its heading on one line."""
    least_width: int
    """The room that it needs with its heading wrapped. A number is never broken."""


def draw(items: Iterable[Table | str], for_file: bool = False) -> str:
    """Tables and paragraphs, styled and sized for standard output, or plain at 80 columns for a file."""
    from rich.text import Text  # Unlike a str, a Text is never read as markup.

    console = _console(for_file)
    with console.capture() as capture:
        for item in items:
            if isinstance(item, str):
                console.print(Text(printable(item)), end="\n\n")
                continue
            console.print(Text(printable(item.title), "bold"))
            for columns in _parts(item, console.width):
                console.print(_rich_table(columns, console.width))
                console.line()
        console.file = StringIO()  # A capture ends with an empty write, which fails on a full disk.
    return "".join(f"{line.rstrip()}\n" for line in capture.get().rstrip("\n").splitlines())


def _console(for_file: bool) -> "Console":
    from rich.console import Console

    if for_file:
        return Console(file=StringIO(), width=LOG_WIDTH, color_system=None, legacy_windows=False, force_jupyter=False)
    console = Console(file=sys.stdout, force_jupyter=False)
    console.width = max(console.width, NARROWEST_PAGE) if console.is_terminal else LOG_WIDTH
    return console


def _parts(table: Table, page_width: int) -> Iterator[list[_Column]]:
    """rich would cut a table that is too wide, so the rest continues below, with the first column repeated."""
    columns = zip(table.columns, *table.rows, strict=True)
    first, *others = (_column(column, is_first=position == 0) for position, column in enumerate(columns))
    part = [first]
    for column in others:
        if len(part) > 1 and sum(taken.least_width + 1 for taken in part) + column.least_width > page_width:
            yield part
            part = [first]
        part.append(column)
    yield part


def _column(values: Sequence[Cell], is_first: bool) -> _Column:
    """`values` begins with the heading."""
    from rich.cells import cell_len

    heading, *cells = map(cell_text, values)
    widest_cell = max([1, *map(cell_len, cells)])
    width = max(widest_cell, cell_len(heading))
    if is_first or widest_cell > WRAP_WIDTH or any(" " in cell for cell in cells):
        return _Column(heading, cells, True, min(width, WRAP_WIDTH), min(width, WRAP_WIDTH))
    longest_word = min(max(map(cell_len, heading.split(" "))), WRAP_WIDTH)
    return _Column(heading, cells, False, width, max(widest_cell, longest_word))


def _rich_table(columns: list[_Column], page_width: int) -> "rich.table.Table":
    import rich.table
    from rich.box import SIMPLE_HEAD
    from rich.text import Text

    is_tight = sum(column.width + 2 for column in columns) - 2 > page_width
    padding = (0, 0, 0, 0 if is_tight else 1)
    table = rich.table.Table(
        box=SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding, header_style="cyan", border_style="dim"
    )
    for column in columns:
        if column.is_text:
            table.add_column(Text(column.heading), overflow="fold")
        else:
            width = column.least_width if is_tight else column.width
            table.add_column(Text(column.heading), overflow="fold", justify="right", width=width)
    for cells in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(Text, cells))
    return table
