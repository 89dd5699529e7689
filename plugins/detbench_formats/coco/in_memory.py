"""Reads COCO dicts, lists of results and `COCO` objects. They are encoded as JSON, so that the file's rules hold."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import msgspec

from detbench.hooks.helpers import parse_json
from detbench.plugin import Dataset, InputError, Options, Source
from detbench_formats.coco import is_api_object
from detbench_formats.coco.reader import read_with
from detbench_formats.coco.records import NOT_FINITE, Document, Listings, raise_with_place
from detbench_formats.decoders.coco import UNDECODABLE
from detbench_formats.decoders.coco_records import Batch, RecordDecoder, Wanted

RECORDS_AT_ONCE = 1_000  # They stay in the processor's cache.


class Snapshot(NamedTuple):
    sections: bytes | None
    """A dataset without its annotations. None for a list of results."""
    batches: list[bytes]
    """Lists of records."""


def snapshot(value: Any) -> Snapshot:
    document = value.dataset if is_api_object(value) else value
    is_dataset = isinstance(document, Mapping)
    records = document.get("annotations") if is_dataset else list(document)
    if not isinstance(records, list | tuple):
        raise InputError("it has no list of `annotations`.", remedy="Add one.")
    starts = range(0, len(records) or 1, RECORDS_AT_ONCE)
    return Snapshot(
        _encoded({**document, "annotations": []}) if is_dataset else None,
        [_encoded_records(records[start : start + RECORDS_AT_ONCE]) for start in starts],
    )


def read(encoded: Snapshot, source: Source, options: Options) -> Dataset:
    name = str(source.origin)
    size = sum(map(len, encoded.batches))
    return read_with(partial(_read_records, encoded, name), source, name, size, encoded.sections is not None)


def _read_records(encoded: Snapshot, name: str, wanted: Wanted, add: Callable[[Batch], None]) -> Listings:
    decoder = RecordDecoder(encoded.sections is not None, wanted)
    try:
        for batch in encoded.batches:
            add(decoder.decode(batch))
    except UNDECODABLE as error:
        text = f"[{b','.join(batch[1:-1] for batch in encoded.batches).decode()}]"
        text = f'{{"annotations": {text}}}' if decoder.annotations else text
        raise_with_place(lambda kind: parse_json(text, kind, name), decoder)
        raise InputError(NOT_FINITE, place=name, remedy="Correct it.") from error
    if encoded.sections is None:
        return Listings([], [], {})
    text = encoded.sections.decode()
    document = parse_json(text, Document, name)
    sections = parse_json(text, dict[str, msgspec.Raw], name) if wanted.further_keys else {}
    return Listings(document.images or [], document.categories or [], sections)


def _encoded_records(records: Any) -> bytes:
    """pycocotools gives an RLE's `counts` as bytes, of which msgspec would make base64."""
    data = _encoded(records)
    return _encoded(list(map(_with_text_counts, records))) if b'"counts":"' in data else data


def _with_text_counts(record: Any) -> Any:
    mask = record.get("segmentation") if isinstance(record, Mapping) else None
    if isinstance(mask, Mapping) and isinstance(mask.get("counts"), bytes):
        return {**record, "segmentation": {**mask, "counts": mask["counts"].decode("ascii", "replace")}}
    return record


def _encoded(value: object) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"it holds what JSON cannot ({error}).", remedy="Correct it.") from error


def _plain(value: Any) -> object:
    """Arrays, tensors and their scalars. What else JSON lacks, such as a picture, stands as its type's name."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return dict(value) if isinstance(value, Mapping) else {"object": type(value).__name__}
