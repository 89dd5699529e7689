"""Changes many files of a folder as one step. A journal lets the step be undone, even after the process is killed."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec

from detbench.api.convert.record import Record, is_unchanged
from detbench.base.errors import InputError
from detbench.base.signals import HeldSignals
from detbench.base.writing import unwritable
from detbench.read.unfinished import JOURNAL, WORK_FOLDER, changing, unfinished_folders

LOCK = "lock"


class Journal(msgspec.Struct):
    """Names are relative to the folder."""

    old_files: list[str]
    """Those to be replaced or removed. Each is first kept in the work folder, under its position in this list."""
    new_files: Record
    new_folders: list[str]


def is_inside(folder: Path, subfolder: str) -> bool:
    return not subfolder or Path(os.path.realpath(folder / subfolder)).is_relative_to(folder)


@contextmanager
def all_or_nothing(folder: Path) -> Iterator[Path]:
    """Yields an empty folder for drafts. Unless the block ends without error, `apply_changes` is undone."""
    with HeldSignals() as signals, _locked(folder), changing(folder):
        _roll_back(folder)  # What a killed conversion left.
        try:
            with signals.interruptible():
                (folder / WORK_FOLDER / "new").mkdir()
                yield folder / WORK_FOLDER / "new"
            (folder / JOURNAL).unlink(missing_ok=True)
        finally:
            _roll_back(folder)


def repair(path: Path) -> None:
    """Undoes a killed conversion into this folder, or into one above it."""
    for folder in unfinished_folders([path]):
        with unwritable(folder), all_or_nothing(folder):
            pass


def apply_changes(folder: Path, draft: Path, new: Record, stale: Sequence[str]) -> None:
    """Moves the draft's files into the folder, and removes the stale ones. For use within `all_or_nothing`."""
    replaced = [name for name in new if os.path.lexists(os.path.join(folder, name))]
    subfolders = set(map(PurePosixPath, set(map(os.path.dirname, new))))
    needed = {str(step) for subfolder in subfolders for step in (subfolder, *subfolder.parents)}
    journal = Journal([*replaced, *stale], new, sorted(name for name in needed if not (folder / name).is_dir()))
    journal_draft = folder / f"{JOURNAL}.draft"
    journal_draft.write_text(json.dumps(msgspec.structs.asdict(journal)))  # It takes names that are not UTF-8.
    os.replace(journal_draft, folder / JOURNAL)

    for position, name in enumerate(journal.old_files):
        file = os.path.join(folder, name)
        # Through a link, this would change the mode of the original.
        if name in new and os.path.isfile(file) and not os.path.islink(os.path.join(draft, name)):
            shutil.copymode(file, os.path.join(draft, name))
        _keep(file, _kept_file(folder, position))
    for name in journal.new_folders:
        (folder / name).mkdir()
    for name in new:
        os.replace(os.path.join(draft, name), os.path.join(folder, name))
    for name in stale:
        (folder / name).unlink(missing_ok=True)


def _kept_file(folder: Path, position: int) -> str:
    return os.path.join(folder, WORK_FOLDER, f"old-{position}")


def _keep(file: str, kept: str) -> None:
    """By a link where the file system has them, so that the file is not missing for a moment."""
    try:
        os.link(file, kept, follow_symlinks=False)
    except (OSError, NotImplementedError):
        os.replace(file, kept)


def _roll_back(folder: Path) -> None:
    """Can be cut short and run again. If it fails, the work folder stays: it holds the old files."""
    if (folder / JOURNAL).exists():
        _undo(folder, _read_journal(folder))
        (folder / JOURNAL).unlink()
    for entry in (folder / WORK_FOLDER).iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != LOCK:
            entry.unlink()


def _read_journal(folder: Path) -> Journal:
    with suppress(ValueError, RecursionError, msgspec.ValidationError):
        journal = msgspec.convert(json.loads((folder / JOURNAL).read_bytes()), Journal)
        names = (*journal.old_files, *journal.new_files, *journal.new_folders)
        if all(is_inside(folder, subfolder) for subfolder in set(map(os.path.dirname, names))):
            return journal
    cause = "is damaged, so a killed conversion cannot be undone."
    raise InputError(cause, "unfinished-conversion", place=folder / JOURNAL, remedy="Convert into a new folder.")


def _undo(folder: Path, journal: Journal) -> None:
    """A file that someone has edited since the conversion was killed stays as it is."""
    for position, name in enumerate(journal.old_files):
        file = os.path.join(folder, name)
        is_new = name in journal.new_files and is_unchanged(folder, name, journal.new_files)
        if os.path.lexists(_kept_file(folder, position)) and (is_new or not os.path.lexists(file)):
            os.replace(_kept_file(folder, position), file)
    for name in journal.new_files.keys() - set(journal.old_files):
        if is_unchanged(folder, name, journal.new_files):
            (folder / name).unlink()
    for name in reversed(journal.new_folders):
        with suppress(OSError):  # It was never made, or holds something else by now.
            (folder / name).rmdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process dies, which tells a killed conversion from a running one."""
    work = folder / WORK_FOLDER
    if work.is_symlink():
        raise InputError("is a link, and is in the way.", "exists", place=work, remedy="Remove it.")
    work.mkdir(exist_ok=True)
    lock = (work / LOCK).open("ab")
    if not _take(lock):
        lock.close()
        cause = "another conversion is writing to this folder."
        raise InputError(cause, "unfinished-conversion", place=folder, remedy="Wait until it ends.")
    try:
        with lock:
            yield
    finally:
        with suppress(OSError):  # After a failed undo, the folder is not empty.
            (work / LOCK).unlink()
            work.rmdir()


def _take(lock: IO[bytes]) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Any other error is from a file system that has no locks.
        return not isinstance(error, BlockingIOError | PermissionError)
    return True
