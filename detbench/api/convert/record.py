"""The hidden list of the files that conversions put in a folder. Only those may be removed as stale."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

RECORD_NAME = ".detbench-files"
Record = dict[str, tuple[str, int, int]]
"""By path within the folder: the format, and the size and time that show whether the file has changed since."""


def record_of(folder: Path, format: str) -> Record:
    """Lists a draft."""
    return {name: (format, status.st_size, status.st_mtime_ns) for name, status in _files(str(folder), "")}


def _files(folder: str, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _files(entry.path, f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, entry.stat(follow_symlinks=False)


def is_unchanged(folder: Path, name: str, record: Record) -> bool:
    try:
        status = os.lstat(os.path.join(folder, name))
    except (OSError, ValueError):
        return False
    return record[name][1:] == (status.st_size, status.st_mtime_ns)


def read_record(folder: Path) -> Record:
    """A missing or damaged list vouches for nothing."""
    try:
        return msgspec.convert(json.loads((folder / RECORD_NAME).read_bytes()), Record)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError):
        return {}


def write_record(folder: Path, record: Record) -> None:
    (folder / RECORD_NAME).write_text(json.dumps(record))  # Unlike msgspec, it takes file names that are not UTF-8.
