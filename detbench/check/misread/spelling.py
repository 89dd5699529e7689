"""Finds one class typed in two ways, in a format that declares no list of classes."""

from collections import defaultdict

import numpy as np

from detbench.align.classes import rename_value
from detbench.base.wording import quoted
from detbench.check.misread.verdict import misread
from detbench.schema.catalogs import Classes, Key
from detbench.schema.dataset import Dataset


def check_spelling(dataset: Dataset, other_side: Classes | None = None) -> None:
    """Where the other side tells the same spellings apart, as in character recognition, case means something."""
    if dataset.classes.ids is not None:
        return
    names = dataset.classes.names or ()
    groups = [group for group in _by_folded_name(dataset.classes) if len(names[group[0]].strip()) > 1]
    other_names = set((other_side and other_side.names) or ())
    if not groups or any(other_names.issuperset(names[label] for label in group) for group in groups):
        return
    boxes = np.bincount(dataset.label, minlength=len(names))
    groups = [sorted(group, key=lambda label: -boxes[label]) for group in groups]
    renames: dict[Key, Key] = {names[label]: names[commonest] for commonest, *others in groups for label in others}
    commonest, rarer = groups[0][:2]
    evidence = (
        f"{boxes[commonest]:,} of the boxes are {quoted(names[commonest])}, and {boxes[rarer]:,} {quoted(names[rarer])}"
    )
    if boxes[rarer]:
        evidence += f". The first of those: {dataset.place(int(np.argmax(dataset.label == rarer)))}"
    problem = "class names differ only in case or spaces, and would count as separate classes"
    raise misread(dataset, problem, evidence, {"rename": rename_value(dataset.origin, renames)}, "class-spelt-twice")


def _by_folded_name(classes: Classes) -> list[list[int]]:
    """Each group of several classes whose names are equal but for case and spaces."""
    groups = defaultdict(list)
    for label, name in enumerate(classes.names or ()):
        groups[" ".join(name.casefold().split())].append(label)
    return [group for group in groups.values() if len(group) > 1]
