"""Reads the `classes` option into a mapping from numbers to names."""

import os
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from detbench.base.errors import InputError, default_code
from detbench.base.wording import quoted
from detbench.hooks.source import Source
from detbench.schema.catalogs import plain_key


@default_code("no-class-names")
def read_class_names(classes: object, source: Source) -> dict[int, str]:
    """`classes` is a list, a mapping, or the path of a names file or a data.yaml."""
    if not isinstance(classes, Path):
        return _numbered(classes, source.origin.setting("classes"))
    if not os.path.isfile(classes):
        remedy = "{setting} takes a names file, a data.yaml, a list such as [cat, dog], or ground-truth."
        raise source.origin.error("there is no such file.", remedy, "classes", code="bad-path", place=classes)
    if classes.suffix.lower() in (".yaml", ".yml"):
        document = source.yaml(classes)
        if not isinstance(document, dict) or "names" not in document:
            raise InputError("has no `names`.", place=classes, remedy="Add the list of class names.")
        return _numbered(document["names"], f"{classes}, names")
    lines = [line.strip() for line in source.text(classes).splitlines()]
    if not any(lines):
        raise InputError("the file is empty.", place=classes, remedy="Write one class name a line.")
    _require_even_spacing(lines, classes)
    return _numbered(list(filter(None, lines)), str(classes))


def _require_even_spacing(lines: list[str], file: Path) -> None:
    """Some tools count a blank line as a class and others skip it, which shifts every later name."""
    filled = [number for number, line in enumerate(lines, 1) if line]
    steps = {number: following - number for number, following in pairwise(filled)}
    if len(set(steps.values())) > 1:
        before_gap = max(steps, key=steps.__getitem__)
        raise InputError(
            "is blank, so the numbers of the later classes are in doubt.",
            place=f"{file}, line {before_gap + 1}",
            remedy="Remove the line or, if it stands for a class number, write a name on it.",
        )


def _numbered(names: object, place: str) -> dict[int, str]:
    if isinstance(names, list | tuple):
        names = dict(enumerate(names))
    if not isinstance(names, Mapping) or not names:
        raise InputError(f"expected class names, as a list or by number, got {quoted(names)}.", place=place)
    numbered = {}
    for key, name in names.items():
        number = plain_key(key)
        if not isinstance(number, int):
            raise InputError(f"{quoted(key)} is not a class number.", place=place, remedy="Write each as `0: name`.")
        if isinstance(name, bool) or not isinstance(name, str | int):
            raise InputError(f"class {number} is {quoted(name)}, not a name.", place=place, remedy="Put it in quotes.")
        numbered[number] = str(name)
    return dict(sorted(numbered.items()))
