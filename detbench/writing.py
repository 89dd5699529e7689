"""Writes files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from detbench.errors import InputError


@contextmanager
def unwritable(path: Path) -> Iterator[None]:
    """Words the system's refusal to write."""
    try:
        yield
    except OSError as error:
        message = f"{path}: cannot be written ({error.strerror or error}). Choose another path."
        raise InputError(message, code="bad-path") from error


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a path to create. What is made there takes the place of `path` once the block ends without error."""
    with unwritable(path):
        target = Path(os.path.realpath(path))  # A link stays a link.
        nearest = next(filter(os.path.exists, target.parents), target)  # A failure must leave no new folders either.
        with tempfile.TemporaryDirectory(prefix=".detbench-", dir=nearest) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_file():
                shutil.copymode(target, draft)
            elif target.is_dir() and draft.is_dir():
                target.rmdir()  # Fails unless it is empty.
            os.replace(draft, target)


def write_text(path: Path, text: str) -> None:
    data = text.encode(errors="backslashreplace")
    if os.path.exists(path) and (
        path.is_char_device() or path.is_fifo()
    ):  # /dev/null or a pipe, which must not be replaced.
        path.write_bytes(data)
        return
    with staged(path) as draft:
        draft.write_bytes(data)
