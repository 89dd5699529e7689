"""Decides which class of the detections is which class of the ground truth."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detbench.align.class_prefix import set_name_prefix
from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.wording import counted, examples, quoted
from detbench.read.class_options import unnamed_class_error
from detbench.schema.catalogs import composed, plain_key
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note


class ClassJoin(NamedTuple):
    position: Ints  # for each class of the detections, its position in the ground truth, or -1
    notes: tuple[Note, ...] = ()


def join_classes(truth: Dataset, detections: Dataset) -> ClassJoin:
    """By name where both sides have names, else by the ground truth's ids."""
    ours, theirs = truth.classes, detections.classes
    if not len(ours) or not len(detections):
        return ClassJoin(np.full(len(theirs), -1))
    same_format = truth.origin.format == detections.origin.format
    if ours.names is not None and theirs.names is not None:
        if theirs.ids is None and all(map(str.isdecimal, theirs.names)) and not any(map(str.isdecimal, ours.names)):
            raise _needs_names(detections, truth)
        prefix = set_name_prefix(theirs.names, ours.names) if theirs.prefixed else ""
        join = _by_name(truth, detections, ours.names, [name.removeprefix(prefix) for name in theirs.names])
        if not prefix:
            return join
        message = f"In the files' names, {quoted(prefix)} is taken for part of the image set's name, not the class's."
        return ClassJoin(join.position, (*join.notes, Note("class-spelling", len(theirs), message)))
    ours, theirs = ours.with_digits_as_ids(), theirs.with_digits_as_ids()
    if theirs.names is None and (ours.ids is None or (theirs.positional and not same_format)):
        raise _needs_names(detections, truth)
    if ours.names is None and (
        theirs.ids is None or (ours.positional and detections.classes.names and not same_format)
    ):
        raise _needs_names(truth, detections)

    position_of = ours.positions_by_id()
    numbers = list(map(plain_key, theirs.ids or ()))
    position = np.array([position_of.get(number, -1) for number in numbers], dtype=np.int64)
    if theirs.positional and ours.names is not None and position.min() < 0:
        row = int(np.argmin(position[detections.label]))
        raise unnamed_class_error(detections, row, len(position_of), list(map(int, numbers)))
    return ClassJoin(position)


def _needs_names(bare: Dataset, other: Dataset) -> InputError:
    ordered = other.origin.role == "ground_truth" and other.classes.ids is not None and bare.origin.path
    return InputError(
        f"{bare.origin}: its classes are bare numbers ({examples(bare.classes.keys)}), which cannot be joined to "
        f"those of {other.origin} ({examples(other.classes.keys)}). Set {bare.origin.setting('classes')} to their "
        f"names: a list{', a names file or a data.yaml' if bare.origin.path else ' or a mapping'}"
        f"{', or `ground-truth` if they count its classes in id order' if ordered else ''}.",
        code="no-class-names",
    )


def _folded(name: str) -> str:
    return name.strip().casefold()


def _by_name(truth: Dataset, detections: Dataset, ours: Sequence[str], theirs: Sequence[str]) -> ClassJoin:
    ours = list(map(composed, ours))
    theirs = list(map(composed, theirs))
    if ours == theirs:
        return ClassJoin(np.arange(len(ours)))
    objects = np.bincount(truth.label, minlength=len(ours))
    exact: dict[str, int] = {}
    for position, name in enumerate(ours):
        if name in exact and objects[position] and objects[exact[name]]:
            raise InputError(
                f"{truth.origin}: two classes are named {quoted(name)}, so detections cannot be joined to them by "
                f"name. Give them distinct names, or merge them with {truth.origin.setting('rename', {name: name})}.",
                code="name-clash",
            )
        if name not in exact or objects[position]:
            exact[name] = position

    # Case and spaces are overlooked, unless one side tells two classes apart by them.
    our_spellings, their_spellings = Counter(map(_folded, exact)), Counter(map(_folded, set(theirs)))
    loose = {_folded(name): position for name, position in exact.items() if our_spellings[_folded(name)] == 1}
    respelt = {
        name: loose[_folded(name)]
        for name in theirs
        if name not in exact and _folded(name) in loose and their_spellings[_folded(name)] == 1
    }
    joined = np.array([exact.get(name, respelt.get(name, -1)) for name in theirs], dtype=np.int64)
    if not respelt:
        return ClassJoin(joined)
    pairs = ", ".join(f"{quoted(name)} as {quoted(ours[at])}" for name, at in list(respelt.items())[:3])
    message = f"{counted(len(respelt), 'detected class')} joined despite case or spaces: {pairs}."
    return ClassJoin(joined, (Note("class-spelling", len(respelt), message),))
