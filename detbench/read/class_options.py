"""Applies `first_class`, `classes` and `rename` to a dataset, in that order."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from detbench.align.result_numbering import COCO_IDS, counted_from_zero, has_coco_ids, is_bare_results
from detbench.base.errors import InputError
from detbench.base.wording import counted, examples, unknown
from detbench.schema.catalogs import Classes, Key, composed, look_up, plain_key
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note


def apply_class_options(dataset: Dataset, names: Mapping[int, str] | None) -> Dataset:
    options = dataset.origin.options
    if options.first_class:
        ids = [number - options.first_class for number in _numbers(dataset, "first_class")]
        classes = dataset.classes
        shifted = Classes(names=list(map(str, ids))) if classes.ids is None else replace(classes, ids=ids)
        dataset = replace(dataset, classes=shifted)
    if names is not None:
        if dataset.images.names is not None and list(names) == list(range(len(names))) and is_bare_results(dataset):
            dataset = counted_from_zero(dataset, len(names))
        dataset = _named(dataset, names)
    dataset = _with_accents_merged(dataset)
    return _renamed(dataset, options.rename) if options.rename else dataset


def _as_indices_of(detections: Dataset, truth: Dataset) -> Dataset:
    indices = truth.classes.positions_by_id()
    if not (truth.classes.positional and indices and is_bare_results(detections)) or detections.origin.options.rename:
        return detections
    objects = np.bincount(truth.label, minlength=len(truth.classes))
    with_objects = {index for index, position in indices.items() if objects[position]}
    class_count = max(map(int, indices)) + 1
    if truth.classes.names is None and class_count < len(COCO_IDS) and has_coco_ids(detections):
        class_count = len(COCO_IDS)  # Labels without names show only the classes that occur.
    return counted_from_zero(detections, class_count, with_objects)


def _with_accents_merged(dataset: Dataset) -> Dataset:
    spellings = Counter(map(composed, set(dataset.classes.names or ())))
    twins: dict[Key, Key] = {name: name for name, count in spellings.items() if count > 1}
    return _renamed(dataset, twins) if twins else dataset


def _numbers(dataset: Dataset, option: str) -> list[int]:
    """The classes' ids or, failing those, their names, as numbers."""
    keys = [plain_key(key) for key in dataset.classes.ids or dataset.classes.keys]
    if words := [key for key in keys if not isinstance(key, int)]:
        raise InputError(
            f"{dataset.origin}: {dataset.origin.setting(option)} is for numeric classes, but these are names "
            f"({examples(words)}). Remove it, or use {dataset.origin.setting('rename')}.",
            code="bad-setting",
        )
    return list(map(int, keys))


def _named(dataset: Dataset, names: Mapping[int, str]) -> Dataset:
    numbers = _numbers(dataset, "classes")
    new_position = look_up(list(names), numbers)
    if len(unnamed := np.flatnonzero(new_position[dataset.label] < 0)):
        raise unnamed_class_error(dataset, int(unnamed[0]), len(names), numbers)
    classes = Classes(list(names), list(names.values()), dataset.classes.positional)
    return dataset.reindexed("label", new_position, classes=classes)


def unnamed_class_error(dataset: Dataset, row: int, name_count: int, numbers: list[int]) -> InputError:
    origin = dataset.origin
    from_one = min(numbers) >= 1 and max(numbers) == name_count and not origin.options.first_class
    as_written = numbers[dataset.label[row]] + (origin.options.first_class or 0)
    return InputError(
        f"{dataset.place(row)}: class {as_written} has no name among the {counted(name_count, 'class')}. "
        + (
            f"If this file counts classes from 1, set {origin.setting('first_class', 1)}. Otherwise check "
            if from_one
            else f"Check {origin.setting('first_class')} and "
        )
        + f"{origin.setting('classes')}.",
        code="no-class-names",
    )


def _renamed(dataset: Dataset, rename: Mapping[Key, Key]) -> Dataset:
    classes = dataset.classes
    new_name = {composed(str(old)): composed(str(new)) for old, new in rename.items()}
    old_names = [composed(str(key)) for key in classes.keys]
    names: list[str] = []
    first_holders: list[int] = []
    new_position = np.empty(len(classes), dtype=np.int64)
    targets = set(new_name.values())
    for position, old in enumerate(old_names):
        name = new_name.get(old, old)
        if name in targets and name in names:
            new_position[position] = names.index(name)
        else:
            new_position[position] = len(names)
            names.append(name)
            first_holders.append(position)

    ids = None if classes.ids is None else [classes.ids[position] for position in first_holders]
    still_bare = classes.names is None and all(isinstance(plain_key(name), int) for name in names)
    if still_bare:
        ids = list(map(plain_key, names))
    merged = {key: int(new_position[at]) for at, key in enumerate(classes.ids or ()) if key not in (ids or ())}
    renamed = Classes(ids, None if still_bare else names, classes.positional, merged)
    dataset = dataset.reindexed("label", new_position, classes=renamed)
    if unused := [old for old in new_name if old not in old_names]:
        message = (
            f"{dataset.origin.setting('rename')} changes nothing for {examples(unused)}: "
            f"{unknown('class', unused[0], old_names)}"
        )
        dataset = dataset.noted(Note("unused-rename", len(unused), message))
    return dataset
