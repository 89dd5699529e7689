"""Gets a COCO file's records a batch at a time, which keeps memory flat and lets other cores help."""

from codecs import BOM_UTF8
from collections.abc import Callable

import msgspec

from detbench.plugin import InputError, Source
from detbench_formats.light.coco import (
    DECODERS,
    UNDECODABLE,
    Annotation,
    Batch,
    Detection,
    Id,
    Loose,
    as_batch,
    plan,
    version_of,
)

# Put at a cut, this shows which list the cut is in.
MARKER = b'{"image_id": "\\u0000", "category_id": 0, "bbox": [0, 0, 0, 0]}'


class Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str | int | None = None
    width: Loose = None
    height: Loose = None
    coco_url: str | None = None
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: list[Id] | None = None


class Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int | None = None
    supercategory: object = None
    frequency: object = None


class Document(msgspec.Struct):
    annotations: list[Annotation]
    images: list[Image] | None = None
    categories: list[Category] | None = None


def read_records(
    source: Source, file: str, whole: bool, add: Callable[[Batch], None]
) -> tuple[list[Image], list[Category]]:
    """Hands the records to `add`, in order. A `whole` dataset also has images and categories; a list of results not.

    The long middle of the list is decoded in runs. What lies before, between and after them is made valid JSON again
    by adding brackets, so every cut is verified rather than trusted.
    """
    opening, closing = (b'{"annotations": [', b"]}") if whole else (b"[", b"]")
    version = version_of(file)
    answers = () if source.origin.options.encoding else source.map(*plan(file))
    runs = (run for answer in answers for run in answer)

    def decoded(data: bytes) -> Document:
        return (
            msgspec.json.decode(data, type=Document, strict=False) if whole else Document(DECODERS[False].decode(data))
        )

    head, done = Document([]), 0
    for run in runs:
        try:
            if not done:
                opened = decoded(source.stretch(file, 0, run.after).removeprefix(BOM_UTF8) + b"," + MARKER + closing)
                if not opened.annotations or opened.annotations.pop().image_id != "\0":
                    break
                head = opened
                add(as_batch(head.annotations, whole))
            elif run.after > done:
                add(as_batch(DECODERS[whole].decode(b"[" + source.stretch(file, done + 1, run.after) + b"]"), whole))
        except UNDECODABLE:
            break
        add(run.batch)
        done = run.before
    runs.close()

    try:
        tail = decoded(opening + MARKER + source.stretch(file, done)) if done else _all_at_once(source, file, whole)
    except UNDECODABLE:
        _all_at_once(source, file, whole)  # Raises, with the place in the whole file.
        raise
    finally:
        if version_of(file) != version:  # The pieces may be of two files.
            raise InputError(f"{file}: it changed while it was being read. Run again once it is written.")
    if done and (not tail.annotations or tail.annotations.pop(0).image_id != "\0"):
        raise InputError(f"{file}: it has the key `annotations` twice. Join the two lists, or remove one.")
    add(as_batch(tail.annotations, whole))
    return tail.images or head.images or [], tail.categories or head.categories or []


def _all_at_once(source: Source, file: str, whole: bool) -> Document:
    return source.json(Document, file) if whole else Document(source.json(list[Detection], file))  # type: ignore[arg-type]
