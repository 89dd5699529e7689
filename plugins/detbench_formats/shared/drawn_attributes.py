"""The attributes of drawn shapes, among which are scores and flags."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Flags, Floats
from detbench.plugin import InputError, Places, Source
from detbench_formats.decoders.spellings import meaning_of
from detbench_formats.shared.values import attribute_scores, parse_flags

MOST_ATTRIBUTES = 500  # Each takes a column.


def attribute_fields(attributes: Mapping[str, Mapping[int, object]], places: Places, source: Source) -> dict[str, Any]:
    """A dataset's `score`, `crowd`, `difficult` and `extras`, from each attribute's values by row."""
    if len(attributes) > MOST_ATTRIBUTES:
        raise InputError(f"has over {MOST_ATTRIBUTES} kinds of attribute.", place=source.path, remedy="Remove some.")
    extras = {name: np.full(len(places.file), "", object) for name in attributes}
    for name, values in attributes.items():
        extras[name][np.fromiter(values, np.int64)] = np.fromiter(values.values(), object)
    return {
        "score": _take_scores(extras, places, source),
        "crowd": _take_flags(extras, "crowd", places),
        "difficult": _take_flags(extras, "difficult", places),
        "extras": extras,
    }


def _take_scores(attributes: dict[str, NDArray[Any]], places: Places, source: Source) -> Floats | None:
    """Each label may spell the attribute in its own way. Where a shape has several, `score` itself comes first."""
    names = sorted((name for name in attributes if meaning_of(name) == "score"), key=lambda name: name != "score")
    if not names:
        return None
    rows = zip(*(attributes[name] for name in names), strict=True)
    values = [next((value for value in row if value not in (None, "")), "") for row in rows]
    if (score := attribute_scores(values, places, source)) is not None:
        for name in names:
            del attributes[name]
    return score


def _take_flags(attributes: dict[str, NDArray[Any]], meaning: str, places: Places) -> Flags | None:
    """Set where any of its spellings is."""
    names = [name for name in attributes if meaning_of(name) == meaning]
    columns = [parse_flags(attributes.pop(name), f"`{name}`", places.describe) for name in names]
    return np.logical_or.reduce(columns) if columns else None
