"""Reads every split of a dataset as one, for a format that keeps them apart."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import msgspec
import numpy as np

from detbench.api.convert.sources import declared_splits, read_source
from detbench.base.errors import InputError
from detbench.base.text import pipes_kept
from detbench.hooks.registry import Registry
from detbench.hooks.source import Progress
from detbench.hooks.splits import UNSPLIT, is_split_name, usual_name
from detbench.schema.catalogs import Classes, Images, plain_keys
from detbench.schema.dataset import Dataset, RowColumn, concatenated
from detbench.schema.notes import added_up
from detbench.schema.origin import Origin
from detbench.schema.places import Places
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.keypoints import Keypoints
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.rotated import RotatedBoxes
from detbench.schema.tags import Tags


@pipes_kept()
def read_splits(
    stated: Mapping[str, Any], registry: Registry, progress: Progress | None, shapes: frozenset[str], attributes: bool
) -> Dataset:
    """All the splits, unless the user has named one. Where they cannot be read as one, the default split."""

    def read(**options: str) -> Dataset:
        return read_source({**stated, **options}, False, registry, progress, shapes, attributes)

    if stated.get("split") is not None or stated.get("image_set") is not None:
        return read()
    by_split = {}
    try:
        default = read()
    except InputError as error:  # Of several splits, none may be the default.
        if error.setting != "source.split" or len(splits := declared_splits(stated, False, registry)) < 2:
            raise
    else:
        splits = list(default.origin.splits)
        if len(splits) < 2:
            return default
        by_split[default.origin.split] = default

    for split in splits:
        try:
            if split not in by_split:
                by_split[split] = read(split=split)
        except InputError as error:
            error.remedy = f"{error.remedy} That is in the split {split}; `source.split` converts one alone.".strip()
            raise
        # Where a format lists only images with boxes, those of the other splits would join as backgrounds.
        dataset = by_split[split]
        if split == UNSPLIT or (dataset.origin.options.images and not dataset.images.complete):
            raise one_split_error(replace(dataset.origin, splits=tuple(splits)))
    return _merged({split: by_split[split] for split in splits})


def one_split_error(origin: Origin) -> InputError:
    cause = f"has the splits {', '.join(origin.splits)}, and this conversion writes one."
    remedy = "Set {setting} to each in turn, with a destination of its own (for yolo, a `target.split`)."
    return origin.error(cause, remedy, "split", code="bad-setting")


def _merged(by_split: Mapping[str, Dataset]) -> Dataset:
    """Each image has its split as the attribute `split`. Images of different splits may share a name or an id."""
    names = _usual_names(list(by_split))
    first = next(iter(by_split.values()))
    classes = _all_classes([part.classes for part in by_split.values() if len(part.classes)] or [first.classes])
    parts = [_in_classes(part, classes).in_units(first.boxes.normalized) for part in by_split.values()]
    image_counts = [len(part.images) for part in parts]
    images = reduce(Images.extended, (part.images for part in parts))
    split = np.repeat(np.array(names, dtype=object), image_counts)
    images = replace(images, attributes={**images.attributes, "split": split})
    positions = np.split(np.arange(len(images)), np.cumsum(image_counts)[:-1])
    parts = [part.reindexed("image", position) for part, position in zip(parts, positions, strict=True)]

    filled = [part for part in parts if len(part)] or parts[:1]
    _require_alike(filled)
    keys = dict.fromkeys(key for part in filled for key in part.columns())
    dataset = first.with_columns({key: _stacked(key, filled) for key in keys}, _places(filled))
    files_read = frozenset().union(*(part.origin.files_read for part in parts))
    options = msgspec.structs.replace(first.origin.options, split=None)
    return replace(
        dataset,
        images=images,
        classes=classes,
        tags=_tags(parts),
        unread=sum((Counter(part.unread) for part in parts), Counter()),
        notes=tuple(added_up(note for part in parts for note in part.notes)),
        origin=replace(first.origin, options=options, split=None, splits=tuple(names), files_read=files_read),
        boxes_derived=all(part.boxes_derived for part in filled),
    )


def _usual_names(splits: list[str]) -> list[str]:
    """`valid` and `val2017` become `val`, unless there are both."""
    usual = [usual_name(split) if is_split_name(split) else split for split in splits]
    return [name if usual.count(name) == 1 else split for name, split in zip(usual, splits, strict=True)]


def _all_classes(catalogs: Sequence[Classes]) -> Classes:
    """Ids are kept if every split means the same class by each."""
    first = catalogs[0]
    if all((other.ids, other.names) == (first.ids, first.names) for other in catalogs):
        return first
    if all(catalog.names is None for catalog in catalogs):
        return replace(first, ids=list(dict.fromkeys(key for catalog in catalogs for key in catalog.keys)))
    names = list(dict.fromkeys(str(key) for catalog in catalogs for key in catalog.keys))
    if all(catalog.ids is not None for catalog in catalogs):
        pairs = {
            (str(name), key)
            for catalog in catalogs
            for name, key in zip(catalog.keys, plain_keys(catalog.ids or ()), strict=True)
        }
        id_of = dict(pairs)
        if len(pairs) == len(names) == len(set(id_of.values())):
            return Classes([id_of[name] for name in names], names, first.positional)
    return Classes(names=names)


def _in_classes(dataset: Dataset, classes: Classes) -> Dataset:
    if (dataset.classes.ids, dataset.classes.names) == (classes.ids, classes.names):
        return dataset
    position_of = {str(key): position for position, key in enumerate(classes.keys)}
    positions = np.array([position_of[str(key)] for key in dataset.classes.keys], dtype=np.int64)
    return dataset.reindexed("label", positions, classes=classes)


def _require_alike(parts: list[Dataset]) -> None:
    keypoints = [part.shapes.get("keypoints") for part in parts]
    point_counts = {column.values.shape[1] for column in keypoints if isinstance(column, Keypoints)}
    if len(point_counts) > 1 or len({part.score is None for part in parts}) > 1:
        cause = "its splits differ in their number of keypoints, or in whether they have scores."
        raise parts[0].origin.error(cause, "Set {setting} to each in turn.", "split", code="bad-setting")


def _stacked(key: str, parts: list[Dataset]) -> RowColumn:
    stated = [part.columns().get(key) for part in parts]
    present = next(column for column in stated if column is not None)
    pairs = zip(stated, parts, strict=True)
    return concatenated([_blank(present, len(part)) if column is None else column for column, part in pairs])


def _blank(present: RowColumn, rows: int) -> RowColumn:
    """For a split that lacks a column of another."""
    if isinstance(present, Masks):
        return replace(Masks.absent(rows), normalized=present.normalized)
    if isinstance(present, Keypoints):
        return replace(present, values=np.full((rows, *present.values.shape[1:]), np.nan))
    if isinstance(present, RotatedBoxes):
        return RotatedBoxes(np.full((rows, 4, 2), np.nan), present.normalized)
    assert not isinstance(present, Shapes)
    return np.full(rows, {"b": False, "f": np.nan}.get(present.dtype.kind))


def _places(parts: list[Dataset]) -> Places | None:
    places = [part.places for part in parts if part.places]
    if len(places) < len(parts):
        return None
    starts = np.cumsum([0, *(len(part.files) for part in places[:-1])])
    return Places(
        [file for part in places for file in part.files],
        np.concatenate([part.file + start for part, start in zip(places, starts, strict=True)]),
        np.concatenate([part.number for part in places]),
        places[0].unit,
    )


def _tags(parts: list[Dataset]) -> dict[str, Tags]:
    stacked = {}
    for name in dict.fromkeys(name for part in parts for name in part.tags):
        tags = [part.tags[name] for part in parts if name in part.tags]
        images = [tag.image for tag in tags if tag.image is not None]
        stacked[name] = Tags(np.concatenate([tag.label for tag in tags]), np.concatenate(images) if images else None)
    return stacked
