"""Many numbers as text, and many lines as files, with no Python call a number."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints, quoted
from detbench.plugin import Dataset, InputError

T = TypeVar("T")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WHITE_SPACE = {ord(letter): f"&#{ord(letter)};" for letter in "\t\n\r"}  # A parser would change these.


def number_rows(table: Floats) -> list[str]:
    """Each row of (rows, columns) with spaces between its numbers, in the fewest digits that read back exactly."""
    text = msgspec.json.encode(table.tolist()).decode()
    text = text.replace(".0,", ",").replace(".0]", "]")  # Some VOC readers take integers only.
    return text[2:-2].replace(",", " ").split("] [") if len(table) else []


def number_texts(numbers: Floats) -> list[str]:
    """As `number_rows`, for (rows,)."""
    return number_rows(numbers[:, None])


def difficult_or_crowd(dataset: Dataset) -> Flags:
    """For a format without crowds. The VOC metrics treat them as difficult too."""
    return dataset.flags("difficult") | dataset.flags("crowd")


def xml_text(text: str) -> str:
    """For an element or an attribute."""
    if _NOT_XML.search(text):
        raise InputError(f"the name {quoted(text)} has a character that XML cannot hold.", remedy="Rename it.")
    return escape(text, quote=False).replace('"', "&quot;").translate(_WHITE_SPACE)


def picked(texts: Sequence[T], positions: Ints) -> list[T]:
    """The entry at each position."""
    return list(map(texts.__getitem__, positions.tolist()))


def class_names(dataset: Dataset, is_writable: Callable[[str], bool], fault: str) -> list[str]:
    """Refuses a class that has boxes and is not writable. `fault` says why, after the class's name."""
    names = list(map(str, dataset.classes.keys))
    for label in np.unique(dataset.label).tolist():
        if not is_writable(names[label]):
            cause = f"the class {quoted(names[label])} {fault}."
            raise dataset.origin.error(cause, "Give it another name with {setting}.", "rename")
    return names


def joined_by(group: Ints, group_count: int, texts: Sequence[str]) -> list[str]:
    """For each group, the texts of its rows in one, in their order."""
    ordered = picked(texts, np.argsort(group, kind="stable"))
    ends = np.cumsum(np.bincount(group, minlength=group_count)).tolist()
    return ["".join(ordered[start:end]) for start, end in pairwise([0, *ends])]


def write_files(folder: Path, names: Sequence[str], texts: Iterable[str]) -> None:
    """Creates the folder and its files, in UTF-8. Names may have folders in them."""
    for subfolder in {"", *(name.rpartition("/")[0] for name in names)}:
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    prefix = os.path.join(folder, "")
    for name, text in zip(names, texts, strict=True):
        data = text.encode()
        with open(prefix + name, "xb", buffering=0) as file:
            while data:  # An unbuffered write may take only a part.
                data = data[file.write(data) :]
