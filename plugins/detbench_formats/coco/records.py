"""COCO's records, with only the fields that box evaluation needs. The rest, polygons above all, are skipped."""

import re
from collections.abc import Iterator
from math import nan

import msgspec

from detbench.plugin import Source

Id = int | float | str
Number = float | str  # In quotes, people write numbers that JSON would not allow, such as ".88".
Loose = bool | int | float | str | None
PIECE = 64_000  # characters

_BETWEEN_OBJECTS = re.compile(r"\}\s*(,)\s*\{")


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
    segmentation: msgspec.Raw = msgspec.Raw()
    keypoints: msgspec.Raw = msgspec.Raw()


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


def detections_in_pieces(source: Source, file: str) -> Iterator[list[Detection]]:
    """Decodes a list of results a piece at a time, which keeps memory flat and the records in the cache.

    A piece that was cut inside a string or a nested record fails to decode, and then waits for more text.
    """
    decoder = msgspec.json.Decoder(list[Detection], strict=False)
    pending, enough = "", 0
    try:
        for chunk in source.chunks(PIECE, file):
            cut = _BETWEEN_OBJECTS.search(chunk)
            if cut and len(pending) > enough:
                try:
                    yield decoder.decode(f"{pending}{chunk[: cut.start(1)]}]")
                    pending, chunk, enough = "[", chunk[cut.end(1) :], 0
                except msgspec.DecodeError:
                    enough = 2 * len(pending)  # Doubling keeps the retries linear.
            pending += chunk
        yield decoder.decode(pending)
    except (msgspec.DecodeError, RecursionError):
        source.json(list[Detection], file)  # Raises, with the place in the whole file.
        raise
