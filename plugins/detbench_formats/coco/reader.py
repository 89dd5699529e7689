"""Reads COCO JSON."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import TypeVar

import numpy as np

from detbench.hooks.helpers import (
    Flags,
    Floats,
    Key,
    counted,
    deferred,
    examples,
    look_up,
    plain_key,
    plain_keys,
    quoted,
)
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Options, Places, Source
from detbench_formats.coco import json_files
from detbench_formats.coco.columns import Columns, ShapesNeededError, as_key
from detbench_formats.coco.lvis_tags import lvis_tags
from detbench_formats.coco.names import Pointers, id_name_pairs, id_pointers, listed_pointers, named_pointers
from detbench_formats.coco.records import Category, Image, RecordReader, read_records, text_of
from detbench_formats.decoders.coco_records import NAME_COLUMNS, SHAPE_OF_KEY, Id, Wanted
from detbench_formats.shared.headers import json_kind
from detbench_formats.shared.subfolders import of_one_split
from detbench_formats.shared.values import attribute_scores, number_or_nan, parse_flags, parse_sizes, whole_scores

UNREAD = {"masks": ["segmentation"], "keypoints": ["keypoints"], "rotated boxes": ["rbox", "poly"]}
with_extras = deferred("detbench_formats.coco.further_keys:with_extras")
with_sections = deferred("detbench_formats.coco.further_keys:with_sections")
with_shapes = deferred("detbench_formats.coco.shapes:with_shapes")
Listed = TypeVar("Listed", Image, Category)


def read(source: Source, options: Options) -> Dataset:
    files = [str(source.path)]
    if source.path.is_dir():  # A lone file that is not COCO is read all the same, to say what is wrong with it.
        files = list(of_one_split(source, list(json_files(source)) or source.files(".json")))
    if len(files) != 1:
        named = f" ({examples(os.path.relpath(file, source.path) for file in files)})" if files else ""
        cause = f"holds {counted(len(files), 'JSON file')}{named}."
        raise InputError(cause, place=source.path, remedy="Give the path of one COCO file.")
    file = files[0]
    if json_kind(source, file) == "coco-lines" and not source.path.is_dir():
        records = ",\n".join(filter(str.strip, source.text().split("\n")))
        return source.read_copy([b"[", records.encode(), b"]"], "results.json", lambda: read(source, options))
    is_dataset = not source.head(file).lstrip().startswith("[")
    return read_with(partial(read_records, source, file, is_dataset), source, file, os.path.getsize(file), is_dataset)


def read_with(read_batches: RecordReader, source: Source, file: str, size: int, is_dataset: bool) -> Dataset:
    """`file` is what messages call the JSON, and `size` its length in bytes."""
    unit = "annotation" if is_dataset else "record"
    for shapes in (source.origin.shapes, frozenset(SHAPE_OF_KEY.values())):
        with suppress(ShapesNeededError):  # As a rule the first records raise it, and so little is read twice.
            columns = Columns(f"{file}, {unit}", size, Wanted(shapes, source.origin.attributes))
            listings = read_batches(columns.wanted, columns.add)
            break
    images, categories, _ = listings

    places = Places([file], np.broadcast_to(np.int64(0), columns.rows), range(1, columns.rows + 1), unit)
    image = _pointers(columns, "image_id", images, places)
    label = _pointers(columns, "category_id", categories, places)
    dataset = Dataset(
        image=image.position,
        label=label.position,
        boxes=Boxes(columns.numbers("bbox").reshape(-1, 4), "xywh"),
        score=whole_scores(columns.numbers("score"), places, source),
        images=Images(image.ids, image.names),
        classes=Classes(label.ids, label.names),
        places=places,
        unread={name: count for name, keys in UNREAD.items() if (count := max(map(columns.skipped, keys)))},
    )
    dataset = _with_attribute_scores(dataset, columns, source)
    if is_dataset:
        dataset = _annotated(dataset, columns, file)
    rotation = _rotation(columns)
    if columns.wanted.shapes or (columns.has("rotation") and (rotation % 180 > 0).any()):
        dataset = with_shapes(dataset, columns, rotation, categories, source.origin)
    if source.origin.attributes:
        dataset = with_extras(dataset, columns, is_dataset)
    if is_dataset:
        dataset = _with_listings(dataset, images, categories, file)
    return with_sections(dataset, listings) if is_dataset and source.origin.attributes else dataset


def _pointers(columns: Columns, id_key: str, listed: list[Listed], places: Places) -> Pointers:
    if not columns.has(NAME_COLUMNS[id_key]):
        return id_pointers(columns, id_key, places)
    if not listed:
        return named_pointers(columns, id_key, places)
    if not any(entry.name for entry in listed):  # The list takes its names from the records.
        name_of = {key: name for key, name in id_name_pairs(columns, id_key)[0] if name}
        for entry in listed:
            entry.name = name_of.get(plain_key(as_key(entry.id)))
    names = {plain_key(as_key(entry.id)): str(entry.name) for entry in listed if entry.name}
    return listed_pointers(columns, id_key, names, places)


def _rotation(columns: Columns) -> Floats:
    """CVAT keeps a box's angle among its `attributes`, in degrees clockwise."""
    if not columns.has("rotation"):
        return np.broadcast_to(0.0, columns.rows)
    angles, position = columns.rare("rotation")
    return np.nan_to_num(list(map(number_or_nan, angles)), posinf=0, neginf=0)[position]


