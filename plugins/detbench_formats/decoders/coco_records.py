"""Decodes lists of COCO records into columns, with only the fields that are asked for."""

import struct
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from math import nan
from operator import attrgetter, iadd
from typing import Any, NamedTuple

import msgspec

from detbench_formats.decoders.spellings import meaning_of

Id = int | float | str
Number = float | str  # In quotes, people write numbers that JSON would not allow, such as ".88".
Loose = bool | int | float | str | None
Column = bytes | list[Any]
"""Packed as 64-bit numbers or, if any value is no such number, as it was decoded."""
Batch = dict[str, Column]
"""It has a column of RARE_COLUMNS only where some record may have a value for it.

A column with a dot in its name is flat: always packed, and not of one value a record.
"""

FLOAT_COLUMNS = {
    "bbox": 4,
    "score": 1,
    "area": 1,
    "angle": 1,
    "num_keypoints": 1,
}  # with their widths
NAME_COLUMNS = {"image_id": "file_name", "category_id": "category_name"}
RARE_COLUMNS = (*NAME_COLUMNS.values(), "attribute_score", "rotation")
SHAPE_OF_KEY = {"segmentation": "mask", "keypoints": "keypoints", "rbox": "rotated", "poly": "rotated"}
MOST_KEYS = 100

# The field that a key stands for, by the key's `meaning_of`.
_OF_RESULTS = {"filename": "file_name", "categoryname": "category_name", "score": "score"}
_FLAGS = {"crowd": "iscrowd", "difficult": "difficult", "ignore": "ignore"}
_OF_ANNOTATIONS = {**_OF_RESULTS, **_FLAGS, "area": "area"}
_OF_ATTRIBUTES = {**_FLAGS, "score": "attribute_score", "rotation": "rotation"}

_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_RECORDS = msgspec.json.Decoder(list[dict[str, msgspec.Raw]])
ANY_VALUE = msgspec.json.Decoder(float_hook=float)  # The hook takes 1e999, which stands for Python's NaN.
_VALUE: msgspec.json.Decoder[Loose] = msgspec.json.Decoder(Loose)


class Detection(msgspec.Struct, gc=False, forbid_unknown_fields=True):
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


class Wanted(NamedTuple):
    """What is decoded besides ids, boxes, scores and flags."""

    shapes: frozenset[str] = frozenset()
    further_keys: bool = False


