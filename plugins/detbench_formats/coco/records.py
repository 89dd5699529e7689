"""Gets a COCO file's records a batch at a time, which keeps memory flat and lets other cores help."""

from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec

from detbench.hooks.helpers import decode_json
from detbench.plugin import InputError, Source
from detbench_formats.decoders.coco import UNDECODABLE, plan, version_of
from detbench_formats.decoders.coco_records import Batch, Id, Loose, RecordDecoder, Wanted

# Put at a cut, this shows which list the cut is in.
MARKER = b'"\\u0000"'
NOT_FINITE = "in the `attributes` of an annotation, a flag or score is not finite."


class Image(msgspec.Struct, gc=False):
    id: Id
    name: str | int | None = msgspec.field(default=None, name="file_name")
    filename: str | int | None = None
    width: Loose = None
    height: Loose = None
    coco_url: str | None = None
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: list[Id] | None = None


class Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int | None = None
    supercategory: msgspec.Raw = msgspec.Raw()  # Undecoded, since any value will do, even NaN.
    frequency: msgspec.Raw = msgspec.Raw()
    keypoints: msgspec.Raw = msgspec.Raw()
    skeleton: msgspec.Raw = msgspec.Raw()


class Document(msgspec.Struct):
    annotations: msgspec.Raw
    images: list[Image] | None = None
    categories: list[Category] | None = None


class Listings(NamedTuple):
    """What a dataset has beside its annotations. A list of results has none of it."""

    images: list[Image]
    categories: list[Category]
    sections: dict[str, msgspec.Raw]
    """Each key of the document, if further keys are wanted."""


RecordReader = Callable[[Wanted, Callable[[Batch], None]], Listings]


def read_records(source: Source, file: str, is_dataset: bool, wanted: Wanted, add: Callable[[Batch], None]) -> Listings:
    """Hands the records to `add`, in order.

    The long middle of the list is decoded in runs. What lies before, between and after them is made valid JSON again
    by adding brackets, so every cut is verified rather than trusted.
    """
    opening, closing = (b'{"annotations": [', b"]}") if is_dataset else (b"[", b"]")
    version = version_of(file)
    answers = () if source.origin.options.encoding else source.map(*plan(file, wanted))
    runs = (run for answer in answers for run in answer)
    decoder = RecordDecoder(is_dataset, wanted)

    sections: dict[str, msgspec.Raw] = {}

    def decoded(data: bytes) -> Document:
        if is_dataset and wanted.further_keys:
            sections.update(decode_json(data, dict[str, msgspec.Raw]))
        return decode_json(data, Document) if is_dataset else Document(decode_json(data, msgspec.Raw))

    parse = partial(source.json, file=file)
    head = Document(msgspec.Raw())
    done = 0  # bytes
    for run in runs:
        try:
            if not done:
                opened = decoded(source.stretch(file, 0, run.after).removeprefix(BOM_UTF8) + b"," + MARKER + closing)
                records = bytes(opened.annotations)
                if not records.endswith(b"," + MARKER + b"]"):
                    break
                add(decoder.decode(records.removesuffix(b"," + MARKER + b"]") + b"]"))
                head = opened
            elif run.after > done:
                add(decoder.decode(decode_json(b"[" + source.stretch(file, done + 1, run.after) + b"]", msgspec.Raw)))
        except UNDECODABLE:
            break
        add(run.batch)
        done = run.before
    runs.close()

    try:
        if done:
            tail = decoded(opening + MARKER + source.stretch(file, done))
            records = bytes(tail.annotations)
            if not records.startswith(b"[" + MARKER + b","):
                remedy = "Join the two lists, or remove one."
                raise InputError("it has the key `annotations` twice.", place=file, remedy=remedy)
            last = decoder.decode(b"[" + records.removeprefix(b"[" + MARKER + b","))
        else:
            tail = _all_at_once(parse, is_dataset)
            if is_dataset and wanted.further_keys:
                sections = source.json(dict[str, msgspec.Raw], file)
            last = decoder.decode(tail.annotations)
    except UNDECODABLE as error:
        raise_with_place(parse, decoder)
        raise InputError(NOT_FINITE, place=file, remedy="Correct it.") from error
    finally:
        if version_of(file) != version:  # The pieces may be of two files.
            raise InputError("it changed while it was being read.", place=file, remedy="Run again once it is written.")
    add(last)
    return Listings(tail.images or head.images or [], tail.categories or head.categories or [], sections)


def _all_at_once(parse: Callable[[Any], Any], is_dataset: bool) -> Document:
    document: Document = parse(Document) if is_dataset else Document(parse(msgspec.Raw))
    return document


def raise_with_place(parse: Callable[[Any], Any], decoder: RecordDecoder) -> None:
    """Decodes the whole file in one go, so that the error has the place in it. `parse` takes a type."""
    decoder.allow_any_box()
    with suppress(*UNDECODABLE):
        decoder.decode(_all_at_once(parse, decoder.annotations).annotations)  # It learns every key.
    document = msgspec.defstruct("Document", [("annotations", decoder.list_type)])
    parse(document if decoder.annotations else decoder.list_type)


def text_of(value: msgspec.Raw) -> str | None:
    """The value, if it is text."""
    return msgspec.json.decode(value, type=str) if bytes(value).startswith(b'"') else None
