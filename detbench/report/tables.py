"""Tables as text, for a terminal or a log."""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

from detbench.base.wording import printable
from detbench.schema.result import Table, cell_text

if TYPE_CHECKING:
    from rich.console import Console

LOG_WIDTH = 80
WIDEST_NAME = 32
GAP = 2

Line = tuple[str, str]
"""Text and its rich style."""


def draw(items: Iterable[Table | str], for_file: bool = False) -> str:
    """Tables and paragraphs, styled and sized for standard output, or plain at 80 columns for a file."""
    console = None if for_file else _terminal()
    width = console.width if console else LOG_WIDTH
    encoding = "utf-8" if for_file else getattr(sys.stdout, "encoding", None) or "utf-8"
    rule = "─" if encoding.lower().startswith("utf") else "-"
    lines: list[Line] = []
    for item in items:
        lines += _paragraph(item, width, "") if isinstance(item, str) else _table(item, width, rule)
        lines.append(("", ""))
    lines = [(f"{text.rstrip()}\n", style) for text, style in lines[:-1]]
    if not console:
        return "".join(text for text, _ in lines)

    from rich.segment import Segment, Segments

    # Rich's own Table takes a millisecond a row, which for a thousand classes is longer than evaluating them.
    segments = [Segment(text, console.get_style(style) if style else None) for text, style in lines]
    with console.capture() as capture:
        console.print(Segments(segments), crop=False)
    return capture.get()


def _terminal() -> "Console | None":
    """A log needs nothing of rich, and is spared its import."""
    if not (sys.stdout and sys.stdout.isatty()) and os.environ.keys().isdisjoint(("FORCE_COLOR", "TTY_COMPATIBLE")):
        return None
    from rich.console import Console

    console = Console(file=sys.stdout, force_jupyter=False)
    return console if console.is_terminal else None


def _cell_len(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _paragraph(text: str, width: int, style: str) -> list[Line]:
    from textwrap import wrap

    return [(line, style) for line in wrap(printable(text), width, break_on_hyphens=False)]


def _table(table: Table, width: int, rule: str) -> Iterator[Line]:
    """A table that is too wide continues below, with its first column repeated: nothing is ever cut."""
    texts = [list(map(cell_text, row)) for row in (table.columns, *table.rows)]
    prose = [
        at == 0 or any(isinstance(row[at], str) and " " in str(row[at]) for row in table.rows)
        for at in range(len(table.columns))
    ]
    widths, gap, groups = _layout(texts, prose, width)

    def padded(text: str, at: int) -> str:
        blanks = " " * (widths[at] - _cell_len(text))
        return text + blanks if prose[at] else blanks + text

    yield from _paragraph(table.title, width, "bold")
    for group in groups:
        if group is not groups[0]:
            yield "", ""
        for number, row in enumerate(texts):
            folded = [_folded(row[at], widths[at]) if _cell_len(row[at]) > widths[at] else [row[at]] for at in group]
            for parts in zip_longest(*folded, fillvalue=""):
                yield (" " * gap).join(map(padded, parts, group)), "" if number else "cyan"
            if not number:
                yield rule * (sum(widths[at] + gap for at in group) - gap), "dim"


def _folded(text: str, width: int) -> list[str]:
    """Between words where it can be."""
    from textwrap import wrap

    from rich.cells import chop_cells

    lines = wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return [part for line in lines for part in chop_cells(line, width)]


def _layout(texts: list[list[str]], prose: list[bool], width: int) -> tuple[list[int], int, list[list[int]]]:
    """The columns' widths, their gap, and the parts. Headings fold, and then gaps narrow, if that saves a part."""
    cells = [max(1, max(map(_cell_len, column[1:]), default=0)) for column in zip(*texts, strict=True)]
    whole = [max(own, _cell_len(heading)) for own, heading in zip(cells, texts[0], strict=True)]
    folded = [max(own, *map(_cell_len, heading.split(" "))) for own, heading in zip(cells, texts[0], strict=True)]
    choices = ((whole, GAP), (folded, GAP), (folded.copy(), 1))
    layouts = [(widths, gap, _fit_columns(widths, prose, width, gap)) for widths, gap in choices]
    return min(layouts, key=lambda layout: len(layout[2]))


def _fit_columns(widths: list[int], prose: list[bool], width: int, gap: int) -> list[list[int]]:
    """Narrows `widths` in place, and returns the columns of each part of the table."""
    # Long names fold, down to half their room, before figures move to a second part.
    spare = width - sum(own + gap for own in widths[1:])
    widths[0] = min(widths[0], spare if spare >= WIDEST_NAME // 2 else WIDEST_NAME)
    groups, used = [[0]], widths[0]
    for at in range(1, len(widths)):
        if prose[at]:
            widths[at] = min(widths[at], max(width - used - gap, WIDEST_NAME // 2))
        if used + gap + widths[at] > width and len(groups[-1]) > 1:
            groups.append([0])
            used = widths[0]
        groups[-1].append(at)
        used += gap + widths[at]
    return groups
