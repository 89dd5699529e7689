"""Decides which class of the detections is which class of the ground truth."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.wording import examples, quoted
from detbench.read.class_options import require_named
from detbench.schema.catalogs import Key, composed, plain_key
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.plan import Plan


class ClassJoin(NamedTuple):
    position: Ints  # for each class of the detections, its position in the ground truth, or -1
    notes: tuple[Note, ...] = ()


def join_classes(truth: Plan, detections: Plan) -> ClassJoin:
    """By name where both sides have names, else by the ground truth's ids."""
    if not len(truth.classes) or not len(detections):
        return ClassJoin(np.full(len(detections.classes), -1))
    truth_names = truth.classes.names
    detected_names = detections.classes.names
    if truth_names is None or detected_names is None:
        return ClassJoin(_by_id(truth, detections))
    only_digits = detections.classes.ids is None and all(map(str.isdecimal, detected_names))
    if only_digits and not any(map(str.isdecimal, truth_names)):
        raise _needs_names(detections, truth)
    prefix = _set_name_prefix(detected_names, truth_names) if detections.classes.prefixed else ""
    join = _by_name(truth, truth_names, [name.removeprefix(prefix) for name in detected_names])
    if not prefix:
        return join
    cause = f"In the files' names, {quoted(prefix)} is taken for part of the image set's name, not the class's."
    return ClassJoin(join.position, (*join.notes, Note.of("class-spelling", len(detected_names), "class", cause)))


def _by_id(truth: Plan, detections: Plan) -> Ints:
    """A position in a list of names is no id in another format."""
    truth_classes = truth.classes.with_digits_as_ids()
    detected = detections.classes.with_digits_as_ids()
    formats_differ = truth.origin.format != detections.origin.format
    if detected.names is None and (truth_classes.ids is None or (detected.positional and formats_differ)):
        raise _needs_names(detections, truth)
    truth_has_only_positions = truth_classes.positional and detected.names and formats_differ
    if truth_classes.names is None and (detected.ids is None or truth_has_only_positions):
        raise _needs_names(truth, detections)

    position_of = truth_classes.positions_by_id()
    numbers = list(map(plain_key, detected.ids or ()))
    position = np.array([position_of.get(number, -1) for number in numbers], dtype=np.int64)
    if detected.positional and truth_classes.names is not None and position.min() < 0:
        require_named(detections, position < 0, list(map(int, numbers)), len(position_of))
    return position


def _needs_names(bare: Plan, other: Plan) -> InputError:
    cause = (
        f"its classes are bare numbers ({examples(bare.classes.keys)}), which cannot be joined to "
        f"those of {other.origin} ({examples(other.classes.keys)})."
    )
    forms = "a list, a names file or a data.yaml" if bare.origin.has_reader else "a list or a mapping"
    if bare.origin.has_reader and other.origin.role == "ground_truth" and other.classes.ids is not None:
        forms += ", or `ground-truth` if they count its classes in id order"
    return bare.origin.error(cause, f"Set {{setting}} to their names: {forms}.", "classes", code="no-class-names")


def _set_name_prefix(detected_names: Sequence[str], truth_names: Sequence[str]) -> str:
    """Where the image set's name ends in the names of VOC result files: `night_` of `night_cat`.

    Only the ground truth can tell that det_val_night_cat.txt is for `cat`, and det_val_hot_dog.txt is not for `dog`.
    """
    known = {name.casefold() for name in truth_names}
    candidates = accumulate((f"{word}_" for word in detected_names[0].split("_")[:-1]), initial="")
    shared = takewhile(lambda prefix: all(name.startswith(prefix) for name in detected_names), candidates)
    return max(shared, key=lambda prefix: sum(name.removeprefix(prefix).casefold() in known for name in detected_names))


def _by_name(truth: Plan, truth_names: Sequence[str], detected_names: Sequence[str]) -> ClassJoin:
    truth_names = list(map(composed, truth_names))
    detected_names = list(map(composed, detected_names))
    if truth_names == detected_names:
        return ClassJoin(np.arange(len(truth_names)))
    exact = _positions_by_name(truth, truth_names)

    # Case and spaces are overlooked, unless one side tells two classes apart by them.
    truth_spellings = Counter(map(_folded, exact))
    detected_spellings = Counter(map(_folded, set(detected_names)))
    by_spelling = {_folded(name): position for name, position in exact.items() if truth_spellings[_folded(name)] == 1}
    respelt = {
        name: by_spelling[_folded(name)]
        for name in detected_names
        if name not in exact and _folded(name) in by_spelling and detected_spellings[_folded(name)] == 1
    }
    positions = np.array([exact.get(name, respelt.get(name, -1)) for name in detected_names], dtype=np.int64)
    if not respelt:
        return ClassJoin(positions)
    pairs = ", ".join(f"{quoted(name)} as {quoted(truth_names[respelt[name]])}" for name in list(respelt)[:3])
    cause = f"{{count}} joined despite case or spaces: {pairs}."
    return ClassJoin(positions, (Note.of("class-spelling", len(respelt), "detected class", cause),))


def _positions_by_name(truth: Plan, names: Sequence[str]) -> dict[str, int]:
    """Of classes that share a name, the one with objects gets it."""
    position_of = {name: position for position, name in enumerate(names)}
    if len(position_of) == len(names):
        return position_of
    object_counts = truth.count_by_class()
    position_of = {}
    for position, name in enumerate(names):
        if name in position_of and object_counts[position] and object_counts[position_of[name]]:
            cause = f"two classes are named {quoted(name)}, so detections cannot be joined to them by name."
            remedy = "Give them distinct names, or merge them with {setting}."
            raise truth.origin.error(cause, remedy, "rename", {name: name}, code="name-clash")
        if name not in position_of or object_counts[position]:
            position_of[name] = position
    return position_of


def _folded(name: str) -> str:
    return name.strip().casefold()


def rename_value(origin: Origin, renames: Mapping[Key, Key]) -> str:
    """A value of `rename` that can be pasted, with the entries that it has already."""
    entries = {**(origin.options.rename or {}), **renames}
    pairs = ", ".join(f"{_as_yaml(old)}: {_as_yaml(renames.get(new, new))}" for old, new in entries.items())
    return f"{{{pairs}}}"


def _as_yaml(name: Key) -> str:
    is_plain = re.fullmatch(r"(?!(?i:yes|no|on|off|true|false|null)$)[^\W\d][\w ./-]*(?<! )", str(name))
    return str(name) if is_plain else json.dumps(name, ensure_ascii=False)