class RecordDecoder:
    """Starts with COCO's own keys, and learns any other when a record has it. A plain file thus pays for no other."""

    def __init__(self, annotations: bool, wanted: Wanted) -> None:
        self.annotations = annotations  # as against results
        self.wanted = wanted
        self._shape_keys = ("segmentation", "keypoints") if annotations else tuple(SHAPE_OF_KEY)
        self._wanted_keys = [key for key in self._shape_keys if SHAPE_OF_KEY[key] in wanted.shapes]
        self._any_box = bool(wanted.shapes)  # Whether `bbox` may be missing, or have an angle.
        self._plain_type = Annotation if annotations else Detection
        self._field_of = _OF_ANNOTATIONS if annotations else _OF_RESULTS
        self._keys: set[str] = set()
        self._further_keys: list[str] = []  # Those that feed no column.
        self._all_declared = True  # Otherwise, records may have keys that were never learnt.
        self._read_keys: dict[str, str] = {}  # The fields that hold learnt keys, and the column that each feeds.
        self.list_type: Any = list[self._plain_type]  # type: ignore[name-defined]
        self._skipped_shapes = ["segmentation"] if annotations else []
        self._decoder = msgspec.json.Decoder(self.list_type, strict=False)
        if self._any_box:
            self._learn(set())

    def __reduce__(self) -> tuple[type, tuple[bool, Wanted]]:
        """A helper process starts afresh."""
        return RecordDecoder, (self.annotations, self.wanted)

    def decode(self, data: Any) -> Batch:
        """`data` is a JSON list. Raises msgspec's errors."""
        try:
            records = self._decoder.decode(data)
        except msgspec.ValidationError:
            records = self._decode_after_learning(data)
        batch = _as_batch(records, self.annotations)
        if self._any_box:
            from detbench_formats.decoders.coco_shapes import shape_columns

            batch |= shape_columns(records, self._wanted_keys, self.annotations)
        else:
            batch["bbox"] = packed("d", reduce(iadd, [record.bbox for record in records], []))
        for key in self._skipped_shapes:
            batch[f"{key}.bytes"] = packed("q", list(map(len, map(attrgetter(key), records))))
        for field, column in self._read_keys.items():
            values = list(map(attrgetter(field), records))
            for name, filling in (_of_attributes(values) if column == "attributes" else {column: values}).items():
                _fill_gaps(batch, name, filling)
        if self.wanted.further_keys:
            batch["further"] = [(len(records), self._further_values(data))]
        return batch

    def _further_values(self, data: Any) -> dict[str, list[Any]]:
        if self._all_declared and not self._further_keys:
            return {}
        records = _RECORDS.decode(data)
        keys = dict.fromkeys(chain.from_iterable(records))
        return {
            key: ANY_VALUE.decode(b"[" + b",".join([record.get(key, b"null") for record in records]) + b"]")
            for key in keys
            if self._is_further(key)
        }

    def _is_further(self, key: str) -> bool:
        has_column = (
            key in (*self._plain_type.__struct_fields__, *self._shape_keys) or meaning_of(key) in self._field_of
        )
        return not has_column and not (self.annotations and key == "num_keypoints")

    def _decode_after_learning(self, data: Any) -> Any:
        self._learn({key for item in _ITEMS.decode(data) if _is_object(item) for key in _MEMBERS.decode(item)})
        try:
            return self._decoder.decode(data)
        except msgspec.ValidationError:
            if self._any_box:
                raise
        relaxed = RecordDecoder(self.annotations, self.wanted)  # This one must not change if the fault is another.
        relaxed._keys = self._keys
        relaxed.allow_any_box()
        records = relaxed._decoder.decode(data)
        self.allow_any_box()
        return records

    def allow_any_box(self) -> None:
        self._any_box = True
        self._learn(set())

    def _learn(self, keys: set[str]) -> None:
        self._keys |= keys
        fields: list[tuple[str, Any, Any]] = []
        if self._any_box:
            from detbench_formats.decoders.coco_shapes import shape_fields

            fields += shape_fields(self._wanted_keys, self.annotations)
        held = {*self._keys, *self._plain_type.__struct_fields__}.difference(self._wanted_keys)
        self._skipped_shapes = [key for key in self._shape_keys if key in held]
        fields += [(key, msgspec.Raw, msgspec.Raw()) for key in self._skipped_shapes]
        further_keys = self._keys.difference(self._plain_type.__struct_fields__, (name for name, _, _ in fields))
        key_of = {}
        read_keys = {}
        for number, key in enumerate(sorted(further_keys)):
            field = f"key_{number}"
            if column := self._field_of.get(meaning_of(key)):
                read_keys[field] = column
            elif self.annotations and meaning_of(key) == "attributes":
                read_keys[field] = "attributes"
            elif len(further_keys) > MOST_KEYS or not key.isprintable() or set(key) & set('"\\'):
                continue  # msgspec cannot declare it.
            fields.append((field, Loose, None) if column else (field, msgspec.Raw, msgspec.Raw()))
            key_of[field] = key
        self._all_declared = len(key_of) == len(further_keys)
        self._further_keys = list(filter(self._is_further, self._keys))
        # A name does as well as an id: SAHI writes `"image_id": null` unless it is given one.
        fields += [(key, Id | None, None) for key, name in NAME_COLUMNS.items() if name in read_keys.values()]
        declared = {name for name, _, _ in fields}
        plain = [
            (field.name, field.type, field.default)
            for field in msgspec.structs.fields(self._plain_type)
            if field.name not in declared
        ]
        record_type = msgspec.defstruct(
            "Record", [*plain, *fields], rename=key_of, kw_only=True, gc=False, forbid_unknown_fields=self._all_declared
        )
        self._read_keys = read_keys
        self.list_type = list[record_type]  # type: ignore[valid-type]
        self._decoder = msgspec.json.Decoder(self.list_type, strict=False)


def _as_batch(records: Sequence[Any], annotations: bool) -> Batch:
    batch = {
        "image_id": packed("q", [record.image_id for record in records]),
        "category_id": packed("q", [record.category_id for record in records]),
        "score": packed("d", [record.score for record in records]),
    }
    if annotations:
        batch |= {
            "id": packed("q", [record.id for record in records]),
            "area": packed("d", [record.area for record in records]),
            "iscrowd": packed("q", [record.iscrowd for record in records]),
            "ignore": packed("q", [record.ignore for record in records]),
            "difficult": packed("q", [record.difficult for record in records]),
        }
    return batch


def _is_object(value: msgspec.Raw) -> bool:
    return memoryview(value)[:1].tobytes() == b"{"


def _of_attributes(attributes: Sequence[msgspec.Raw]) -> dict[str, list[Loose]]:
    """The columns that CVAT keeps in each annotation's `attributes`."""
    columns: dict[str, list[Loose]] = {}
    for row, raw in enumerate(attributes):
        if not _is_object(raw):
            continue
        for key, value in _MEMBERS.decode(raw).items():
            if (name := _OF_ATTRIBUTES.get(meaning_of(key))) and bytes(value)[:1] not in (b"{", b"["):
                if name not in columns:
                    columns[name] = [None] * len(attributes)
                columns[name][row] = _VALUE.decode(value)
    return columns


def _fill_gaps(batch: Batch, name: str, values: list[Any]) -> None:
    """Takes the values of a further spelling, in the rows for which the column has none or a flag is not set."""
    if name not in batch:
        batch[name] = values
        return
    gaps = (None, "") if name in FLOAT_COLUMNS else (None, "", 0, "0")
    batch[name] = [
        new if new is not None and (old in gaps or old != old) else old  # Only NaN differs from itself.
        for old, new in zip(unpacked(name, batch[name]), values, strict=True)
    ]


def packed(code: str, values: list[Any]) -> Column:
    try:
        return struct.Struct(f"{len(values)}{code}").pack(*values)
    except struct.error:
        return values


def unpacked(name: str, column: Column) -> Sequence[Any]:
    code: Any = "d" if name in FLOAT_COLUMNS else "q"
    return column if isinstance(column, list) else memoryview(column).cast(code)
