"""The attributes of drawn shapes, among which are scores and flags."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Flags, Floats
from detbench.plugin import InputError, Places, Source
from detbench_formats.decoders.spellings import meaning_of
from detbench_formats.shared.values import attribute_scores, distinct, parse_flags

MOST_ATTRIBUTES = 500  # Each takes a column.
Columns = dict[str, NDArray[Any]]


class Attributes:
    """Gathers values, each with its row and its attribute's name."""

    def __init__(self) -> None:
        self._rows: list[int] = []
        self._names: list[str] = []
        self._values: list[object] = []

    def add(self, rows: Iterable[int], names: Iterable[str], values: Iterable[object]) -> None:
        self._rows += rows
        self._names += names
        self._values += values

    def add_row(self, row: int, values: Mapping[str, object]) -> None:
        self.add([row] * len(values), values, values.values())

    def columns(self, row_count: int, source: Source) -> Columns:
        """With empty text where a row lacks the attribute."""
        names, position = distinct(self._names)
        _require_few(names, source)
        table = np.full((len(names), row_count), "", object)
        table[position, np.array(self._rows, np.int64)] = np.fromiter(self._values, object, len(position))
        return dict(zip(names, table, strict=True))


def attribute_columns(records: Sequence[Mapping[str, object]], source: Source) -> Columns:
    """With None where a record lacks the attribute."""
    names = list(dict.fromkeys(chain.from_iterable(records)))
    _require_few(names, source)
    return {name: np.fromiter((record.get(name) for record in records), object, len(records)) for name in names}


def _require_few(names: Sequence[str], source: Source) -> None:
    if len(names) > MOST_ATTRIBUTES:
        raise InputError(f"has over {MOST_ATTRIBUTES} kinds of attribute.", place=source.path, remedy="Remove some.")


def attribute_fields(columns: Columns, places: Places, source: Source) -> dict[str, Any]:
    """A dataset's `score`, `crowd`, `difficult` and `extras`. A missing value is empty text."""
    extras = dict(columns)
    return {
        "score": _take_scores(extras, places, source),
        "crowd": _take_flags(extras, "crowd", places),
        "difficult": _take_flags(extras, "difficult", places),
        "extras": extras,
    }


def _take_scores(attributes: Columns, places: Places, source: Source) -> Floats | None:
    """Each label may spell the attribute in its own way. Where a shape has several, `score` itself comes first."""
    names = sorted((name for name in attributes if meaning_of(name) == "score"), key=lambda name: name != "score")
    if not names:
        return None
    values = attributes[names[0]]
    for name in names[1:]:
        values = np.where(np.isin(values, np.array([None, ""])), attributes[name], values)
    if (score := attribute_scores(values, places, source)) is not None:
        for name in names:
            del attributes[name]
    return score


def _take_flags(attributes: Columns, meaning: str, places: Places) -> Flags | None:
    """Set where any of its spellings is."""
    names = [name for name in attributes if meaning_of(name) == meaning]
    columns = [parse_flags(attributes.pop(name), f"`{name}`", places.describe) for name in names]
    return np.logical_or.reduce(columns) if columns else None
