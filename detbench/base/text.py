"""Files as text, JSON and YAML, with one clear error for whatever is wrong with them."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from io import BufferedIOBase
from typing import Any, TypeVar

import msgspec

from detbench.base.errors import InputError
from detbench.base.wording import quoted
from detbench.base.writing import is_stream

T = TypeVar("T")
FilePath = str | os.PathLike[str]
STANDARD_INPUT = "-"
LARGEST_UNPACKED = 4 * 2**30  # bytes, from a pipe or a .gz file
JSON_LINES = r"\s*\{.*\}[ \t\r]*\n\s*\{"
"""Matches the start of a text that has one JSON object a line."""
_pipes: ContextVar[dict[str, bytes] | None] = ContextVar("pipes", default=None)
_TOKEN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|NaN|-?Infinity')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SOUND_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..")
_UNUSABLE = "The value is not a finite number (NaN, Infinity), or is text with a lone surrogate"


def read_bytes(path: FilePath, limit: int = -1) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(limit)
    except OSError as error:
        raise _unreadable(path, error) from error


def _unreadable(path: FilePath, error: OSError) -> InputError:
    return InputError(f"cannot be read ({error.strerror}).", "bad-path", place=path, remedy="Check the path.")


def is_pipe(path: FilePath) -> bool:
    """Whether the path may give its bytes only once: `-`, /dev/stdin, process substitution or a FIFO."""
    return os.fspath(path) == STANDARD_INPUT or is_stream(os.fspath(path))


@contextmanager
def pipes_kept() -> Iterator[None]:
    """Within the block, a pipe that is named again gives what it gave the first time."""
    outer = _pipes.get()
    token = _pipes.set({} if outer is None else outer)
    try:
        yield
    finally:
        _pipes.reset(token)


def read_pipe(path: FilePath) -> bytes:
    name = os.fspath(path)
    kept = _pipes.get()
    if kept is None:
        kept = {}
    if name not in kept:
        is_input = name == STANDARD_INPUT
        try:
            if is_input and sys.stdin is None:
                raise OSError(0, "standard input is closed")
            with open(sys.stdin.fileno() if is_input else name, "rb", closefd=not is_input) as pipe:
                if pipe.isatty():
                    raise InputError(
                        "is a terminal.", "bad-path", place=name, remedy="Pipe a file in, or give its path."
                    )
                kept[name] = b"".join(limited_pieces(pipe, name))
        except OSError as error:
            raise _unreadable(name, error) from error
    return kept[name]


def limited_pieces(file: BufferedIOBase, path: FilePath) -> Iterator[bytes]:
    """For a stream whose size is not known beforehand."""
    size = 0
    while piece := file.read(2**20):
        size += len(piece)
        if size > LARGEST_UNPACKED:
            cause = f"holds over {LARGEST_UNPACKED / 2**30:g} GiB, the limit for a pipe or a .gz file."
            raise InputError(cause, "too-large", place=path, remedy="Save it as a plain file, and give that path.")
        yield piece


def codec_of(head: bytes, encoding: str | None) -> str:
    """A byte-order mark decides; `encoding` is for text without one."""
    marked = json.detect_encoding(head)
    return encoding if encoding and marked == "utf-8" else marked


def read_text(path: FilePath, encoding: str | None = None, setting: str = "") -> str:
    """`setting` is the config key with which the user can state the encoding, if there is one."""
    data = read_bytes(path)
    try:
        return data.decode(codec_of(data, encoding))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = f"the text is not {encoding or error.encoding}."
        remedy = f"Set `{setting}` (such as cp1252 or gbk), or save it as UTF-8." if setting else "Save it as UTF-8."
        raise InputError(cause, "encoding", place=f"{path}, line {line}", remedy=remedy, setting=setting) from error


def decode_json(data: str | bytes, kind: type[T]) -> T:
    """As `Source.json`, for a piece of a file. Raises msgspec's errors."""
    try:
        return msgspec.json.decode(data, type=kind, strict=False)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        strict = _as_strict_json(data if isinstance(data, str) else data.decode())
    return msgspec.json.decode(strict, type=kind, strict=False)


