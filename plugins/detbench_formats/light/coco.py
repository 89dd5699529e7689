"""COCO's records, with only the fields that box evaluation needs, and how to decode any stretch of a file of them."""

import os
import re
import struct
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from math import nan
from operator import iadd
from typing import Any, NamedTuple

import msgspec

Id = int | float | str
Number = float | str  # In quotes, people write numbers that JSON would not allow, such as ".88".
Loose = bool | int | float | str | None
Column = bytes | list[Any]
"""Packed as 64-bit numbers or, if any value is no such number, as it was decoded."""
Batch = dict[str, Column]

FLOAT_COLUMNS = {"bbox": 4, "score": 1, "area": 1}  # With the numbers that a record has.
PIECE = 2**16  # bytes: a piece's records stay in the processor's cache
SPAN = 16 * PIECE
BYTES_A_SECOND = 200e6
UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_BETWEEN_OBJECTS = re.compile(rb"\}\s*(,)\s*\{")


class Detection(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[Number, Number, Number, Number]
    score: Number | None = nan


class Annotation(Detection, gc=False):
    id: Id | None = None
    area: Number | None = nan
    iscrowd: Loose = 0
    ignore: Loose = 0
    difficult: Loose = 0
    segmentation: msgspec.Raw = msgspec.Raw()  # Raw values are skipped, not decoded.
    keypoints: msgspec.Raw = msgspec.Raw()


class Run(NamedTuple):
    """The records between two commas of the file."""

    after: int
    before: int
    batch: Batch


DECODERS: dict[bool, msgspec.json.Decoder[Any]] = {
    False: msgspec.json.Decoder(list[Detection], strict=False),
    True: msgspec.json.Decoder(list[Annotation], strict=False),
}


class Span(NamedTuple):
    file: str
    version: tuple[int, ...]  # What was read ahead of another version is of no use.
    annotations: bool  # as against results
    start: int
    stop: int


def version_of(file: str) -> tuple[int, ...]:
    status = os.stat(file)
    return status.st_size, status.st_mtime_ns


def plan(file: str) -> tuple[Callable[[Span], list[Run]], list[Span], float]:
    """The arguments of `Source.map`. There are no jobs for a file that is small, or is not JSON in UTF-8."""
    version = version_of(file)
    with open(file, "rb") as opened:
        first = opened.read(PIECE).removeprefix(BOM_UTF8).lstrip()[:1]
        size = opened.seek(0, os.SEEK_END) if first in (b"[", b"{") else 0
    spans = [Span(file, version, first == b"{", start, start + SPAN) for start in range(0, size - PIECE, SPAN)]
    return decode_span, spans, size / BYTES_A_SECOND


def decode_span(span: Span) -> list[Run]:
    """Cuts the file at the first likely place after each multiple of PIECE, so that spans agree on their shared cut.

    A piece that is cut inside a string or a nested record, or holds other things, fails to decode and is left out.
    """
    file, _, annotations, start, stop = span
    with open(file, "rb", buffering=0) as opened:
        opened.seek(start)
        data = bytearray(stop - start + PIECE)
        size = opened.readinto(data)
    found = (_BETWEEN_OBJECTS.search(data, at, at + PIECE) for at in range(0, size, PIECE))
    view = memoryview(data)
    runs: list[tuple[int, int, list[Batch]]] = []
    for after, before in pairwise([cut.start(1) for cut in found if cut]):
        data[after], data[before] = b"[]"
        try:
            batch = as_batch(DECODERS[annotations].decode(view[after : before + 1]), annotations)
        except UNDECODABLE:
            continue
        first, _, batches = runs.pop() if runs and runs[-1][1] == after else (after, after, [])
        runs.append((first, before, [*batches, batch]))
    return [Run(start + after, start + before, _joined(batches)) for after, before, batches in runs]


def as_batch(records: Sequence[Any], annotations: bool) -> Batch:
    batch = {
        "image_id": _packed("q", [record.image_id for record in records]),
        "category_id": _packed("q", [record.category_id for record in records]),
        "bbox": _packed("d", reduce(iadd, [record.bbox for record in records], [])),
        "score": _packed("d", [record.score for record in records]),
    }
    if annotations:
        batch |= {
            "id": _packed("q", [record.id for record in records]),
            "area": _packed("d", [record.area for record in records]),
            "iscrowd": _packed("q", [record.iscrowd for record in records]),
            "ignore": _packed("q", [record.ignore for record in records]),
            "difficult": _packed("q", [record.difficult for record in records]),
            "segmentation": _packed("q", [len(record.segmentation) for record in records]),
            "keypoints": _packed("q", [len(record.keypoints) for record in records]),
        }
    return batch


def _packed(code: str, values: list[Any]) -> Column:
    try:
        return struct.Struct(f"{len(values)}{code}").pack(*values)
    except struct.error:
        return values


def _joined(batches: list[Batch]) -> Batch:
    joined: Batch = {}
    for name in batches[0]:
        parts: list[Any] = [batch[name] for batch in batches]
        if list in map(type, parts):
            code: Any = "d" if name in FLOAT_COLUMNS else "q"
            unpacked = (part if isinstance(part, list) else memoryview(part).cast(code) for part in parts)
            joined[name] = reduce(iadd, unpacked, [])
        else:
            joined[name] = b"".join(parts)
    return joined
