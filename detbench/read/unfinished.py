"""Refuses a folder in which a conversion has replaced only some of the files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from detbench.base.errors import InputError

if TYPE_CHECKING:
    from detbench.schema.dataset import Dataset

WORK_FOLDER = ".detbench-work"
JOURNAL = f"{WORK_FOLDER}/journal.json"
"""Exists from before a conversion's first change to a folder until after its last."""

Paths = Iterable[str | os.PathLike[str]]
_changing: ContextVar[Path | None] = ContextVar("changing", default=None)


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Lets the conversion itself read the folder."""
    token = _changing.set(folder)
    try:
        yield
    finally:
        _changing.reset(token)


def unfinished_folders(paths: Paths) -> list[Path]:
    """Among these paths and the folders above them."""
    real_paths = {Path(os.path.realpath(path)) for path in paths}
    folders = {folder for path in real_paths for folder in (path, *path.parents)} - {_changing.get()}
    return sorted(folder for folder in folders if folder and os.path.exists(folder / JOURNAL))


def require_finished(paths: Paths) -> None:
    for folder in unfinished_folders(paths):
        raise InputError(
            "a conversion into this folder was killed, or is still running, so old and new files are mixed.",
            code="unfinished-conversion",
            place=folder,
            remedy="Run that `detbench convert` again: it first puts the old files back.",
        )


def annotation_files(dataset: Dataset) -> list[str]:
    """Readers note their files in either place."""
    placed = dataset.places.files if dataset.places else ()
    return [*dataset.origin.files_read, *(os.fspath(file) for file in placed)]


def require_files_finished(dataset: Dataset) -> None:
    """A dataset's files may lie below its path or, through a data.yaml, anywhere."""
    require_finished({file.rpartition(os.sep)[0] for file in annotation_files(dataset)})
