"""A glance at a table: its header and delimiter. Light enough to import on every run."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from detbench.plugin import Options, Source, about

SUFFIXES = (".csv", ".tsv")
MOST_TITLE_LINES = 30


class TableOptions(Options):
    decimal: Annotated[
        Literal["point", "comma"] | None, about("The decimal mark, where numbers such as 1,234 leave it open.")
    ] = None


class Header(NamedTuple):
    cells: list[str]
    delimiter: str
    lines_above: int


def table_files(source: Source) -> list[str]:
    """The path itself, whatever its suffix, or the tables in a folder and below it."""
    return source.files_below(*SUFFIXES) if source.path.is_dir() else [str(source.path)]


def possible_headers(text: str) -> Iterator[Header]:
    """Each of the first lines under each delimiter that it holds, since a title may stand above the header."""
    import csv
    import io

    filled = ((above, line) for above, line in enumerate(io.StringIO(text, newline=None)) if line.strip())
    for above, line in islice(filled, MOST_TITLE_LINES):
        for delimiter in sorted(filter(line.count, ",;\t|"), key=line.count, reverse=True):
            cells = next(csv.reader([line.replace("\0", "")], delimiter=delimiter, skipinitialspace=True))
            yield Header([cell.strip() for cell in cells], delimiter, above)


def find_header(source: Source, file: str, fits: Callable[[Sequence[str]], bool]) -> Header | None:
    head = source.head(file)
    if ("\0" in head or head.lstrip().startswith(("{", "[", "<"))) and not file.lower().endswith(SUFFIXES):
        return None
    return next((header for header in possible_headers(head) if fits(header.cells)), None)
