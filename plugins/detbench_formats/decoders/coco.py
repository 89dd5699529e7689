"""Decodes any span of a file of COCO records."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import Any, NamedTuple

import msgspec

from detbench_formats.decoders.coco_records import Batch, Column, RecordDecoder, Wanted, unpacked

PIECE = 2**16  # bytes: a piece's records stay in the processor's cache
SPAN = 16 * PIECE
BYTES_A_SECOND = 200e6
UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_BETWEEN_OBJECTS = re.compile(rb"\}\s*(,)\s*\{")


class Run(NamedTuple):
    """The records between two commas of the file."""

    after: int
    before: int
    batch: Batch


class Span(NamedTuple):
    file: str
    decoder: RecordDecoder  # One for all of a file's spans, so that each process learns the keys once.
    start: int
    stop: int
    version: tuple[int, int]  # So that what was decoded before the file changed is not taken for this span.


def version_of(file: str) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_size, status.st_mtime_ns


def plan(file: str, wanted: Wanted) -> tuple[Callable[[Span], list[Run]], list[Span], float]:
    """The arguments of `Source.map`. There are no jobs for a file that is small, or is not JSON in UTF-8."""
    with open(file, "rb") as opened:
        first = opened.read(PIECE).removeprefix(BOM_UTF8).lstrip()[:1]
        size = opened.seek(0, os.SEEK_END) if first in (b"[", b"{") else 0
    decoder = RecordDecoder(first == b"{", wanted)
    version = version_of(file)
    spans = [Span(file, decoder, start, start + SPAN, version) for start in range(0, size - PIECE, SPAN)]
    return decode_span, spans, size / BYTES_A_SECOND


def decode_span(span: Span) -> list[Run]:
    """Cuts the file at the first likely place after each multiple of PIECE, so that spans agree on their shared cut.

    A piece that is cut inside a string or a nested record, or holds other things, fails to decode and is left out.
    """
    file, decoder, start, stop, _ = span
    with open(file, "rb", buffering=0) as opened:
        opened.seek(start)
        data = bytearray(stop - start + PIECE)
        size = opened.readinto(data)
    cuts = (_BETWEEN_OBJECTS.search(data, offset, offset + PIECE) for offset in range(0, size, PIECE))
    view = memoryview(data)
    runs: list[tuple[int, int, list[Batch]]] = []
    for after, before in pairwise([cut.start(1) for cut in cuts if cut]):
        if data.find(b'"category_id"', after, before) < 0 and data.find(b'"bbox"', after, before) < 0:
            continue  # The decoder must not learn the keys of `images`.
        data[after], data[before] = b"[]"
        try:
            batch = decoder.decode(view[after : before + 1])
        except UNDECODABLE:
            continue
        first, _, batches = runs.pop() if runs and runs[-1][1] == after else (after, after, [])
        runs.append((first, before, [*batches, batch]))
    return [Run(start + after, start + before, _joined(batches)) for after, before, batches in runs]


def _joined(batches: list[Batch]) -> Batch:
    joined: Batch = {}
    for name in dict.fromkeys(name for batch in batches for name in batch):
        parts: list[Any] = [batch[name] if name in batch else _absent(name, batch) for batch in batches]
        if list in map(type, parts):
            joined[name] = reduce(iadd, (unpacked(name, part) for part in parts), [])
        else:
            joined[name] = b"".join(parts)
    return joined


def _absent(name: str, batch: Batch) -> Column:
    return b"" if "." in name else [None] * len(unpacked("image_id", batch["image_id"]))
