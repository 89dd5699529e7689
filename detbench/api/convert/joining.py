"""Gives a dataset the images and classes of a ground truth, or the classes that the user lists."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from detbench.align.classes import ClassJoin, join_classes
from detbench.align.truth_classes import with_truth_classes
from detbench.base.errors import InputError
from detbench.base.wording import counted, examples, unknown
from detbench.check.pairing import align
from detbench.hooks.registry import Registry
from detbench.read.class_options import with_accents_merged
from detbench.read.image_lookup import join_images
from detbench.read.image_options import waits_for_truth
from detbench.schema.catalogs import Classes, plain_keys
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import FROM_TRUTH, ReadOptions
from detbench.schema.plan import NO_ROWS, Plan

SCORING_NOTES = ("unknown-classes", "degenerate-detections")
"""Notes of the join that speak of a score, which is not computed here."""


def require_standalone(dataset: Dataset) -> None:
    """Refuses the options that wait for a ground truth."""
    origin = dataset.origin
    if origin.options.classes == FROM_TRUTH:
        cause = f"{origin.setting('classes', FROM_TRUTH)} names nothing here."
        raise origin.error(cause, "Give the names instead, or set {setting}.", "ground_truth")
    if waits_for_truth(dataset):
        cause = "has bare image ids, so its `image_set` needs a ground truth."
        raise origin.error(cause, "Leave it out, or set {setting}.", "ground_truth")


def joined(
    dataset: Dataset, truth: Dataset, registry: Registry, checks: bool, take_classes: bool, drop: bool
) -> Dataset:
    """With the ground truth's images. It gets its classes too if it has only numbers, or with `take_classes`."""
    is_truth = dataset.score is None
    scored = replace(dataset, score=np.ones(len(dataset))) if is_truth else dataset
    pair, _ = align(truth, scored, checks, registry=registry)
    notes = (*pair.truth.notes, *(note for note in pair.detections.notes if note.code not in SCORING_NOTES))
    options_left = ReadOptions(unknown_images=dataset.origin.options.unknown_images)
    origin = replace(dataset.origin, options=options_left, listed_images=())
    result = replace(pair.detections, notes=notes, origin=origin)
    if is_truth:
        result = _on_source_images(replace(result, score=None), dataset, truth)

    truth_plan = with_accents_merged(Plan.of(truth))
    named = with_truth_classes(Plan.of(dataset), truth_plan)
    if take_classes or (dataset.classes.names is None and truth.classes.names is not None):
        unlisted = _unlisted_notes(named, join_classes(truth_plan, named), truth.classes, str(truth.origin), drop)
        return _in_first_classes(result, len(truth_plan.classes)).noted(*unlisted)
    return result.reindexed("label", _join_to(named.classes, result).position, classes=named.classes)


def _in_first_classes(dataset: Dataset, count: int) -> Dataset:
    """In a pair, the classes that the ground truth lacks come last."""
    classes = dataset.classes
    position = np.arange(len(classes))
    position[count:] = -1
    classes = replace(classes, ids=classes.ids and classes.ids[:count], names=classes.names and classes.names[:count])
    return dataset.reindexed("label", position, classes=classes)


def _on_source_images(result: Dataset, source: Dataset, truth: Dataset) -> Dataset:
    """An image without boxes means something in ground truth, so none may be added or lost."""
    origin = source.origin
    by_name = origin.options.image_ids == "names"
    position = join_images(result.images, source.images, str(truth.origin), str(origin), by_name)
    if len(missing := np.flatnonzero(position < 0)) and origin.options.unknown_images != "drop":
        names = examples(source.images.keys[image] for image in missing.tolist())
        cause = f"has {counted(len(missing), 'image')} that {truth.origin} lacks ({names})."
        raise origin.error(cause, "Set {setting} to leave them out.", "unknown_images", "drop", code="unknown-images")
    return Plan.of(result).keeping_images(np.unique(position[position >= 0])).apply(result)


def in_classes(dataset: Dataset, names: Mapping[int, str], drop: bool) -> Dataset:
    """With these classes and numbers in place of its own."""
    if dataset.classes.names is None and len(dataset):
        numbers = examples(dataset.classes.keys)
        cause = f"its classes are bare numbers ({numbers}), and `target.classes` puts names in order."
        raise dataset.origin.error(cause, "Name them with {setting}.", "classes")
    classes = Classes(list(names), list(names.values()), positional=True)
    join = _join_to(classes, dataset)
    notes = _unlisted_notes(Plan.of(dataset), join, classes, "`target.classes`", drop)
    return dataset.reindexed("label", join.position, classes=classes).noted(*join.notes, *notes)


def renumbered(dataset: Dataset, first_class: int) -> Dataset:
    """With `first_class` added to each id. Classes that have none are counted in name order."""
    classes = dataset.classes
    ids = np.argsort(np.argsort(classes.keys)).tolist() if classes.ids is None else plain_keys(classes.ids)
    if str in set(map(type, ids)):
        cause = f"its class ids are not numbers ({examples(ids)})."
        raise InputError(cause, place=dataset.origin, remedy="Set `target.classes`.", setting="target.classes")
    return replace(dataset, classes=Classes([int(key) + first_class for key in ids], classes.names, positional=True))


def _join_to(classes: Classes, dataset: Dataset) -> ClassJoin:
    return join_classes(Plan.of(replace(dataset.take(NO_ROWS), classes=classes)), Plan.of(dataset))


def _unlisted_notes(source: Plan, join: ClassJoin, listed: Classes, list_name: str, drop: bool) -> list[Note]:
    """Stops at boxes of a class that is not listed or, with `drop`, counts them."""
    counts = np.where(join.position < 0, source.count_by_class(), 0)
    if not (box_count := int(counts.sum())):
        return []
    keys = [source.classes.keys[label] for label in np.flatnonzero(counts).tolist()]
    classes = f"{counted(len(keys), 'class')} ({examples(keys)})"
    if drop:
        return [Note.of("classes-dropped", box_count, "box", f"Dropped {{count}} of {classes} that {list_name} lacks.")]
    place, label = source.first(classes=counts > 0)
    cause = (
        f"in {list_name}, {unknown('class', source.classes.keys[label], map(str, listed.keys))} "
        f"In all it lacks {counted(box_count, 'box')} of {classes}."
    )
    remedy = "Set {setting}, or `target.unknown_classes: drop`."
    raise source.origin.error(cause, remedy, "rename", code="unknown-classes", place=place)
