"""Tables as text, for a terminal or a log."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from detbench.errors import printable
from detbench.schema.result import Table, cell_text

if TYPE_CHECKING:
    from rich.console import RenderableType

WIDEST_NAME = 32
GAP = 2


def draw(items: Iterable[Table | str], for_file: bool = False) -> str:
    """Tables and paragraphs, styled and sized for standard output, or plain at 80 columns for a file."""
    from rich.console import Console
    from rich.text import Text

    console = Console(file=sys.stdout, highlight=False, force_jupyter=False)
    if for_file or not console.is_terminal:
        console = Console(file=sys.stdout, width=80, color_system=None, force_jupyter=False)
    with console.capture() as capture:
        for item in items:
            parts = [Text(printable(item))] if isinstance(item, str) else _renderables(item, console.width)
            for part in parts:
                console.print(part)
            console.print()
    return "".join(line.rstrip() + "\n" for line in capture.get().rstrip().splitlines())


def _renderables(table: Table, width: int) -> Iterator["RenderableType"]:
    """A table that is too wide continues below, with its first column repeated: no figure is ever cut."""
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table as RichTable
    from rich.text import Text

    yield Text(printable(table.title), style="bold")
    lines = [list(map(cell_text, row)) for row in (table.columns, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    words = [any(isinstance(row[at], str) and " " in str(row[at]) for row in table.rows) for at in range(len(widths))]
    # Long names wrap, down to half their room, before figures move to a second table.
    spare = width - sum(own + GAP for own in widths[1:])
    widths[0] = min(widths[0], spare if spare >= WIDEST_NAME // 2 else WIDEST_NAME)

    groups, used = [[0]], widths[0]
    for at in range(1, len(widths)):
        if used + GAP + widths[at] > width and len(groups[-1]) > 1 and not words[at]:
            groups.append([0])
            used = widths[0]
        groups[-1].append(at)
        widths[at] = min(widths[at], max(width - used - GAP, 12)) if words[at] else widths[at]
        used += GAP + widths[at]

    for group in groups:
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for at in group:
            drawn.add_column(
                Text(lines[0][at]),
                width=widths[at],
                overflow="fold",
                justify="left" if at == 0 or words[at] else "right",
            )
        for line in lines[1:]:
            drawn.add_row(*(Text(line[at]) for at in group))
        yield drawn
