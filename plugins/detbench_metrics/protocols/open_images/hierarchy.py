"""Expands ground truth along the class hierarchy: a cat is also an animal, and where no animal is, no cat is."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from detbench.hooks.helpers import Ints, Key, Origin, examples, places_in_runs
from detbench.plugin import Classes, InputError, Note, Pair, Source, Tags

DEEPEST = 50  # Open Images' own has six levels.


class Node(msgspec.Struct, rename="pascal"):
    """Its `Part` is left unread: a wheel is not a car."""

    label_name: Key
    subcategory: "list[Node]" = []  # Python 3.10 does not resolve a quoted name inside `list[...]`.


class Root(msgspec.Struct, rename="pascal"):
    """It stands for no class."""

    subcategory: list[Node]


def expand(pair: Pair, file: Path) -> tuple[Pair, list[Note]]:
    """Ancestors that neither side has become classes too, after the pair's."""
    ancestors = _read_ancestors(file)
    entries = _entries_of_classes(pair, ancestors, file)
    label_of = {entry: label for label, entry in enumerate(entries) if entry is not None}
    added = sorted({ancestor for entry in label_of for ancestor in ancestors[entry]} - set(label_of))
    label_of |= {entry: label for label, entry in enumerate(added, len(entries))}
    links = [(label, label_of[up]) for entry, label in label_of.items() for up in ancestors[entry] if up in label_of]
    child, ancestor = np.array(sorted(links), dtype=np.int64).reshape(-1, 2).T

    notes = []
    rows, label = _with_relatives(pair.truth.label, child, ancestor)
    expanded = pair.take(objects=rows)
    truth = replace(expanded.truth, label=label)
    if 0 < len(truth) - len(pair.truth) == np.count_nonzero(truth.duplicate_rows() >= len(pair.truth)):
        expanded = pair
        truth = pair.truth
        cause = f"Every box has its ancestors' boxes already, so {file} added none."
        notes.append(Note.of("already-expanded", 1, "", cause))

    class_names = (*pair.class_names, *added)
    has_objects = np.bincount(truth.label, minlength=len(class_names)) > 0
    if unseen := [entry for entry in added if has_objects[label_of[entry]]]:
        cause = (
            f"{file} gives objects to {{count}} that neither side has ({examples(unseen)}). "
            "Each scores 0: Open Images expects a detection for every level."
        )
        notes.append(Note.of("undetected-ancestors", len(unseen), "ancestor class", cause))
    if outside := [name for name, entry in zip(pair.class_names, entries, strict=True) if entry is None]:
        cause = f"{file} lacks {{count}} ({examples(outside)}), scored without relatives."
        notes.append(Note.of("outside-hierarchy", len(outside), "class", cause))

    tags = dict(truth.tags)
    for fact, direction in {"present": (child, ancestor), "absent": (ancestor, child)}.items():
        if fact in tags:
            tags[fact] = _spread(tags[fact], *direction)
    classes = Classes(names=class_names)
    truth = replace(truth, classes=classes, tags=tags)
    detections = replace(pair.detections, classes=classes)
    return replace(expanded, truth=truth, detections=detections, class_names=class_names), notes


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
