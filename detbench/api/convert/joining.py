"""Gives a dataset the images and classes of a ground truth, or the classes that the user lists."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from detbench.align.classes import ClassJoin, join_classes
from detbench.align.truth_classes import with_truth_classes
from detbench.base.errors import InputError
from detbench.base.wording import counted, examples, unknown
from detbench.check.pairing import align
from detbench.read.image_lookup import join_images
from detbench.read.image_set import waits_for_truth
from detbench.schema.catalogs import Classes, plain_keys
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import FROM_TRUTH, ReadOptions

SCORING_NOTES = ("unknown-classes", "degenerate-detections")
"""Notes of the join that speak of a score, which is not computed here."""


def require_standalone(dataset: Dataset) -> None:
    """Refuses the options that wait for a ground truth."""
    origin = dataset.origin
    if origin.options.classes == FROM_TRUTH:
        raise InputError(
            f"{origin}: {origin.setting('classes', FROM_TRUTH)} names nothing here. Give the names instead, or set "
            f"{origin.setting('ground_truth')}."
        )
    if waits_for_truth(dataset):
        raise InputError(
            f"{origin}: has bare image ids, so its `image_set` needs a ground truth. Leave it out, or set "
            f"{origin.setting('ground_truth')}."
        )


def joined(dataset: Dataset, truth: Dataset, checks: bool, take_classes: bool, drop: bool) -> Dataset:
    """With the ground truth's images. It gets its classes too if it has only numbers, or with `take_classes`."""
    is_truth = dataset.score is None
    pair, _ = align(truth, replace(dataset, score=np.ones(len(dataset))) if is_truth else dataset, checks)
    notes = (*pair.truth.notes, *(note for note in pair.detections.notes if note.code not in SCORING_NOTES))
    spent = ReadOptions(unknown_images=dataset.origin.options.unknown_images)
    result = replace(pair.detections, notes=notes, origin=replace(dataset.origin, options=spent, listed_images=()))
    if is_truth:
        result = _with_own_images(replace(result, score=None), dataset, truth)

    named = with_truth_classes(dataset, truth)
    if take_classes or (dataset.classes.names is None and truth.classes.names is not None):
        result = result.noted(*_unlisted(named, join_classes(truth, named), truth.classes, str(truth.origin), drop))
        position = np.arange(len(result.classes))
        position[len(truth.classes) :] = -1  # Classes that the ground truth lacks come last.
        return result.reindexed("label", position, classes=_first(result.classes, len(truth.classes)))
    return result.reindexed("label", _join_to(named.classes, result).position, classes=named.classes)


def _first(classes: Classes, count: int) -> Classes:
    return replace(classes, ids=classes.ids and classes.ids[:count], names=classes.names and classes.names[:count])


def _with_own_images(result: Dataset, own: Dataset, truth: Dataset) -> Dataset:
    """An image without boxes means something in ground truth, so none may be added or lost."""
    options = own.origin.options
    found = join_images(result.images, own.images, str(truth.origin), str(own.origin), options.image_ids == "names")
    if len(missing := np.flatnonzero(found.position < 0)) and options.unknown_images != "drop":
        raise InputError(
            f"{own.origin}: has {counted(len(missing), 'image')} that {truth.origin} lacks "
            f"({examples(own.images.keys[at] for at in missing.tolist())}). "
            f"Set {own.origin.setting('unknown_images', 'drop')} to leave them out.",
            code="unknown-images",
        )
    kept = np.unique(found.position[found.position >= 0])
    new_position = np.full(len(result.images), -1)
    new_position[kept] = np.arange(len(kept))
    return result.reindexed("image", new_position, images=result.images.take(kept.tolist()))


def in_classes(dataset: Dataset, names: Mapping[int, str], drop: bool) -> Dataset:
    """With these classes and numbers in place of its own."""
    origin = dataset.origin
    if dataset.classes.names is None and len(dataset):
        raise InputError(
            f"{origin}: its classes are bare numbers ({examples(dataset.classes.keys)}), and `target.classes` puts "
            f"names in order. Name them with {origin.setting('classes')}."
        )
    classes = Classes(list(names), list(names.values()), positional=True)
    join = _join_to(classes, dataset)
    notes = _unlisted(dataset, join, classes, "`target.classes`", drop)
    return dataset.reindexed("label", join.position, classes=classes).noted(*join.notes, *notes)


def renumbered(dataset: Dataset, first_class: int) -> Dataset:
    """With `first_class` added to each id. Classes that have none are counted in name order."""
    classes = dataset.classes
    ids = np.argsort(np.argsort(classes.keys)).tolist() if classes.ids is None else plain_keys(classes.ids)
    if str in set(map(type, ids)):
        raise InputError(f"{dataset.origin}: its class ids are not numbers ({examples(ids)}). Set `target.classes`.")
    return replace(dataset, classes=Classes([int(own) + first_class for own in ids], classes.names, positional=True))


def _join_to(classes: Classes, dataset: Dataset) -> ClassJoin:
    return join_classes(replace(dataset.take(np.empty(0, dtype=np.int64)), classes=classes), dataset)


def _unlisted(dataset: Dataset, join: ClassJoin, listed: Classes, where: str, drop: bool) -> list[Note]:
    """Stops at boxes of a class that is not listed or, with `drop`, counts them."""
    if not len(rows := np.flatnonzero(join.position[dataset.label] < 0)):
        return []
    strangers = [dataset.classes.keys[at] for at in np.unique(dataset.label[rows])]
    what = f"{counted(len(rows), 'box')} of {counted(len(strangers), 'class')} ({examples(strangers)})"
    if drop:
        return [Note("classes-dropped", len(rows), f"Dropped {what} that {where} lacks.")]
    first = dataset.classes.keys[dataset.label[rows[0]]]
    raise InputError(
        f"{dataset.place(int(rows[0]))}: in {where}, {unknown('class', first, map(str, listed.keys))} "
        f"In all it lacks {what}. Set {dataset.origin.setting('rename')}, or `target.unknown_classes: drop`.",
        code="unknown-classes",
    )
