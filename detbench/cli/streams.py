"""Standard output and standard error, which may be redirected, closed or on a full disk."""

import io
import os
import sys
from contextlib import suppress
from typing import TextIO

from detbench.base.errors import InputError
from detbench.base.wording import printable


def prepare_streams() -> None:
    """A file or pipe gets UTF-8, whatever the code page. A terminal may not have the letters of a class name."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    if sys.stdout is None:
        remedy = "To discard it, redirect it to the null device."
        raise InputError("standard output is closed.", "bad-path", remedy=remedy)


def show(text: str, stdout: TextIO) -> None:
    _write(text, stdout, "standard output")


def tell(message: str) -> None:
    if sys.stderr is not None:
        _write(f"{printable(message)}\n", sys.stderr, "standard error")


def _write(text: str, stream: TextIO, name: str) -> None:
    try:
        if text:
            stream.write(text)
        stream.flush()
    except OSError as error:
        _discard(stream)
        if isinstance(error, BrokenPipeError):
            raise
        cause = f"{name} cannot be written ({error.strerror or error})."
        raise InputError(cause, "bad-path", remedy="Redirect it elsewhere.") from error


def _discard(stream: TextIO) -> None:
    """Python would otherwise fail again when it flushes at exit, and change the exit status."""
    with suppress(OSError), open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), stream.fileno())
