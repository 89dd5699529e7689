"""The names that records carry themselves: `file_name` (Ultralytics) and `category_name` (SAHI)."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from detbench.hooks.helpers import Ints, Key, quoted
from detbench.plugin import InputError, Places
from detbench_formats.coco.columns import Columns, as_key
from detbench_formats.decoders.coco_records import NAME_COLUMNS
from detbench_formats.shared.values import distinct


class Pointers(NamedTuple):
    """The images or classes that the records point to."""

    ids: list[Key] | None
    names: list[str] | None
    position: Ints  # (rows,)


def id_name_pairs(columns: Columns, id_key: str) -> tuple[list[tuple[Key | None, str | None]], Ints]:
    """Each distinct id and name, and each row's position among them."""
    ids, id_position = columns.pointers(id_key)
    spellings, name_position = columns.rare(NAME_COLUMNS[id_key])
    names = [None if name in (None, "") else str(as_key(name)) for name in spellings]
    codes, position = np.unique(id_position * len(names) + name_position, return_inverse=True)
    return [(ids[code // len(names)], names[code % len(names)]) for code in codes.tolist()], position


def named_pointers(columns: Columns, id_key: str, places: Places) -> Pointers:
    """Names tell images apart where ids do not: Ultralytics gives 01.jpg and 1.jpg the id 1."""
    name_key = NAME_COLUMNS[id_key]
    pairs, position = id_name_pairs(columns, id_key)
    names_of: dict[Key | None, set[str]] = defaultdict(set)
    for key, name in pairs:
        if name is not None:
            names_of[key].add(name)
    if not names_of:
        return id_pointers(columns, id_key, places)

    completed = []
    for number, (key, name) in enumerate(pairs):
        if name is None and (key is None or len(names_of[key]) != 1):
            cause = f"has no `{name_key}`, and no other record tells what its `{id_key}` ({quoted(key)}) stands for."
            place = places.describe(np.argmax(position == number))
            raise InputError(cause, place=place, remedy="Add it to every record.")
        completed.append((key, name or next(iter(names_of[key]))))
    ids: list[Any] = [key for key, _ in dict.fromkeys(completed)]
    names = [name for _, name in dict.fromkeys(completed)]
    if None in ids or len(set(ids)) < len(ids):
        names, position_of_pair = distinct([name for _, name in completed])
        return Pointers(None, names, position_of_pair[position])
    position = distinct(completed)[1][position]
    # Frames of several videos share a base name, and a model without class names repeats its numbers.
    says_less = len(set(names)) < len(names) if id_key == "image_id" else names == list(map(str, ids))
    return Pointers(ids, None if says_less else names, position)


def id_pointers(columns: Columns, id_key: str, places: Places) -> Pointers:
    ids, position = columns.pointers(id_key)
    if columns.has(NAME_COLUMNS[id_key]) and None in ids:
        row = np.argmax(position == ids.index(None))  # type: ignore[arg-type]
        cause = f"has neither `{id_key}` nor `{NAME_COLUMNS[id_key]}`."
        raise InputError(cause, place=places.describe(row), remedy="Add one.")
    return Pointers(ids, None, position)


def listed_pointers(columns: Columns, id_key: str, listed: dict[Key, str], places: Places) -> Pointers:
    """For a file that lists its images or categories by name. A record's own name must not be another entry's."""
    name_key = NAME_COLUMNS[id_key]
    pairs, position = id_name_pairs(columns, id_key)
    id_of = {name: key for key, name in listed.items()}
    ids: list[Key] = []
    for number, (key, name) in enumerate(pairs):
        meant = id_of.get(name or "") if key is None else key
        if meant is None or (name in id_of and listed.get(meant, name) != name):
            cause = (
                f"by the file's list, its `{id_key}` ({quoted(key)}) is not that of its `{name_key}` ({quoted(name)})."
            )
            place = places.describe(np.argmax(position == number))
            raise InputError(cause, place=place, remedy="Correct the wrong one.")
        ids.append(meant)
    ids, position_of_pair = distinct(ids)
    return Pointers(ids, None, position_of_pair[position])
