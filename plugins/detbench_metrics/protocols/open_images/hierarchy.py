"""Expands ground truth along the class hierarchy: a cat is also an animal, and where no animal is, no cat is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from detbench.hooks.helpers import Flags, Ints, Key, Origin, examples, places_in_runs
from detbench.plugin import Classes, InputError, Note, Pair, Source, Tags

DEEPEST = 50  # Open Images' own has six levels.


class Node(msgspec.Struct, rename="pascal"):
    """Its `Part` is left unread: a wheel is not a car."""

    label_name: Key
    subcategory: "list[Node]" = []  # Python 3.10 does not resolve a quoted name inside `list[...]`.


class Root(msgspec.Struct, rename="pascal"):
    """It stands for no class."""

    subcategory: list[Node]


class Expansion(NamedTuple):
    """What the hierarchy would do to some images. The first four fields are the same for all."""

    added: list[str]  # ancestors that neither side has, which become classes after the pair's
    outside: list[str]  # classes that the hierarchy lacks
    child: Ints  # (links,)
    ancestor: Ints  # (links,)
    copies: int  # of boxes, for their ancestors
    repeated_copies: int  # those that the ground truth has already
    has_objects: Flags  # (classes,): once it is expanded


def plan_expansion(pair: Pair, file: Path) -> Expansion:
    ancestors = _read_ancestors(file)
    entries = _entries_of_classes(pair, ancestors, file)
    outside = [name for name, entry in zip(pair.class_names, entries, strict=True) if entry is None]
    label_of = {entry: label for label, entry in enumerate(entries) if entry is not None}
    added = sorted({ancestor for entry in label_of for ancestor in ancestors[entry]} - set(label_of))
    label_of |= {entry: label for label, entry in enumerate(added, len(entries))}
    links = [(label, label_of[up]) for entry, label in label_of.items() for up in ancestors[entry] if up in label_of]
    child, ancestor = np.array(sorted(links), dtype=np.int64).reshape(-1, 2).T

    rows, label = _with_relatives(pair.truth.label, child, ancestor)
    repeats = replace(pair.truth.take(rows), label=label).duplicate_rows()
    repeated_copies = int((repeats >= len(pair.truth)).sum())
    has_objects = np.bincount(label, minlength=len(entries) + len(added)) > 0
    return Expansion(added, outside, child, ancestor, len(rows) - len(pair.truth), repeated_copies, has_objects)


def expanded(pair: Pair, file: Path, shares: Sequence[Expansion]) -> tuple[Pair, list[Note]]:
    """`shares` cover all the images, of which the pair may have only some."""
    plan = shares[0]
    notes = []
    if 0 < sum(share.copies for share in shares) == sum(share.repeated_copies for share in shares):
        cause = f"Every box has its ancestors' boxes already, so {file} added none."
        notes.append(Note.of("already-expanded", 1, "", cause))
    else:
        rows, label = _with_relatives(pair.truth.label, plan.child, plan.ancestor)
        pair = pair.take(objects=rows)
        pair = replace(pair, truth=replace(pair.truth, label=label))

    has_objects = np.any([share.has_objects for share in shares], axis=0)
    if undetected := [entry for label, entry in enumerate(plan.added, len(pair.class_names)) if has_objects[label]]:
        cause = (
            f"{file} gives objects to {{count}} that neither side has ({examples(undetected)}). "
            "Each scores 0: Open Images expects a detection for every level."
        )
        notes.append(Note.of("undetected-ancestors", len(undetected), "ancestor class", cause))
    if plan.outside:
        cause = f"{file} lacks {{count}} ({examples(plan.outside)}), scored without relatives."
        notes.append(Note.of("outside-hierarchy", len(plan.outside), "class", cause))

    tags = dict(pair.truth.tags)
    for fact, direction in {"present": (plan.child, plan.ancestor), "absent": (plan.ancestor, plan.child)}.items():
        if fact in tags:
            tags[fact] = _spread(tags[fact], *direction)
    class_names = (*pair.class_names, *plan.added)
    classes = Classes(names=class_names)
    truth = replace(pair.truth, classes=classes, tags=tags)
    detections = replace(pair.detections, classes=classes)
    return replace(pair, truth=truth, detections=detections, class_names=class_names), notes


def _read_ancestors(file: Path) -> dict[str, set[str]]:
    """A class may stand in several places, and has the ancestors of them all."""
    ancestors: dict[str, set[str]] = {}

    def visit(nodes: list[Node], path: list[str]) -> None:
        if len(path) > DEEPEST:
            raise InputError(f"the hierarchy is more than {DEEPEST} levels deep.", place=file, remedy="Check the file.")
        for node in nodes:
            entry = str(node.label_name)
            ancestors.setdefault(entry, set()).update(above for above in path if above != entry)
            visit(node.subcategory, [*path, entry])

    visit(Source(Origin(path=file)).json(Root).subcategory, [])
    return ancestors


def _entries_of_classes(pair: Pair, ancestors: dict[str, set[str]], file: Path) -> list[str | None]:
    """What the hierarchy calls each class: its id or else its name, whatever the case."""
    ids = pair.truth.classes.ids or pair.class_names
    folded = {entry.casefold(): entry for entry in ancestors}
    entries = [
        next((entry for entry in (str(key), name) if entry in ancestors), folded.get(name.casefold()))
        for key, name in zip(ids, pair.class_names, strict=True)
    ]
    if entries and not any(entries):
        raise InputError(
            f"it has no class in common with {pair.truth.origin}: it has {examples(ancestors)}, against "
            f"{examples(pair.class_names)}.",
            code="hierarchy-mismatch",
            place=file,
            remedy="Use annotations that have those ids, or a hierarchy of names.",
            setting="metrics.open-images.hierarchy",
        )
    return entries


def _with_relatives(label: Ints, source: Ints, relative: Ints) -> tuple[Ints, Ints]:
    """(row, label) for every row, and then for its copies: one for each link from its label to a relative."""
    by_source = np.argsort(source, kind="stable")
    start, stop = (np.searchsorted(source[by_source], label, side) for side in ("left", "right"))
    rows = np.arange(len(label))
    copied = np.repeat(rows, stop - start)
    link = by_source[start[copied] + places_in_runs(copied)]
    return np.concatenate([rows, copied]), np.concatenate([label, relative[link]])


def _spread(tags: Tags, source: Ints, relative: Ints) -> Tags:
    rows, label = _with_relatives(tags.label, source, relative)
    return Tags(label, None if tags.image is None else tags.image[rows])
