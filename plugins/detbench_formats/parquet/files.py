"""Finds the files of a Parquet dataset, and the columns that the names of their folders stand for."""

import os
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from detbench.hooks.helpers import quoted
from detbench.plugin import InputError, Source

SUFFIXES = (".parquet", ".parq", ".pq")
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
LOGS = {
    "Delta": "_delta_log",
    "Hudi": ".hoodie",
    "Iceberg": "metadata/*.metadata.json",
    "Spark streaming": "_spark_metadata",
}
"""Tables whose log says which Parquet files count. The others hold deleted or overwritten rows."""
Partition = dict[str, int | str | None]
"""`{"day": 2}` for the files in the folder `day=2`."""


def recognize(source: Source) -> bool:
    has_parts = any(all("=" in name for name in folders) for folders in _folders_of_files(source).values())
    return has_parts or bool(_kind_of_log(source.path))


def partitioned_files(source: Source) -> dict[str, Partition]:
    """The files to read, in name order. Partitions called `split` are splits."""
    from detbench.hooks.helpers import plain_keys  # It brings NumPy, which `recognize` must do without.

    if kind := _kind_of_log(source.path):
        cause = f"holds the files of a table with a log ({kind}), among which may be deleted or overwritten rows."
        remedy = "Read it with a tool that knows the log, and write its rows to a new folder as plain Parquet."
        raise InputError(cause, "bad-path", place=source.path, remedy=remedy)
    folders_of = _folders_of_files(source) if source.path.is_dir() else {str(source.path): ()}
    if not folders_of:
        raise InputError("holds no .parquet file.", "bad-path", place=source.path, remedy="Check the path.")
    texts = {file: dict(_key_and_value(name, source) for name in folders) for file, folders in folders_of.items()}
    if all("split" in partition for partition in texts.values()):
        split = source.choose_split(dict.fromkeys(partition["split"] for partition in texts.values()))
        texts = {file: partition for file, partition in texts.items() if partition["split"] == split}

    partitions: dict[str, Partition] = {file: {} for file in texts}
    for key in dict.fromkeys(key for partition in texts.values() for key in partition):
        text_of = {file: partition[key] for file, partition in texts.items() if key in partition}
        distinct = list(set(text_of.values()) - {NULL_PARTITION})
        are_numbers = all(isinstance(value, int) and abs(value) < 2**63 for value in plain_keys(distinct))
        for file, text in text_of.items():
            partitions[file][key] = None if text == NULL_PARTITION else int(text) if are_numbers else text
    source.files_read.update(partitions)
    return partitions


def _folders_of_files(source: Source) -> dict[str, tuple[str, ...]]:
    """Each file's folders below the path. Names that begin with an underscore are not data, as for Spark and Arrow."""
    names_of = {file: Path(file).relative_to(source.path).parts for file in source.files_below(*SUFFIXES)}
    return {file: names[:-1] for file, names in names_of.items() if not any(map(_is_hidden, names))}


def _is_hidden(name: str) -> bool:
    return name.startswith("_") and "=" not in name


def _key_and_value(folder: str, source: Source) -> tuple[str, str]:
    key, equals, value = folder.partition("=")
    if not equals:
        cause = f"has parts in the folder {quoted(folder)}, which is not a partition such as `day=2`."
        remedy = "Give the path of one folder that holds all the parts, itself or in partitions."
        raise InputError(cause, "bad-path", place=source.path, remedy=remedy)
    return unquote(key), unquote(value)


def _kind_of_log(folder: Path) -> str | None:
    """The kind of table that the folder is, or that it is a partition or the `data` folder of."""
    if not folder.is_dir():
        return None
    folder = Path(os.path.abspath(folder))
    inner = takewhile(lambda part: "=" in part.name or part.name == "data", [folder, *folder.parents])
    roots = [folder, *(part.parent for part in inner)]
    return next((kind for kind, log in LOGS.items() for root in roots if any(root.glob(log))), None)
