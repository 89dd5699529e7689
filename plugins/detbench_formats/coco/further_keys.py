"""Keeps the keys of a COCO file that no metric reads: as extras, as image attributes and as metadata."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import plain_key, plain_keys
from detbench.plugin import Dataset
from detbench_formats.coco.columns import Columns, as_key
from detbench_formats.coco.lvis_tags import IMAGE_FIELDS
from detbench_formats.coco.records import Listings
from detbench_formats.decoders.coco_records import ANY_VALUE
from detbench_formats.decoders.spellings import meaning_of

IMAGE_KEYS = ("id", "file_name", "width", "height", *IMAGE_FIELDS.values())
FLAGS = ("crowd", "difficult", "ignore")
NESTED = "attributes."
"""Goes before the name of a member of `attributes` that the record itself has too."""


def with_extras(dataset: Dataset, columns: Columns, is_dataset: bool) -> Dataset:
    """From the records' further keys, and the members of their `attributes`."""
    keys = dict.fromkeys(key for _, batch in columns.further for key in batch)
    values = {
        key: list(chain.from_iterable(batch.get(key) or repeat(None, rows) for rows, batch in columns.further))
        for key in keys
    }
    members: dict[str, list[Any]] = {}
    if set(map(type, values.get("attributes", ()))) - {type(None)} == {dict}:
        members = _by_key([attributes or {} for attributes in values.pop("attributes")])
    extras = {key: _column(column) for key, column in values.items()}
    if is_dataset and (ids := columns.values("id")).tolist().count(None) < len(ids):
        extras["id"] = ids
    record_keys = list(extras)
    for name, column in members.items():
        if not (is_dataset and meaning_of(name) in FLAGS):  # Those have columns of their own.
            extras[NESTED + name if name in (*record_keys, "num_keypoints") else name] = _column(column)
    dataset = replace(dataset, extras={**extras, **dataset.extras})
    return with_metadata(dataset, record_keys=record_keys) if record_keys else dataset


def with_sections(dataset: Dataset, listings: Listings) -> Dataset:
    """From `images`, `categories`, and whatever else lies beside `annotations`."""
    sections = {key: ANY_VALUE.decode(raw) for key, raw in listings.sections.items() if key != "annotations"}
    if listed := sections.pop("images", None):
        ids = [plain_key(as_key(image.id)) for image in listings.images]
        image_of = dict(zip(ids, listed, strict=True))
        images = [
            image_of[key]
            for key in plain_keys(dataset.images.keys if dataset.images.ids is None else dataset.images.ids)
        ]
        attributes = {key: _column(column) for key, column in _by_key(images, IMAGE_KEYS).items()}
        dataset = replace(dataset, images=replace(dataset.images, attributes=attributes))
    categories = sections.pop("categories", None) or []
    kept = set(plain_keys(dataset.classes.ids or ()))
    entries = [
        {**entry, "id": as_key(category.id)} for category, entry in zip(listings.categories, categories, strict=True)
    ]
    parents = [entry for entry in entries if plain_key(entry["id"]) not in kept]
    return with_metadata(dataset, sections=sections, categories=entries, parents=parents)


def with_metadata(dataset: Dataset, **facts: Any) -> Dataset:
    return replace(dataset, metadata={"coco": {**dataset.metadata.get("coco", {}), **facts}})


def _by_key(records: Sequence[Mapping[str, Any]], left_out: Iterable[str] = ()) -> dict[str, list[Any]]:
    keys = dict.fromkeys(chain.from_iterable(records))
    return {key: [record.get(key) for record in records] for key in keys if key not in left_out}


def _column(values: list[Any]) -> NDArray[Any]:
    """Numbers and booleans keep their type. Anything else is held as objects, with None for a missing value."""
    if set(map(type, values)) in ({bool}, {int}, {float}):
        column = np.array(values)
        if column.tolist() == values:  # Whole numbers past 64 bits would become floats.
            return column
    return np.fromiter(values, object, len(values))
