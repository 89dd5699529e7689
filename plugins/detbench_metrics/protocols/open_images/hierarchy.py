"""Expands ground truth along the class hierarchy: a cat is also an animal, and where no animal is, no cat is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from detbench import engine
from detbench.hooks.helpers import Ints, Key, Origin, counted, examples, repeated_rows
from detbench.plugin import InputError, Note, Pair, Source, Tags

DEEPEST = 50  # Open Images' own has six levels.


class Node(msgspec.Struct, rename="pascal"):
    """Its `Part` is left unread: a wheel is not a car."""

    label_name: Key
    subcategory: "list[Node]" = []  # Python 3.10 does not resolve a quoted name inside `list[...]`.


class Root(msgspec.Struct, rename="pascal"):
    """It stands for no class."""

    subcategory: list[Node]


class Labelling(NamedTuple):
    """The ground truth, as far as the hierarchy bears on it."""

    class_names: Sequence[str]
    objects: engine.Objects
    present: list[Tags]
    absent: list[Tags]


def expand(labelling: Labelling, pair: Pair, file: Path) -> tuple[Labelling, list[Note]]:
    """Ancestors that neither side has become classes too, after the pair's."""
    ancestors = _read_ancestors(file)
    entries = _entries_of_classes(pair, ancestors, file)
    label_of = {entry: label for label, entry in enumerate(entries) if entry is not None}
    above = {ancestor for entry in label_of for ancestor in ancestors[entry]}
    added = sorted(above - set(label_of))
    label_of |= {entry: len(entries) + at for at, entry in enumerate(added)}
    links = [(label, label_of[own]) for entry, label in label_of.items() for own in ancestors[entry] if own in label_of]
    child, ancestor = np.array(sorted(links), dtype=np.int64).reshape(-1, 2).T

    objects, notes = labelling.objects, []
    rows, label = _with_relatives(objects.label, child, ancestor)
    expanded = replace(objects.take(rows), label=label)
    repeats = repeated_rows([expanded.image, expanded.label, *expanded.boxes.values.T])
    if 0 < len(rows) - len(objects.label) == np.count_nonzero(repeats >= len(objects.label)):
        expanded = objects
        message = f"Every box has its ancestors' boxes already, so {file} added none."
        notes.append(Note("already-expanded", 1, message))

    boxed = np.bincount(expanded.label, minlength=len(entries) + len(added)) > 0
    if unseen := [entry for entry in added if boxed[label_of[entry]]]:
        message = (
            f"{file} gives objects to {counted(len(unseen), 'ancestor class')} that neither side has "
            f"({examples(unseen)}). Each scores 0: Open Images expects a detection for every level."
        )
        notes.append(Note("undetected-ancestors", len(unseen), message))
    if outside := [name for name, entry in zip(pair.class_names, entries, strict=True) if entry is None]:
        message = f"{file} lacks {counted(len(outside), 'class')} ({examples(outside)}), scored without relatives."
        notes.append(Note("outside-hierarchy", len(outside), message))
    present = [_spread(tags, child, ancestor) for tags in labelling.present]
    absent = [_spread(tags, ancestor, child) for tags in labelling.absent]
    return Labelling([*labelling.class_names, *added], expanded, present, absent), notes


def _read_ancestors(file: Path) -> dict[str, set[str]]:
    """A class may stand in several places, and has the ancestors of them all."""
    ancestors: dict[str, set[str]] = {}

    def visit(nodes: list[Node], path: list[str]) -> None:
        if len(path) > DEEPEST:
            raise InputError(f"{file}: the hierarchy is more than {DEEPEST} levels deep. Check the file.")
        for node in nodes:
            entry = str(node.label_name)
            ancestors.setdefault(entry, set()).update(own for own in path if own != entry)
            visit(node.subcategory, [*path, entry])

    visit(Source(Origin(path=file)).json(Root).subcategory, [])
    return ancestors


def _entries_of_classes(pair: Pair, ancestors: dict[str, set[str]], file: Path) -> list[str | None]:
    """What the hierarchy calls each class: its id or else its name, whatever the case."""
    ids = pair.truth.classes.ids or pair.class_names
    folded = {entry.casefold(): entry for entry in ancestors}
    entries = [
        next((own for own in (str(key), name) if own in ancestors), folded.get(name.casefold()))
        for key, name in zip(ids, pair.class_names, strict=True)
    ]
    if entries and not any(entries):
        raise InputError(
            f"{file} has no class in common with {pair.truth.origin}: it has {examples(ancestors)}, against "
            f"{examples(pair.class_names)}. Use annotations that have those ids, or a hierarchy of names.",
            code="hierarchy-mismatch",
        )
    return entries


def _with_relatives(label: Ints, source: Ints, relative: Ints) -> tuple[Ints, Ints]:
    """(row, label) for every row, and then for its copies: one for each link from its label to a relative."""
    by_source = np.argsort(source, kind="stable")
    start, stop = (np.searchsorted(source[by_source], label, side) for side in ("left", "right"))
    rows = np.arange(len(label))
    copied = np.repeat(rows, stop - start)
    link = by_source[start[copied] + engine.places_in_runs(copied)]
    return np.concatenate([rows, copied]), np.concatenate([label, relative[link]])


def _spread(tags: Tags, source: Ints, relative: Ints) -> Tags:
    rows, label = _with_relatives(tags.label, source, relative)
    return Tags(label, None if tags.image is None else tags.image[rows])
