"""Reads COCO JSON."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress, groupby
from typing import TypeVar

import numpy as np

from detbench.hooks.helpers import Flags, Key, counted, examples, factorize, look_up, plain_key, plain_keys, quoted
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Options, Places, Source
from detbench_formats.coco.columns import Columns, as_key
from detbench_formats.coco.lvis_tags import lvis_tags
from detbench_formats.coco.names import Pointers, listed_pointers, named_pointers, stated_pairs
from detbench_formats.coco.records import Category, Image, read_records, text_of
from detbench_formats.decoders.coco_records import NAME_COLUMNS, Id
from detbench_formats.shared.subfolders import of_one_split
from detbench_formats.shared.values import attribute_scores, number_or_nan, parse_flag, parse_sizes, whole_scores

_OWN_KEYS = re.compile(r'"(category_id|category_name|categories|licenses)"\s*:|"images"\s*:\s*\[\s*\{[^{]*"file_name"')
MOST_FILES = 20
UNREAD = {"masks": "segmentation", "keypoints": "keypoints"}
Listed = TypeVar("Listed", Image, Category)


def holds_coco(source: Source, file: str) -> bool:
    head = source.head(file)
    if not (head.lstrip().startswith(("{", "[")) or file.lower().endswith(".json")):
        return False
    if _is_label_studio_notes(file, head):
        return False
    if _OWN_KEYS.search(head) or "".join(head.split()) == "[]":
        return True
    return any(map(_OWN_KEYS.search, source.chunks(2**20, file)))


def _is_label_studio_notes(file: str, head: str) -> bool:
    """Label Studio's YOLO export lists the `categories` in a notes.json."""
    return os.path.basename(file).lower() == "notes.json" and not re.search(r'"(images|annotations|bbox)"', head)


def json_files(source: Source) -> Iterator[str]:
    """The COCO files in a folder and below it. Many JSON files in one folder are judged by the first."""
    for _, group in groupby(source.files_below(".json"), os.path.dirname):
        files = list(group)
        if len(files) <= MOST_FILES or holds_coco(source, files[0]):
            yield from (file for file in files if holds_coco(source, file))


def read(source: Source, options: Options) -> Dataset:
    files = [str(source.path)]
    if source.path.is_dir():  # A lone file that is not COCO is read all the same, to say what is wrong with it.
        files = list(of_one_split(source, list(json_files(source)) or source.files(".json")))
    if len(files) != 1:
        named = f" ({examples(os.path.relpath(file, source.path) for file in files)})" if files else ""
        raise InputError(
            f"{source.path}: holds {counted(len(files), 'JSON file')}{named}. Give the path of one COCO file."
        )
    file = files[0]
    whole = not source.head(file).lstrip().startswith("[")
    unit = "annotation" if whole else "record"
    columns = Columns(f"{file}, {unit}", os.path.getsize(file))
    images, categories = read_records(source, file, whole, columns.add)

    places = Places(files, np.broadcast_to(np.int64(0), columns.rows), range(1, columns.rows + 1), unit)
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
    )
    dataset = _with_attributes(dataset, columns, source)
    return _with_listings(_annotated(dataset, columns, file), images, categories, file) if whole else dataset


def _pointers(columns: Columns, id_key: str, listed: list[Listed], places: Places) -> Pointers:
    if not listed:
        return named_pointers(columns, id_key, places)
    if not columns.has(NAME_COLUMNS[id_key]):
        return listed_pointers(columns, id_key, {}, places)
    if not any(entry.stated_name for entry in listed):  # The list takes its names from the records.
        name_of = {key: name for key, name in stated_pairs(columns, id_key)[0] if name}
        for entry in listed:
            entry.stated_name = name_of.get(plain_key(as_key(entry.id)))
    names = {plain_key(as_key(entry.id)): str(entry.stated_name) for entry in listed if entry.stated_name}
    return listed_pointers(columns, id_key, names, places)


def _with_attributes(dataset: Dataset, columns: Columns, source: Source) -> Dataset:
    """CVAT keeps a box's score and angle among its `attributes`."""
    if columns.has("rotation"):
        angles, position = columns.rare("rotation")
        turned = np.array([number_or_nan(angle) % 180 > 0 for angle in angles])[position]
        if turned.any():
            place = dataset.place(int(turned.argmax()))
            raise InputError(f"{place}: the box is rotated, and only upright ones are read. Redraw or remove it.")
    if dataset.score is None and dataset.places and columns.has("attribute_score"):
        scores, position = columns.rare("attribute_score")
        stated = [scores[number] for number in position.tolist()]
        return replace(dataset, score=attribute_scores(stated, dataset.places, source))
    return dataset


