"""Decodes the shapes of COCO records into flat columns. A run on boxes does not import this."""

import struct
from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from math import nan
from operator import attrgetter, iadd
from typing import Annotated, Any

import msgspec

from detbench_formats.decoders.coco_records import Batch, Number, packed

NO_BOX = [nan] * 4
Run = Annotated[int, msgspec.Meta(ge=-(2**40), le=2**40)]  # So that sums cannot overflow.
Field = tuple[str, Any, Any]


class Rle(msgspec.Struct, gc=False):
    size: tuple[float, float] = (nan, nan)  # height, width
    counts: str | list[Run] = ""


def shape_fields(keys: Collection[str], annotations: bool) -> list[Field]:
    """The fields that decode these keys, and a `bbox` of any length."""
    fields: list[Field] = [("bbox", list[Number] | None, None)]
    for key in keys:
        fields.append(
            (key, list[list[float] | float] | Rle | None if key == "segmentation" else list[float] | None, None)
        )
    if annotations and "keypoints" in keys:
        fields.append(("num_keypoints", Number | None, nan))
    return fields


def shape_columns(records: Sequence[Any], keys: Collection[str], annotations: bool) -> Batch:
    batch = _box_columns([record.bbox or () for record in records])
    for key in keys:
        values = list(map(attrgetter(key), records))
        batch |= _mask_columns(values) if key == "segmentation" else _ragged(key, "d", [row or () for row in values])
    if annotations and "keypoints" in keys:
        batch["num_keypoints"] = packed("d", [record.num_keypoints for record in records])
    return batch


def _box_columns(boxes: list[Any]) -> Batch:
    lengths = list(map(len, boxes))
    batch: Batch = {"bbox.length": _packed("q", lengths)}
    if lengths.count(4) < len(boxes):
        boxes = [box if len(box) in (4, 5) else NO_BOX for box in boxes]
    if 5 in lengths:
        batch["angle"] = packed("d", [box[4] if len(box) == 5 else 0 for box in boxes])
        boxes = [box[:4] for box in boxes]
    else:
        batch["angle"] = bytes(8 * len(boxes))
    return batch | {"bbox": packed("d", _flat(boxes))}


def _mask_columns(masks: list[Any]) -> Batch:
    """Each form has columns of its own, for the rows that `segmentation.form` gives it.

    The forms are `p` for polygons, `t` for RLE as text, `r` for plain runs, `-` for none and `?` for a faulty one.
    """
    if set(map(type, masks)) == {Rle}:  # Results as detectors write them need no loop.
        counts = [mask.counts for mask in masks]
        if set(map(type, counts)) == {str} and all(counts):
            return _rle_columns(b"t" * len(masks), _flat([mask.size for mask in masks]), counts)
    forms = bytearray()
    polygons = []
    texts = []
    runs = []
    sizes: list[float] = []
    for mask in masks:
        if type(mask) is Rle and mask.counts:
            sizes += mask.size
            if type(mask.counts) is str:
                forms += b"t"
                texts.append(mask.counts)
            else:
                forms += b"r"
                runs.append(mask.counts)
        elif type(mask) is list and mask:
            kinds = set(map(type, mask))
            forms += b"p" if len(kinds) == 1 else b"?"
            if len(kinds) == 1:
                polygons.append(mask if list in kinds else [mask])  # Some tools leave out the outer list.
        else:
            forms += b"-"
    return {
        **_rle_columns(bytes(forms), sizes, texts),
        "polygons.count": _packed("q", list(map(len, polygons))),
        **_ragged("polygons", "d", _flat(polygons)),
        **_ragged("runs", "q", runs),
    }


def _rle_columns(forms: bytes, sizes: list[float], texts: list[str]) -> Batch:
    return {
        "segmentation.form": forms,
        "segmentation.size": _packed("d", sizes),
        "text.values": "".join(texts).encode("ascii", "replace"),
        "text.length": _packed("q", list(map(len, texts))),
    }


def _ragged(name: str, code: str, rows: list[Any]) -> Batch:
    return {f"{name}.values": _packed(code, _flat(rows)), f"{name}.length": _packed("q", list(map(len, rows)))}


def _flat(rows: Iterable[Any]) -> list[Any]:
    return reduce(iadd, rows, [])


def _packed(code: str, values: list[Any]) -> bytes:
    return struct.Struct(f"{len(values)}{code}").pack(*values)
