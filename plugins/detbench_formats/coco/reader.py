"""Reads COCO JSON."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import TypeVar

import numpy as np

from detbench.plugin import (
    Boxes,
    Classes,
    Dataset,
    Flags,
    Floats,
    Images,
    InputError,
    Ints,
    Key,
    KeyIndex,
    Note,
    Options,
    Places,
    Source,
    counted,
    examples,
    look_up,
    plain_key,
    plain_keys,
    quoted,
    valid_sizes,
)
from detbench_formats._values import parse_flag, parse_number, parse_size, whole_scores
from detbench_formats.coco.lvis_tags import lvis_tags
from detbench_formats.coco.records import (
    Annotation,
    Category,
    Detection,
    Document,
    Id,
    Image,
    Number,
    detections_in_pieces,
)

_OWN_KEYS = re.compile(r'"(category_id|categories|licenses)"\s*:|"images"\s*:\s*\[\s*\{[^{]*"file_name"')
Listed = TypeVar("Listed", Image, Category)


def holds_coco(source: Source, file: str) -> bool:
    head = source.head(file)
    if not (head.lstrip().startswith(("{", "[")) or file.lower().endswith(".json")):
        return False
    if _OWN_KEYS.search(head) or "".join(head.split()) == "[]":
        return True
    return any(map(_OWN_KEYS.search, source.chunks(2**20, file)))


def json_files(source: Source) -> list[str]:
    """The path itself, or the COCO files among a folder's few JSON files."""
    files = source.files(".json") if source.path.is_dir() else [str(source.path)]
    return [file for file in files if holds_coco(source, file)] if 1 < len(files) < 20 else files


def read(source: Source, options: Options) -> Dataset:
    files = json_files(source)
    if len(files) != 1:
        raise InputError(f"{source.path}: holds {counted(len(files), 'COCO file')}. Give the path of one file.")
    if source.head(files[0]).lstrip().startswith("["):
        return _bare(detections_in_pieces(source, files[0]), source, files, "record")
    return _whole(source.json(Document, files[0]), source, files)


def _key(stated: Id) -> Key:
    if isinstance(stated, float):
        return int(stated) if stated.is_integer() else str(stated)
    return stated


def _merged(spellings: KeyIndex, spelling: Ints) -> tuple[list[Key], Ints]:
    """Makes 1, 1.0 and "1" one id."""
    ids = KeyIndex()
    position = ids.positions([plain_key(_key(stated)) for stated in spellings])
    return list(ids), position[spelling]


def _numbers(stated: Sequence[Number | None], name: str, place: str, before: int = 0, width: int = 1) -> Floats:
    """None becomes NaN. `before` records precede these, and each has `width` numbers."""
    try:
        return np.fromiter(stated, np.float64, len(stated))
    except ValueError:
        for at, value in enumerate(stated):
            try:
                parse_number("nan" if value is None else str(value), name)
            except ValueError as error:
                raise InputError(f"{place} {before + at // width + 1}: {error}") from None
        raise


def _bare(pieces: Iterable[Sequence[Detection]], source: Source, files: list[str], unit: str) -> Dataset:
    """The columns that results and annotations share, with ids for images and classes."""
    images, classes = KeyIndex(), KeyIndex()
    parts, done, place = [], 0, f"{files[0]}, {unit}"
    for piece in pieces:
        parts.append(
            (
                images.positions([record.image_id for record in piece]),
                classes.positions([record.category_id for record in piece]),
                _numbers(list(chain.from_iterable([record.bbox for record in piece])), "bbox", place, done, width=4),
                _numbers([record.score for record in piece], "score", place, done),
            )
        )
        done += len(piece)
    image, label, numbers, score = (np.concatenate(column) for column in zip(*parts, strict=True))
    image_ids, image = _merged(images, image)
    class_ids, label = _merged(classes, label)
    places = Places(files, np.broadcast_to(np.int64(0), len(image)), np.arange(1, len(image) + 1), unit)
    return Dataset(
        image=image,
        label=label,
        boxes=Boxes(numbers.reshape(-1, 4), "xywh"),
        score=whole_scores(score, places, source),
        images=Images(ids=image_ids),
        classes=Classes(ids=class_ids),
        places=places,
    )


