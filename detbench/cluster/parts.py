"""One side's parts, and the loose columns in which rows travel."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, SupportsInt

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.hooks.registry import Registry
from detbench.hooks.source import Source, needs_copy
from detbench.schema.catalogs import Classes, Images, Key, plain_keys
from detbench.schema.dataset import Dataset, RowColumn
from detbench.schema.origin import Origin
from detbench.schema.places import Places
from detbench.schema.shapes import Shapes

RowColumns = dict[str, Any]
"""Those of `Dataset.columns()`, and `row`: each row's number in its side."""
Columns = dict[str, NDArray[Any]]
"""What workers hold. Dask can weigh a dict of arrays, and so knows when to move it to disk."""


@dataclass(frozen=True, eq=False)
class Parts:
    origin: Origin
    readers: Sequence[Callable[[], Dataset]]

    @classmethod
    def of(cls, origin: Origin, registry: Registry) -> "Parts":
        entry = registry.formats.get(origin.format)
        if entry.item.parts is None:
            able = ", ".join(other.item.name for other in registry.formats if other.item.parts)
            cause = f"the format {entry.item.name} cannot be read in parts, which a cluster needs."
            remedy = f"Use `detbench convert` to make it {able}, or leave `cluster` out."
            raise InputError(cause, code="not-on-cluster", place=origin, remedy=remedy, setting="cluster")
        if needs_copy(origin):
            remedy = "Save it as a plain file, or leave `cluster` out."
            cause = "workers cannot read a pipe or a .gz file."
            raise InputError(cause, code="not-on-cluster", place=origin, remedy=remedy, setting="cluster")
        source = Source(replace(origin, path=origin.path and origin.path.absolute()))  # Workers start elsewhere.
        with entry.attribute_errors(f"reading {origin}"):
            readers = list(entry.item.parts(source, origin.format_options))
        origin = replace(origin, split=source.split, splits=source.splits, files_read=frozenset(source.files_read))
        return cls(origin, readers)

    def read(self, part: int) -> Dataset:
        dataset = replace(self.readers[part](), origin=self.origin)
        dataset.validate()
        return dataset


@dataclass(frozen=True, eq=False)
class ReadPart:
    """A part that a worker holds, so that it need not be read again."""

    dataset: Dataset
    first_place: str

    def __sizeof__(self) -> int:
        """By this Dask knows when to move it to disk."""
        return sum(array.nbytes for array in flattened(self.dataset.columns()).values())


@dataclass(frozen=True, eq=False)
class Whole:
    """The parts as one dataset, whose rows, images and classes are each numbered throughout."""

    parts: Parts
    first_row: Ints  # (parts + 1,)
    image_position: Mapping[Key, int]
    class_position: Mapping[Key, int]

    def rows(self, part: int, kept: ReadPart | None) -> RowColumns:
        dataset = self.parts.read(part) if kept is None else kept.dataset
        image = _positions(dataset.images, self.image_position)
        label = _positions(dataset.classes, self.class_position)
        row = np.arange(self.first_row[part], self.first_row[part + 1])
        if len(dataset) != len(row) or (image < 0).any() or (label < 0).any():
            remedy = "Run again once it is written."
            raise InputError("changed while it was being read.", code="bad-file", place=dataset.origin, remedy=remedy)
        return dataset.columns() | {"row": row, "image": image[dataset.image], "label": label[dataset.label]}

    def place(self, row: int) -> str:
        part = int(np.searchsorted(self.first_row, row, side="right")) - 1
        return self.parts.read(part).place(row - int(self.first_row[part]))

    def filled(self, catalogs: Dataset, pieces: Iterable[Columns]) -> Dataset:
        """Puts `flattened` rows into a dataset that has none. That decides which columns are kept, and their units."""
        templates = catalogs.columns() | {"row": catalogs.image}
        restored = [{name: _restored(name, empty, piece) for name, empty in templates.items()} for piece in pieces]
        columns = stacked(restored or [templates])
        row = columns.pop("row")
        return catalogs.with_columns(columns, RowPlaces((), row, row, whole=self))


def _positions(catalog: Images | Classes, position_of: Mapping[Key, int]) -> Ints:
    keys = catalog.keys if catalog.ids is None else plain_keys(catalog.ids)
    return np.array([position_of.get(key, -1) for key in keys], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class RowPlaces(Places):
    """Rows carry only their number in the whole. For a message, the part is read again."""

    whole: Whole | None = None

    def describe(self, row: SupportsInt) -> str:
        assert self.whole is not None
        return self.whole.place(int(self.number[int(row)]))


def flattened(columns: RowColumns) -> Columns:
    """With the arrays of each column of shapes in its place, named as in `boxes/values`."""
    arrays: Columns = {}
    for name, column in columns.items():
        if isinstance(column, Shapes):
            arrays |= {f"{name}/{key}": array for key, array in column.arrays().items()}
        else:
            arrays[name] = column
    return arrays


def _restored(name: str, template: RowColumn, arrays: Columns) -> RowColumn:
    if isinstance(template, Shapes):
        return template.with_arrays({key: arrays[f"{name}/{key}"] for key in template.arrays()})
    return arrays[name]


def taken(columns: RowColumns, rows: Ints) -> RowColumns:
    return {name: column.take(rows) for name, column in columns.items()}


def stacked(pieces: Sequence[RowColumns]) -> RowColumns:
    """One after the other, with the columns that all of them have."""
    first, *others = pieces
    if not others:
        return first
    columns: RowColumns = {}
    for name, column in first.items():
        if all(name in piece for piece in others):
            rest = [piece[name] for piece in others]
            columns[name] = column.concat(rest) if isinstance(column, Shapes) else np.concatenate([column, *rest])
    return columns
