"""Works out which images or objects each slice holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Ints
from detbench.base.errors import InputError
from detbench.base.image_names import path_key
from detbench.base.wording import quoted, unknown
from detbench.schema.columns import as_written
from detbench.schema.dataset import Dataset
from detbench.schema.pair import Pair
from detbench.schema.slices import MOST_SLICES, Slicing

MISSING = "(missing)"
Kind = Literal["images", "objects"]


class Selection(NamedTuple):
    """What one slice holds. The slices of an attribute share `value`, so that a thousand cost no more memory."""

    name: str
    kind: Kind
    value: Ints  # (images,) or (objects,): the number of each one's slice
    number: int

    @property
    def flags(self) -> Flags:
        return np.equal(self.value, self.number)


def selections(pair: Pair, slicings: Sequence[Slicing]) -> list[Selection]:
    return list({selection.name: selection for slicing in slicings for selection in _of(pair, slicing)}.values())


def _of(pair: Pair, slicing: Slicing) -> Iterator[Selection]:
    attribute = slicing.attribute
    attributes = _attributes(pair.truth, attribute)
    if attribute not in attributes:
        remedy = f"To add some, set {pair.truth.origin.setting('image_attributes')}."
        cause = unknown("attribute", attribute, attributes)
        raise InputError(cause, "bad-setting", place="slices", remedy=remedy, setting="slices")
    kind, column = attributes[attribute]
    column = as_written(column)
    labels, value = _binned(column, slicing) if slicing.bins else _by_value(column)
    if len(labels) > MOST_SLICES:
        cause = f"{quoted(attribute)} has {len(labels):,} values, and at most {MOST_SLICES:,} can be slices."
        remedy = f"Give it bins, as in `slices: [{{{attribute}: [0, 10, 100]}}]`."
        raise InputError(cause, "bad-setting", place="slices", remedy=remedy, setting="slices")
    for number, label in labels.items():
        yield Selection(f"{attribute}:{label}", kind, value, number)


def _attributes(truth: Dataset, wanted: str) -> dict[str, tuple[Kind, NDArray[Any]]]:
    """Where an image and an object attribute share a name, the image's holds. Only a `wanted` folder is worked out."""
    images = truth.images
    folders = [path_key(str(key)).rpartition("/")[0] for key in images.keys] if wanted == "folder" else []
    of_images = {"folder": np.array(folders, dtype=object), "split": np.full(len(images), truth.origin.split)}
    of_objects = {"area": truth.areas(), "difficult": truth.flags("difficult")}
    attributes: dict[str, tuple[Kind, NDArray[Any]]] = {}
    attributes |= {name: ("images", column) for name, column in of_images.items()}
    attributes |= {name: ("objects", column) for name, column in {**of_objects, **truth.extras}.items()}
    attributes |= {name: ("images", column) for name, column in images.attributes.items()}
    return attributes


def _by_value(column: NDArray[Any]) -> tuple[dict[int, str], Ints]:
    """Each slice's label by its number, in the order to show them, and each row's number."""
    if column.dtype.kind in "biuf":  # Each value is then named only once.
        distinct, position = np.unique(column, return_inverse=True)
    else:
        distinct, position = column, np.arange(len(column))
    numbers: dict[str, int] = {}
    of_distinct = [numbers.setdefault(_label(item), len(numbers)) for item in distinct.tolist()]
    value = np.array(of_distinct, dtype=np.int64)[position]
    return {numbers[label]: label for label in sorted(numbers, key=_order)}, value


def _label(value: object) -> str:
    if value is None or str(value) == "" or (isinstance(value, float) and isnan(value)):
        return MISSING
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if str(value) in ("True", "False", "TRUE", "FALSE") else normalize("NFC", str(value))


def _order(label: str) -> tuple[bool, float, str]:
    """Numbers by size, then words, then the missing."""
    number = _number(label)
    return label == MISSING, np.inf if number is None or isnan(number) else number, label


def _number(label: str) -> float | None:
    try:
        return np.nan if label == MISSING else float(label)
    except ValueError:
        return None


def _binned(column: NDArray[Any], slicing: Slicing) -> tuple[dict[int, str], Ints]:
    """Bins are closed below. Values beyond the edges, and missing ones, get a slice only if there are any."""
    if column.dtype.kind not in "iuf":
        labels = list(map(_label, column.tolist()))
        if word := next((label for label in labels if _number(label) is None), None):
            key = f"slices.{slicing.attribute}"
            cause = f"bins need numbers, but one value is {quoted(word)}."
            remedy = "Write numbers as in 1500.5, and leave missing ones empty. Or leave the bins out."
            raise InputError(cause, "bad-setting", place=key, remedy=remedy, setting=key)
        column = np.array(list(map(_number, labels)), dtype=np.float64)
    edges = ["", *map(_label, slicing.bins), ""]
    names = [*(f"{edges[number]}..{edges[number + 1]}" for number in range(len(edges) - 1)), MISSING]
    value = np.where(np.isnan(column), len(names) - 1, np.searchsorted(slicing.bins, column, side="right"))
    is_used = np.bincount(value, minlength=len(names)) > 0
    is_used[1 : len(slicing.bins)] = True
    return {number: names[number] for number in np.flatnonzero(is_used).tolist()}, value


def in_selection(pair: Pair, selection: Selection) -> Pair:
    """On those images alone, or with the other objects ignored."""
    flags = selection.flags
    if selection.kind == "objects":
        return replace(pair, ignored=pair.ignored_objects() | ~flags, outside_slice=~flags)
    images = pair.truth.images.take(np.flatnonzero(flags).tolist())
    new_position = np.where(flags, np.cumsum(flags) - 1, -1)
    pair = pair.take(np.flatnonzero(flags[pair.truth.image]), np.flatnonzero(flags[pair.detections.image]))
    return replace(
        pair,
        truth=pair.truth.reindexed("image", new_position, images=images),
        detections=pair.detections.reindexed("image", new_position, images=images),
    )


def sizes_of(pair: Pair, selection: Selection) -> tuple[int, int]:
    """The numbers of images and of objects, less crowds. An object slice's images are those with such an object."""
    flags = selection.flags
    is_single = ~pair.truth.flags("crowd")
    if selection.kind == "images":
        return int(flags.sum()), int((flags[pair.truth.image] & is_single).sum())
    return len(np.unique(pair.truth.image[flags & is_single])), int((flags & is_single).sum())
