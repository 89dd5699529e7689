"""Lets any reader read a .gz file or a pipe, by giving it a plain file for as long as it reads."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

from detbench.base import text
from detbench.base.errors import InputError
from detbench.base.signals import HeldSignals
from detbench.schema.dataset import Dataset
from detbench.schema.origin import Origin

if TYPE_CHECKING:
    from detbench.hooks.source import Source

T = TypeVar("T")
GZIP_MARK = b"\x1f\x8b"
SUFFIX_OF_START = {
    r"PAR1": ".parquet",
    r"\s*<": ".xml",
    text.JSON_LINES: ".jsonl",
    r"\s*[\[{]": ".json",
    r".*[,;\t]": ".csv",
    r"": ".txt",
}
"""Formats go by the suffix, which a pipe lacks. The first pattern that matches gives it one."""


def unpacked(origin: Origin) -> Iterator[bytes]:
    """What the origin's file or pipe holds, a piece at a time, and unpacked if it is gzip."""
    path = origin.path or Path()
    piped = text.read_pipe(path) if origin.piped is None and text.is_pipe(path) else origin.piped
    start = text.read_bytes(path, len(GZIP_MARK)) if piped is None else piped
    try:
        with open(path, "rb") if piped is None else io.BytesIO(piped) as file:
            yield from text.limited_pieces(gzip.GzipFile(fileobj=file) if start.startswith(GZIP_MARK) else file, path)
    except (OSError, EOFError, zlib.error) as error:
        cause = f"cannot be unpacked ({str(error).rstrip('.')})."
        raise InputError(cause, "bad-file", place=path, remedy="Write or copy it again.") from error


def read_unpacked(source: "Source", read: Callable[[], T]) -> T:
    pieces = unpacked(source.origin)
    first = next(pieces, b"")
    name = re.sub(r"(?i)\.gz$", "", source.path.name)
    if not Path(name).suffix:
        start = first.decode(text.codec_of(first, None), "replace")
        name += next(suffix for pattern, suffix in SUFFIX_OF_START.items() if re.match(pattern, start))
    return read_copy(source, chain([first], pieces), name, read)


def read_copy(source: "Source", pieces: Iterable[bytes], name: str, read: Callable[[], T]) -> T:
    """See `Source.read_copy`."""
    given = source.path
    with HeldSignals() as signals, _temporary_folder(given) as folder, signals.interruptible():
        copy = Path(folder, name)
        try:
            with open(copy, "wb") as file:
                file.writelines(pieces)
        except OSError as error:
            raise _no_copy(given, error) from error

        def as_given(words: object) -> str:
            return str(words).replace(str(copy), str(given))

        source.path = copy
        try:
            answer: Any = read()
        except InputError as error:
            for field in ("place", "cause", "remedy"):
                setattr(error, field, as_given(getattr(error, field)))
            raise
        finally:
            source.path = given
            source.files_read = set(map(as_given, source.files_read))
    result: T = _renamed(answer, as_given) if isinstance(answer, Dataset) else answer  # type: ignore[assignment]
    return result


def _temporary_folder(given: Path) -> "TemporaryDirectory[str]":
    try:
        return TemporaryDirectory(prefix="detbench-")
    except OSError as error:
        raise _no_copy(given, error) from error


def _no_copy(given: Path, error: OSError) -> InputError:
    cause = f"its temporary copy cannot be written ({error.strerror})."
    return InputError(cause, "bad-path", place=given, remedy="Set TMPDIR to a folder with room for it.")


def _renamed(dataset: Dataset, as_given: Callable[[object], str]) -> Dataset:
    notes = [
        replace(note, message=as_given(note.message), place=as_given(note.place), cause=as_given(note.cause))
        for note in dataset.notes
    ]
    return replace(
        dataset,
        notes=tuple(notes),
        places=dataset.places and replace(dataset.places, files=list(map(as_given, dataset.places.files))),
        origin=replace(dataset.origin, files_read=frozenset(map(as_given, dataset.origin.files_read))),
    )
