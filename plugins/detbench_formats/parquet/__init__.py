"""Parquet: one row a box, in one file or a folder of parts."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from detbench.hooks.helpers import file_stem
from detbench.plugin import Dataset, Format, InputError, Options, Source, hookimpl
from detbench_formats.parquet.table_logs import logged_table
from detbench_formats.shared.priorities import TABLE

SUFFIXES = (".parquet", ".parq", ".pq")


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="parquet",
            summary="Parquet with one row a box: a file, or a folder of parts.",
            read=read,
            recognize=lambda source: bool(parquet_files(source) or logged_table(source.path)),
            parts=parts,
            priority=TABLE,
            score_advice="Add a column named `score`.",
            write=write,
            stores=["score", "area", "crowd", "difficult", "empty-images", "image-sizes", "ids", "tags", "extras"],
        )
    ]


def parquet_files(source: Source, folder: Path | None = None) -> list[str]:
    """In a folder, names that begin with an underscore are not data, as for Spark and Arrow."""
    files = source.files(*SUFFIXES, folder=folder)
    return [file for file in files if Path(file) == source.path or not file_stem(file).startswith("_")]


def read(source: Source, options: Options) -> Dataset:
    _require_pyarrow(source.path)
    from detbench_formats.parquet import reader

    return reader.read(source)


def parts(source: Source, options: Options) -> list[Callable[[], Dataset]]:
    _require_pyarrow(source.path)
    from detbench_formats.parquet import reader

    return reader.parts(source)


def write(dataset: Dataset, path: Path) -> None:
    _require_pyarrow(path.name)
    from detbench_formats.parquet import writer

    writer.write(dataset, path)


def _require_pyarrow(where: object) -> None:
    if not find_spec("pyarrow"):
        message = f"{where}: Parquet needs pyarrow. Install the extra: pip install 'detbench[parquet]'."
        raise InputError(message, code="missing-extra")
