"""CSV: one row a box, as spreadsheets and data frames save it."""

from pathlib import Path

from detbench.plugin import Dataset, Format, Source, hookimpl
from detbench_formats.csv.options import CsvOptions
from detbench_formats.shared.headers import find_header, table_files
from detbench_formats.shared.priorities import TABLE


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="csv",
            summary="A table with one row a box.",
            options=CsvOptions,
            read=read,
            recognize=recognize,
            priority=TABLE,
            score_advice="Add a `score` column, or name yours with `detections.columns.score`.",
            write=write,
            stores=["score", "area", "crowd", "difficult", "empty-images", "image-sizes", "ids", "extras"],
        )
    ]


def recognize(source: Source) -> bool:
    from detbench_formats.csv.columns import is_header

    return any(find_header(source, file, is_header) for file in table_files(source))


def read(source: Source, options: CsvOptions) -> Dataset:
    from detbench_formats.csv.reader import read_file

    return read_file(source, options)


def write(dataset: Dataset, path: Path) -> None:
    from detbench_formats.csv.writer import write_file

    write_file(dataset, path)
