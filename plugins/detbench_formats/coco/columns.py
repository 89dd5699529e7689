"""Gathers batches of COCO records into whole columns."""

from collections import defaultdict
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from detbench.hooks.helpers import Floats, Ints, Key, KeyIndex, factorize, plain_key
from detbench_formats.decoders.coco_records import FLOAT_COLUMNS, RARE_COLUMNS, Batch, Column, Id, Wanted
from detbench_formats.shared.values import parse_each, parse_number

SHORTEST_RECORD = len('{"image_id":0,"category_id":0,"bbox":[0,0,0,0]}')
LONGEST_EMPTY_SHAPE = len("[[], ]")
POINTERS = ("image_id", "category_id")


def as_key(value: Id) -> Key:
    if isinstance(value, float):
        return int(value) if value.is_integer() else str(value)
    return value


class ShapesNeededError(Exception):
    """Some records state no upright box, and so shapes are needed that are being skipped."""


class Columns:
    """Numbers go straight to their final place, so that a large file's are never held twice."""

    def __init__(self, place: str, file_size: int, wanted: Wanted) -> None:
        self.place = place
        self.wanted = wanted
        self.rows = 0
        self._room = file_size // SHORTEST_RECORD + 1  # Memory that is never written to costs nothing.
        self._filled: dict[str, NDArray[Any]] = {}
        self._parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._ids = {name: KeyIndex() for name in POINTERS}
        self._rare: dict[str, KeyIndex] = {}
        self.further: list[tuple[int, dict[str, list[Any]]]] = []  # Each batch's rows, and its further keys.
        self._flat: dict[str, bytearray] = defaultdict(bytearray)

    def add(self, batch: Batch) -> None:
        count = len(_as_array(batch["image_id"]))
        if "bbox.length" in batch and self._skips_needed_shapes(batch):
            raise ShapesNeededError
        if self.rows + count > self._room:  # Records without a box can be shorter still.
            self._room = 2 * (self.rows + count)
            for name, filled in self._filled.items():
                self._filled[name] = np.pad(filled, ((0, self._room - len(filled)), (0, 0)))
        for name, column in batch.items():
            if "." in name:
                self._flat[name].extend(column)
            elif name == "further":
                self.further += cast(list[Any], column)
            elif name in FLOAT_COLUMNS:
                numbers = np.frombuffer(column) if isinstance(column, bytes) else self._numbers(column, name)
                self._fill(name, numbers.reshape(count, FLOAT_COLUMNS[name]))
            elif name in POINTERS:
                ids, position = factorize(_as_array(column))
                # 1, 1.0 and "1" are one id.
                keys = ids if isinstance(column, bytes) else [plain_key(as_key(key)) for key in ids]
                self._fill(name, self._ids[name].positions(keys)[position, None])
            elif name in RARE_COLUMNS:
                self._add_rare(name, list(column))
            else:
                self._parts[name].append(_as_array(column))
        self.rows += count

    def _skips_needed_shapes(self, batch: Batch) -> bool:
        if not self.wanted.shapes:
            return True
        has_no_box = (_as_array(batch["bbox.length"]) == 0).any()
        skipped = (_as_array(column) for name, column in batch.items() if name.endswith(".bytes"))
        return bool(has_no_box) and any((size > LONGEST_EMPTY_SHAPE).any() for size in skipped)

    def skipped(self, key: str) -> int:
        """How many records have a shape under this key that was not decoded."""
        return int((self.flat(f"{key}.bytes") > LONGEST_EMPTY_SHAPE).sum())

    def has_flat(self, name: str) -> bool:
        return name in self._flat

    def flat(self, name: str, dtype: DTypeLike = np.int64) -> NDArray[Any]:
        return np.frombuffer(self._flat.get(name, b""), dtype)

    def has_numbers(self, name: str) -> bool:
        return name in self._filled

    def _add_rare(self, name: str, values: list[Any]) -> None:
        if name not in self._rare:
            self._rare[name] = KeyIndex({None: 0})
            self._filled[name] = np.zeros((self._room, 1), np.int64)  # Other batches may lack the column.
        self._fill(name, self._rare[name].positions(values)[:, None])

    def has(self, name: str) -> bool:
        return name in self._rare

    def rare(self, name: str) -> tuple[list[Any], Ints]:
        """The distinct values of a column that few files have, None first, and each row's position among them."""
        return list(self._rare[name]), self._filled[name][: self.rows].ravel()

    def _fill(self, name: str, values: NDArray[Any]) -> None:
        if name not in self._filled:
            self._filled[name] = np.empty((self._room, values.shape[1]), values.dtype)
        self._filled[name][self.rows : self.rows + len(values)] = values

    def numbers(self, name: str) -> Floats:
        return self._filled[name][: self.rows].ravel()

    def pointers(self, name: str) -> tuple[list[Key], Ints]:
        """The distinct ids, and each row's position among them."""
        return list(self._ids[name]), self._filled[name][: self.rows].ravel()

    def values(self, name: str) -> NDArray[Any]:
        """Whole numbers, or objects if any value is not one."""
        return np.concatenate(self._parts[name])

    def _numbers(self, values: list[Any], name: str) -> Floats:
        """None becomes NaN."""
        try:
            return np.fromiter(values, np.float64, len(values))
        except ValueError:
            return parse_each(
                values,
                lambda value: parse_number("nan" if value is None else str(value), name),
                np.float64,
                lambda index: f"{self.place} {self.rows + index // FLOAT_COLUMNS[name] + 1}",
            )


def _as_array(column: Column) -> NDArray[Any]:
    return np.frombuffer(column, np.int64) if isinstance(column, bytes) else np.array(column, dtype=object)
