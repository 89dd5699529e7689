"""Builds one catalog of images or classes from those of several parts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Floats, Ints
from detbench.base.errors import InputError
from detbench.base.wording import quoted
from detbench.schema.catalogs import Key, plain_keys, valid_sizes
from detbench.schema.columns import KeyIndex


class CatalogBuilder:
    """Images or classes in the order first seen. Each is identified by its id or, without ids, by its name.

    `kind` is "image" or "class", for messages. The result is in `ids`, `names`, `sizes()` and `attributes()`.
    """

    def __init__(self, kind: str, *, has_ids: bool, has_names: bool) -> None:
        self.kind = kind
        self.ids: list[Key] | None = [] if has_ids else None
        self.names: list[str] | None = [] if has_names else None
        self.position_of = KeyIndex()
        self._sizes: Floats | None = None
        self._attributes: dict[str, dict[int, object]] = {}

    def __len__(self) -> int:
        return len(self.position_of)

    def add(self, ids: Sequence[Key] | None, names: Sequence[str] | None, place: object) -> Ints:
        """Returns the position of each entry. Entries may repeat; ids and names, if both are kept, are equally many."""
        ids = ids or ()
        names = names or ()
        keys = names if self.ids is None else plain_keys(ids)
        known_count = len(self)
        positions = self.position_of.positions(keys)
        distinct, first_entries = np.unique(positions, return_index=True)
        new_entries = first_entries[distinct >= known_count].tolist()
        if self.ids is not None:
            self.ids += map(ids.__getitem__, new_entries)
        if self.names is not None:
            self.names += map(names.__getitem__, new_entries)
            known_names = list(map(self.names.__getitem__, positions.tolist()))
            if known_names != list(names):
                entry = next(entry for entry, name in enumerate(names) if name != known_names[entry])
                raise self.name_clash(place, self.kind, keys[entry], known_names[entry], names[entry])
        return positions

    def add_sizes(self, positions: Ints, sizes: Floats) -> None:
        """`sizes` is (len(positions), 2). The first valid size of each image is kept."""
        if self._sizes is None or len(self._sizes) < len(self):
            self._sizes = self._padded_sizes(2 * len(self))  # With room to spare, so that few parts cause a copy.
        usable = np.flatnonzero(~np.isnan(valid_sizes(sizes)[:, 0]) & np.isnan(self._sizes[positions, 0]))
        images, first_usable = np.unique(positions[usable], return_index=True)
        self._sizes[images] = sizes[usable[first_usable]]

    def sizes(self) -> Floats | None:
        """(images, 2), with NaN where unknown. None if no part had sizes."""
        return None if self._sizes is None else self._padded_sizes(len(self))

    def add_attributes(self, positions: Ints, attributes: Mapping[str, NDArray[Any]]) -> None:
        """The first value that is not None is kept."""
        for name, column in attributes.items():
            value_of = self._attributes.setdefault(name, {})
            for position, value in zip(positions.tolist(), column.tolist(), strict=True):
                if value is not None:
                    value_of.setdefault(position, value)

    def attributes(self) -> dict[str, NDArray[Any]]:
        return {
            name: np.fromiter(map(value_of.get, range(len(self))), dtype=object)
            for name, value_of in self._attributes.items()
        }

    def _padded_sizes(self, length: int) -> Floats:
        sizes = np.full((length, 2), np.nan)
        if self._sizes is not None:
            sizes[: len(self._sizes)] = self._sizes[:length]
        return sizes

    @staticmethod
    def name_clash(place: object, kind: str, key: Key, first_name: str, second_name: str) -> InputError:
        return InputError(
            f"the {kind} id {quoted(key)} stands for both {quoted(first_name)} and {quoted(second_name)}.",
            code="name-clash",
            place=place,
            remedy="Give each its own id, or leave the ids out.",
        )
