"""CSV: one row a box, as spreadsheets and data frames save it."""

from typing import Annotated

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Source, about, hookimpl
from detbench_formats.shared.headers import SUFFIXES, TableOptions, find_header, possible_headers, table_files
from detbench_formats.shared.priorities import TABLE


class CsvOptions(TableOptions):
    columns: Annotated[
        dict[str, str | None] | list[str] | None,
        about("Your header for each of our columns, such as {image: photo}. As a list, the header that files lack."),
    ] = None


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="csv",
            summary="A table with one row a box.",
            options=CsvOptions,
            read=deferred("detbench_formats.csv.reader:read"),
            recognize=recognize,
            priority=TABLE,
            score_advice="Add a `score` column, or name yours with `{section}.columns.score`.",
            write=deferred("detbench_formats.csv.writer:write"),
            stores=["score", "area", "crowd", "difficult", "empty-images", "image-sizes", "ids", "extras"],
        )
    ]


def recognize(source: Source) -> bool:
    """A .csv file without a header counts too, so that the reader can say which `columns` to set."""
    from detbench_formats.shared.table_layout import is_header

    if any(find_header(source, file, is_header) for file in table_files(source)):
        return True
    if source.path.suffix.lower() not in SUFFIXES:
        return False
    first_row = next(possible_headers(source.head().lstrip().partition("\n")[0]), None)
    return first_row is not None and sum(cell.replace(".", "", 1).isdecimal() for cell in first_row.cells) >= 4