def _annotated(dataset: Dataset, columns: Columns, file: str) -> Dataset:
    """With what annotations have beyond results."""
    crowd, difficult, ignore = (_flags(dataset, name, columns) for name in ("iscrowd", "difficult", "ignore"))
    unread = {name: int((columns.values(key) > len("[[], ]")).sum()) for name, key in UNREAD.items()}
    dataset = replace(
        dataset,
        area=columns.numbers("area"),
        crowd=crowd,
        difficult=difficult,
        extras={"ignore": ignore} if ignore.any() else {},
        unread={name: count for name, count in unread.items() if count},
    )
    return dataset.noted(*_quirk_notes(columns, ignore, file)) if dataset.score is None else dataset


def _with_listings(dataset: Dataset, images: list[Image], categories: list[Category], file: str) -> Dataset:
    if images:
        images = _distinct(images, "images", file)
        sizes = parse_sizes([image.width for image in images], [image.height for image in images])
        ids, names = _ids_and_names(
            [(image.id, image.stated_name or image.filename or image.coco_url) for image in images]
        )
        dataset = _into(dataset, "image", "images", Images(ids, names, sizes, complete=True))
    if categories:
        categories = _without_parent(_distinct(categories, "categories", file), dataset)
        ids, names = _ids_and_names([(category.id, category.stated_name) for category in categories])
        dataset = _into(dataset, "label", "classes", Classes(ids, names))
    return replace(dataset, tags=lvis_tags(images, categories))


def _flags(dataset: Dataset, name: str, columns: Columns) -> Flags:
    spellings, spelling = factorize(columns.values(name))
    meanings = []
    for position, value in enumerate(spellings):
        try:
            meanings.append(parse_flag(value, name))
        except ValueError as error:
            raise InputError(f"{dataset.place(int(np.argmax(spelling == position)))}: {error}") from None
    return np.array(meanings, dtype=np.bool_)[spelling]


def _ids_and_names(stated: list[tuple[Id, str | int | None]]) -> tuple[list[Key], list[str] | None]:
    """Where only some names are missing, ids stand in for them."""
    ids = [as_key(key) for key, _ in stated]
    if all(name in (None, "") for _, name in stated):
        return ids, None
    return ids, [str(key if name in (None, "") else name) for key, (_, name) in zip(ids, stated, strict=True)]


def _distinct(records: list[Listed], section: str, file: str) -> list[Listed]:
    ids = [record.id for record in records]
    if set(map(type, ids)) == {int} and len(set(ids)) == len(ids):
        return records
    by_id: dict[Key, Listed] = {}
    for record in records:
        if by_id.setdefault(plain_key(as_key(record.id)), record) != record:
            raise InputError(f"{file}: two different {section} have the id {quoted(record.id)}. Give each its own.")
    return list(by_id.values())


def _without_parent(categories: list[Category], dataset: Dataset) -> list[Category]:
    """Roboflow adds the project's name as category 0, the parent of all the others. It is no class."""
    others = [category for category in categories if category.id not in (0, "0")]
    parent = next((category for category in categories if category.id in (0, "0")), None)
    is_parent = (
        parent
        and text_of(parent.supercategory) == "none"
        and all(text_of(category.supercategory) == parent.stated_name for category in others)
    )
    return others if others and is_parent and 0 not in (dataset.classes.ids or ()) else categories


def _into(dataset: Dataset, column: str, field: str, listed: Images | Classes) -> Dataset:
    """Points a column into the file's own list of images or categories."""
    used = getattr(dataset, field).ids
    position = look_up(plain_keys(listed.ids or ()), used)
    if len(orphans := np.flatnonzero(position[getattr(dataset, column)] < 0)):
        missing = examples(compress(used, position < 0))
        section = "images" if column == "image" else "categories"
        message = (
            f"{dataset.place(int(orphans[0]))}: its id is not in `{section}`. "
            f"In all, {counted(len(orphans), 'annotation')} name {missing}."
        )
        if dataset.score is not None or len(orphans) == len(dataset):
            raise InputError(f"{message} Add them to `{section}`.")
        dataset = dataset.noted(
            Note("orphan-annotations", len(orphans), f"{message} They are left out, as in pycocotools.")
        )
    return dataset.reindexed(column, position, **{field: listed})


def _quirk_notes(columns: Columns, ignore: Flags, file: str) -> Iterable[Note]:
    ids = columns.values("id")
    rising = ids.dtype.kind == "i" and bool((np.diff(ids, prepend=0) > 0).all())
    uses = Counter([] if rising else ids.tolist())
    del uses[None]
    if uses[0]:
        message = f"{file} has an annotation with id 0. It counts here; pycocotools takes a match with it for a miss."
        yield Note("annotation-id-zero", uses[0], message)
    if repeated := [key for key, count in uses.items() if count > 1]:
        message = (
            f"{file} gives {counted(len(repeated), 'id')} to more than one annotation ({examples(repeated)}). "
            "All count here; pycocotools will differ."
        )
        yield Note("duplicate-annotation-ids", len(repeated), message)
    if count := int(ignore.sum()):
        message = f"{file} has `ignore` set on {counted(count, 'annotation')}. Under coco it has no effect."
        yield Note("ignore-flag", count, message)