def _as_strict_json(text: str) -> str:
    """Python writes NaN, Infinity and lone surrogates, which JSON forbids.

    Each becomes a number that is too large for any type: a decoder can step over it, but stops if it needs the value.
    """
    if "NaN" not in text and "Infinity" not in text and not _SURROGATE.search(text):
        return text
    return _TOKEN.sub(_strict_token, text)


def _strict_token(token: re.Match[str]) -> str:
    string, colon = token.groups()
    if string is None:
        return "1e999"
    if "\\u" not in string or not _SURROGATE.search(_SOUND_ESCAPE.sub("", string)):
        return token[0]
    return '"?"' + colon if colon else "1e999"


def parse_json(text: str, kind: type[T], path: FilePath) -> T:
    """Quoted numbers are read as numbers, and keys that `kind` does not declare are skipped."""
    try:
        return decode_json(text, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).replace("Number out of range", _UNUSABLE).partition(" - at ")
        where = f"{path}, at {place.strip('`')}" if place else path
        cause = f"{cause[0].lower()}{cause[1:]}."
        raise InputError(cause, place=where, remedy="Correct it, or check the `format`.") from error
    except msgspec.DecodeError as error:
        raise _syntax_error(_as_strict_json(text), str(error), path) from error
    except RecursionError as error:
        cause = "the JSON is nested too deeply to be annotations."
        raise InputError(cause, "too-large", place=path, remedy="Check the path.") from error


def _syntax_error(text: str, message: str, path: FilePath) -> InputError:
    """msgspec gives the place only in its message, and in bytes."""
    match = re.search(r"malformed: (.*) \(byte (\d+)\)", message)
    if not match:
        cause = f"the JSON is {'cut off' if text.strip() else 'empty'}."
        return InputError(cause, place=path, remedy="Write or copy the file again.")
    offset = len(text.encode()[: int(match[2])].decode(errors="ignore"))
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset)
    cause = f"not valid JSON ({match[1]}), near {quoted(text[max(offset - 40, 0) : offset + 20])}."
    return InputError(cause, place=f"{path}, line {line}, column {column}", remedy="Correct it.")


def parse_yaml(text: str, where: FilePath, typed: bool = True) -> Any:
    """With `typed` false every value stays text, so that the class names `no` and `007` survive."""
    import yaml

    from detbench.base.yaml_loaders import LARGEST_YAML, TextLoader, TooLargeError, TypedLoader

    try:
        if len(text) > LARGEST_YAML:
            raise TooLargeError(f"is longer than {LARGEST_YAML:,} characters")
        return yaml.load(text, TypedLoader if typed else TextLoader)
    except TooLargeError as error:
        raise InputError(f"the YAML {error}.", "too-large", place=where, remedy="Check the path.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        remedy = _yaml_remedy(str(error.problem), text)
        raise InputError(f"not valid YAML ({error.problem}).", place=f"{where}{line}", remedy=f"{remedy}.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(
            f"not valid YAML ({str(error).splitlines()[0]}).", place=where, remedy="Correct it."
        ) from error


def _yaml_remedy(problem: str, text: str) -> str:
    if "escape" in problem:
        return "Put a path with backslashes in single quotes"
    if r"'\t'" in problem:
        return "Use spaces, not tabs"
    if "'`'" in problem:
        return "Remove the code fence"
    if odd := re.search("(?m)^[^#\n]*?([\xa0\u3000\uff1a])", text):  # As pasted from a page, or typed in Chinese.
        line = text.count("\n", 0, odd.end()) + 1
        return f"Line {line} has the character {odd[1]!a}, which looks like a space or colon: type a plain one"
    return "Correct it"