def _whole(document: Document, source: Source, files: list[str]) -> Dataset:
    annotations = document.annotations
    dataset = _bare([annotations], source, files, "annotation")
    dataset = replace(
        dataset,
        area=_numbers([annotation.area for annotation in annotations], "area", f"{files[0]}, annotation"),
        crowd=_flags(dataset, "iscrowd", [annotation.iscrowd for annotation in annotations]),
        difficult=_flags(dataset, "difficult", [annotation.difficult for annotation in annotations]),
    )
    if (ignore := _flags(dataset, "ignore", [annotation.ignore for annotation in annotations])).any():
        dataset = replace(dataset, extras={"ignore": ignore})
    unread = {
        "masks": sum(len(annotation.segmentation) > 6 for annotation in annotations),
        "keypoints": sum(len(annotation.keypoints) > 6 for annotation in annotations),
    }
    dataset = replace(dataset, unread={name: count for name, count in unread.items() if count})
    if dataset.score is None:
        dataset = dataset.noted(*_quirk_notes(dataset, annotations, files[0]))
    if document.images:
        images = _distinct(document.images, "images", files[0])
        sizes = np.array([(parse_size(image.width), parse_size(image.height)) for image in images])
        ids, names = _ids_and_names([(image.id, image.file_name or image.coco_url) for image in images])
        dataset = _into(dataset, "image", "images", Images(ids, names, valid_sizes(sizes), complete=True))
    if document.categories:
        categories = _without_parent(_distinct(document.categories, "categories", files[0]), dataset)
        ids, names = _ids_and_names([(category.id, category.name) for category in categories])
        dataset = _into(dataset, "label", "classes", Classes(ids, names))
        if document.images:
            dataset = replace(dataset, tags=lvis_tags(images, categories))
    return dataset


def _flags(dataset: Dataset, name: str, stated: list[object]) -> Flags:
    spellings = KeyIndex()
    spelling = spellings.positions(stated)
    meanings = []
    for value in spellings:
        try:
            meanings.append(parse_flag(value, name))
        except ValueError as error:
            raise InputError(f"{dataset.place(stated.index(value))}: {error}") from None
    return np.array(meanings, dtype=np.bool_)[spelling]


def _ids_and_names(stated: list[tuple[Id, str | int | None]]) -> tuple[list[Key], list[str] | None]:
    """Where only some names are missing, ids stand in for them."""
    ids = [_key(key) for key, _ in stated]
    if all(name in (None, "") for _, name in stated):
        return ids, None
    return ids, [str(key if name in (None, "") else name) for key, (_, name) in zip(ids, stated, strict=True)]


def _distinct(records: list[Listed], section: str, file: str) -> list[Listed]:
    by_id: dict[Key, Listed] = {}
    for record in records:
        if by_id.setdefault(plain_key(_key(record.id)), record) != record:
            raise InputError(f"{file}: two different {section} have the id {quoted(record.id)}. Give each its own.")
    return list(by_id.values())


def _without_parent(categories: list[Category], dataset: Dataset) -> list[Category]:
    """Roboflow adds the project's name as category 0, the parent of all the others. It is no class."""
    others = [category for category in categories if category.id not in (0, "0")]
    parent = next((category for category in categories if category.id in (0, "0")), None)
    is_parent = parent and parent.supercategory == "none" and all(own.supercategory == parent.name for own in others)
    return others if others and is_parent and 0 not in dataset.classes.keys else categories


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
    return dataset.moved(column, position, **{field: listed})


def _quirk_notes(dataset: Dataset, annotations: list[Annotation], file: str) -> Iterable[Note]:
    uses = Counter([annotation.id for annotation in annotations])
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
    if count := int(_flags(dataset, "ignore", [annotation.ignore for annotation in annotations]).sum()):
        message = f"{file} has `ignore` set on {counted(count, 'annotation')}. As in pycocotools, that has no effect."
        yield Note("ignore-flag", count, message)