def _with_attribute_scores(dataset: Dataset, columns: Columns, source: Source) -> Dataset:
    """CVAT keeps a box's score among its `attributes`."""
    if dataset.score is None and dataset.places and columns.has("attribute_score"):
        scores, position = columns.rare("attribute_score")
        return replace(dataset, score=attribute_scores(np.array(scores, object)[position], dataset.places, source))
    return dataset


def _annotated(dataset: Dataset, columns: Columns, file: str) -> Dataset:
    """With what annotations have beyond results."""
    names = ("iscrowd", "difficult", "ignore")
    crowd, difficult, ignore = (parse_flags(columns.values(name), name, dataset.place) for name in names)
    dataset = replace(
        dataset,
        area=columns.numbers("area"),
        crowd=crowd,
        difficult=difficult,
        extras={"ignore": ignore} if ignore.any() else {},
    )
    return dataset.noted(*_quirk_notes(columns, ignore, file)) if dataset.score is None else dataset


def _with_listings(dataset: Dataset, images: list[Image], categories: list[Category], file: str) -> Dataset:
    if images:
        images = _distinct(images, "images", file)
        sizes = parse_sizes([image.width for image in images], [image.height for image in images])
        ids, names = _ids_and_names([(image.id, image.name or image.filename or image.coco_url) for image in images])
        dataset = _into(dataset, "image", "images", Images(ids, names, sizes, complete=True))
    if categories:
        categories = _without_parent(_distinct(categories, "categories", file), dataset)
        ids, names = _ids_and_names([(category.id, category.name) for category in categories])
        dataset = _into(dataset, "label", "classes", Classes(ids, names))
    return replace(dataset, tags=lvis_tags(images, categories))


def _ids_and_names(entries: list[tuple[Id, str | int | None]]) -> tuple[list[Key], list[str] | None]:
    """Where only some names are missing, ids stand in for them."""
    ids = [as_key(key) for key, _ in entries]
    if all(name in (None, "") for _, name in entries):
        return ids, None
    return ids, [str(key if name in (None, "") else name) for key, (_, name) in zip(ids, entries, strict=True)]


def _distinct(records: list[Listed], section: str, file: str) -> list[Listed]:
    ids = [record.id for record in records]
    if set(map(type, ids)) == {int} and len(set(ids)) == len(ids):
        return records
    by_id: dict[Key, Listed] = {}
    for record in records:
        if by_id.setdefault(plain_key(as_key(record.id)), record) != record:
            cause = f"two different {section} have the id {quoted(record.id)}."
            raise InputError(cause, place=file, remedy="Give each its own.")
    return list(by_id.values())


def _without_parent(categories: list[Category], dataset: Dataset) -> list[Category]:
    """Roboflow adds the project's name as category 0, the parent of all the others. It is no class."""
    others = [category for category in categories if category.id not in (0, "0")]
    parent = next((category for category in categories if category.id in (0, "0")), None)
    is_parent = (
        parent
        and text_of(parent.supercategory) == "none"
        and all(text_of(category.supercategory) == parent.name for category in others)
    )
    return others if others and is_parent and 0 not in (dataset.classes.ids or ()) else categories


def _into(dataset: Dataset, column: str, field: str, listed: Images | Classes) -> Dataset:
    """Points a column into the file's own list of images or categories."""
    used = getattr(dataset, field).ids
    position = look_up(plain_keys(listed.ids or ()), used)
    if len(orphans := np.flatnonzero(position[getattr(dataset, column)] < 0)):
        missing = examples(compress(used, position < 0))
        section = "images" if column == "image" else "categories"
        place = dataset.place(int(orphans[0]))
        if dataset.score is not None or len(orphans) == len(dataset):
            cause = f"its id is not in `{section}`. In all, {counted(len(orphans), 'annotation')} name {missing}."
            raise InputError(cause, place=place, remedy=f"Add them to `{section}`.")
        cause = f"Left out {{count}} with an id that is not in `{section}` ({missing}), as pycocotools does."
        dataset = dataset.noted(Note.of("orphan-annotations", len(orphans), "annotation", cause, place=place))
    return dataset.reindexed(column, position, **{field: listed})


def _quirk_notes(columns: Columns, ignore: Flags, file: str) -> Iterable[Note]:
    ids = columns.values("id")
    rising = ids.dtype.kind == "i" and bool((np.diff(ids, prepend=0) > 0).all())
    uses = Counter([] if rising else ids.tolist())
    del uses[None]
    if uses[0]:
        cause = f"{file} has {{count}} with id 0. It counts here; pycocotools takes a match with it for an FP."
        yield Note.of("annotation-id-zero", uses[0], "annotation", cause)
    if repeated := [key for key, count in uses.items() if count > 1]:
        cause = (
            f"{file} gives {{count}} to several annotations ({examples(repeated)}). All count, unlike in pycocotools."
        )
        yield Note.of("duplicate-annotation-ids", len(repeated), "id", cause)
    if count := int(ignore.sum()):
        cause = f"{file} has `ignore` set on {{count}}. Under coco it has no effect."
        yield Note.of("ignore-flag", count, "annotation", cause)
