"""One side's parts, and the loose columns in which rows travel."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, SupportsInt

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Ints
from detbench.base.errors import InputError
from detbench.hooks.registry import Registry
from detbench.hooks.source import Source
from detbench.schema.catalogs import Classes, Images, Key, plain_keys
from detbench.schema.dataset import OPTIONAL_COLUMNS, Dataset
from detbench.schema.origin import Origin, Places

Columns = dict[str, NDArray[Any]]
"""Dask can weigh a dict of arrays, and so knows when to move it to disk. The first axis is the rows."""
EXTRA = "extras."
NO_ROWS = np.empty(0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Parts:
    origin: Origin
    readers: Sequence[Callable[[], Dataset]]

    @classmethod
    def of(cls, origin: Origin, registry: Registry) -> "Parts":
        entry = registry.formats.get(origin.format)
        if entry.item.parts is None:
            able = ", ".join(own.item.name for own in registry.formats if own.item.parts)
            raise InputError(
                f"{origin}: the format {entry.item.name} cannot be read in parts, which a cluster needs. "
                f"Use `detbench convert` to make it {able}, or leave `cluster` out.",
                code="not-on-cluster",
            )
        source = Source(replace(origin, path=origin.path and origin.path.absolute()))  # Workers start elsewhere.
        with entry.attribute_errors(f"reading {origin}"):
            readers = list(entry.item.parts(source, origin.format_options))
        return cls(replace(origin, files_read=frozenset(source.files_read)), readers)

    def read(self, part: int) -> Dataset:
        dataset = replace(self.readers[part](), origin=self.origin)
        dataset.validate()
        return dataset


def identities(catalog: Images | Classes) -> Sequence[Key]:
    """What makes an image or a class of one part the same as that of another."""
    return catalog.keys if catalog.ids is None else plain_keys(catalog.ids)


@dataclass(frozen=True, eq=False)
class Whole:
    """The parts as one dataset, whose rows, images and classes are each numbered throughout."""

    parts: Parts
    first_row: Ints  # (parts + 1,)
    image_position: Mapping[Key, int]
    class_position: Mapping[Key, int]

    def read(self, batch: Iterable[int]) -> Columns:
        return stacked([self._read(part) for part in batch])

    def _read(self, part: int) -> Columns:
        dataset = self.parts.read(part)
        image = list(map(self.image_position.get, identities(dataset.images)))
        label = list(map(self.class_position.get, identities(dataset.classes)))
        if len(dataset) != self.first_row[part + 1] - self.first_row[part] or None in image or None in label:
            message = f"{self.parts.origin}: changed while it was being read. Run again once it is written."
            raise InputError(message, code="bad-file")
        return columns_of(dataset) | {
            "row": self.first_row[part] + np.arange(len(dataset)),
            "image": np.array(image, dtype=np.int64)[dataset.image],
            "label": np.array(label, dtype=np.int64)[dataset.label],
        }

    def place(self, row: int) -> str:
        part = int(np.searchsorted(self.first_row, row, side="right")) - 1
        return self.parts.read(part).place(row - int(self.first_row[part]))


@dataclass(frozen=True, eq=False)
class RowPlaces(Places):
    """Rows carry only their number in the whole. For a message, the part is read again."""

    whole: Whole | None = None

    def describe(self, row: SupportsInt) -> str:
        assert self.whole is not None
        return self.whole.place(int(self.number[int(row)]))


def columns_of(dataset: Dataset) -> Columns:
    optional = {name: column for name in OPTIONAL_COLUMNS if (column := getattr(dataset, name)) is not None}
    extras = {EXTRA + name: column for name, column in dataset.extras.items()}
    own = {"row": np.arange(len(dataset)), "image": dataset.image, "label": dataset.label}
    return {**own, "boxes": dataset.boxes.values, **optional, **extras}


def filled(frame: Dataset, columns: Columns, whole: Whole) -> Dataset:
    """Puts rows into a dataset that has none. It decides which optional columns are kept."""
    optional: dict[str, Any] = {name: columns[name] for name in OPTIONAL_COLUMNS if getattr(frame, name) is not None}
    return replace(
        frame,
        image=columns["image"].astype(np.int64, copy=False),
        label=columns["label"].astype(np.int64, copy=False),
        boxes=replace(frame.boxes, values=columns["boxes"]),
        extras={name: columns[EXTRA + name] for name in frame.extras},
        places=RowPlaces((), columns["row"], columns["row"], whole=whole),
        **optional,
    )


def emptied(dataset: Dataset) -> Dataset:
    return replace(dataset.take(NO_ROWS), places=None)


def taken(columns: Columns, rows: Ints | Flags) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def stacked(pieces: Sequence[Columns]) -> Columns:
    """One after the other, with the columns that all of them have."""
    if len(pieces) == 1:
        return pieces[0]
    names = [name for name in pieces[0] if all(name in piece for piece in pieces)]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in names}
