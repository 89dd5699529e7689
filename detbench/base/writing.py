"""Writes files whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from detbench.base.errors import InputError
from detbench.base.signals import HeldSignals

HIDDEN_PREFIX = ".detbench-"
MOST_LINKS = 40
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")


@contextmanager
def unwritable(path: Path) -> Iterator[None]:
    """Words the system's refusal to write."""
    try:
        yield
    except BrokenPipeError:  # The reader has seen enough, which is no fault of the path.
        raise
    except OSError as error:
        cause = f"cannot be written ({error.strerror or error})."
        raise InputError(cause, "bad-path", place=path, remedy="Choose another path.") from error


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a path to create. What is made there takes the place of `path` once the block ends without error."""
    with unwritable(path), HeldSignals() as signals:
        target = Path(os.path.realpath(path))  # A link stays a link.
        nearest = next(filter(os.path.exists, target.parents), target)  # A failure must leave no new folders either.
        # Not from tempfile: on Windows, what is made in its folders stays readable by the owner alone.
        scratch = nearest / f"{HIDDEN_PREFIX}{os.urandom(6).hex()}"
        scratch.mkdir()
        try:
            draft = scratch / target.name
            with signals.interruptible():
                yield draft
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_file():
                shutil.copymode(target, draft)
            elif target.is_dir() and draft.is_dir():
                target.rmdir()  # Fails unless it is empty.
            os.replace(draft, target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _descriptor(path: str | Path) -> re.Match[str] | None:
    """Follows links one at a time, since the last one leads on to the file that the descriptor has open."""
    step = os.fspath(path)
    for _ in range(MOST_LINKS):
        folder, name = os.path.split(step)
        folder = os.path.realpath(folder)
        step = os.path.join(folder, name)
        descriptor = _DESCRIPTOR.fullmatch(step)
        if descriptor or not os.path.islink(step):
            return descriptor
        step = os.path.join(folder, os.readlink(step))
    return None


def is_stream(path: str | Path) -> bool:
    """A device, a pipe, or a name such as /dev/stdout for a file that is open. These are never replaced."""
    if _descriptor(path):
        return True
    return os.path.exists(path) and (Path(path).is_char_device() or Path(path).is_fifo())


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_bytes(path: Path, data: bytes) -> None:
    if not is_stream(path):
        with staged(path) as draft:
            draft.write_bytes(data)
        return
    descriptor = _descriptor(path)
    with unwritable(path):
        if descriptor and descriptor["process"] in (None, str(os.getpid())):
            # Opened anew, it would have a position of its own, and later output would overwrite this.
            with open(int(descriptor["number"]), "wb", closefd=False) as stream:
                stream.write(data)
        else:
            with open(path, "ab") as stream:
                stream.write(data)
