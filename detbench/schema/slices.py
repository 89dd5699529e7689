"""The config's `slices`, as the user states them."""

from collections.abc import Mapping
from itertools import pairwise
from math import isnan
from typing import NamedTuple

from detbench.base.errors import InputError
from detbench.base.options import parse_value
from detbench.base.wording import quoted

MOST_SLICES = 1000  # of one attribute
OBJECT_ID = "id"
"""The attribute that holds an annotation's id."""
BUILT_IN_ATTRIBUTES = ("folder", "split", "area", "difficult")


class Slicing(NamedTuple):
    """One slice for each value of an attribute or, with `bins`, for each range between two of those edges."""

    attribute: str
    bins: tuple[float, ...] = ()


def parse_slices(given: object) -> tuple[Slicing, ...]:
    entries = given if isinstance(given, list | tuple) else [] if given is None else [given]
    slicings = []
    for entry in entries:
        if isinstance(entry, Mapping):
            slicings += [Slicing(str(attribute), _edges(attribute, bins)) for attribute, bins in entry.items()]
        elif isinstance(entry, str):
            slicings.append(Slicing(entry))
        else:
            remedy = "Write each as an attribute's name, or as `name: [0, 10, 20]` for bins."
            raise InputError(f"one entry is {quoted(entry)}.", place="slices", remedy=remedy, setting="slices")
    return tuple(dict.fromkeys(slicings))


def _edges(attribute: object, bins: object) -> tuple[float, ...]:
    key = f"slices.{attribute}"
    edges: tuple[float, ...] = parse_value(() if bins is None else bins, tuple[float, ...], key)
    if len(edges) > MOST_SLICES or any(map(isnan, edges)) or any(low >= high for low, high in pairwise(edges)):
        cause = f"expected up to {MOST_SLICES:,} rising numbers, the edges of the bins, got {quoted(bins)}."
        raise InputError(cause, place=key, setting=key)
    return edges
