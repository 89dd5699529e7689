"""The images and classes that a dataset's rows point into."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Floats, Ints

LARGEST_NUMBER = 1e100  # Beyond any real coordinate, and small enough that areas cannot overflow.
Key = int | str
T = TypeVar("T")


def plain_key(key: Key) -> Key:
    """Makes "1" and 1 one key. "001" stays text: it is a name, and may not be the id 1."""
    if isinstance(key, str) and len(key) < 20 and key.removeprefix("-").isdecimal() and str(int(key)) == key:
        return int(key)
    return key


def composed(name: str) -> str:
    """Makes the two spellings of é one name: a single character, or e and an accent as macOS writes it."""
    return unicodedata.normalize("NFC", name)


def plain_keys(keys: Sequence[Key]) -> Sequence[Key]:
    return list(map(plain_key, keys)) if str in set(map(type, keys)) else keys


def look_up(listed: Sequence[Key], keys: Sequence[Key]) -> Ints:
    """The position of each key among those listed, or -1."""
    if len(keys) > 100 and listed == keys and len(set(keys)) == len(keys):
        return np.arange(len(keys))
    position_of = dict(zip(listed, range(len(listed)), strict=True))
    return np.fromiter(map(position_of.get, keys, repeat(-1)), np.int64, len(keys))


def id_order(ids: Sequence[Key]) -> list[int]:
    """Positions by rising id: as numbers, or as text if any id is text. pycocotools orders them so."""
    keys: Sequence[Key] = ids if set(map(type, ids)) <= {int} else list(map(str, ids))
    return sorted(range(len(ids)), key=keys.__getitem__)


def valid_sizes(sizes: Floats) -> Floats:
    """(images, 2), with NaN for each image whose width or height is missing, zero or absurd."""
    return np.where(((sizes > 0) & (sizes < LARGEST_NUMBER)).all(axis=1, keepdims=True), sizes, np.nan)


def _pick(column: Sequence[T] | None, positions: Sequence[int]) -> list[T] | None:
    return None if column is None else [column[position] for position in positions]


@dataclass(frozen=True, eq=False)
class Images:
    """A dataset's images. They have ids, names or both."""

    ids: Sequence[Key] | None = None
    names: Sequence[str] | None = None
    sizes: Floats | None = None
    """(images, 2): width and height in pixels, NaN where unknown."""
    files: Sequence[Path | None] | None = None
    """Image files, whose headers are read if a size is needed."""
    complete: bool = False
    """Whether the format lists every image, those without boxes too."""
    left_out_ids: frozenset[Key] = frozenset()
    """Those of images outside the `image_set`."""
    rejected: frozenset[Key] = frozenset()
    """The keys of images that the format's own tool would skip, as Ultralytics does for a label above 1.01."""
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Columns with one row an image, such as the weather. None stands for a missing value."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def keys(self) -> Sequence[Key]:
        """What a message calls each image."""
        return self.names if self.names is not None else self.ids or ()

    def known_sizes(self) -> Floats:
        """`sizes`, or NaN throughout."""
        return np.full((len(self), 2), np.nan) if self.sizes is None else self.sizes

    def take(self, positions: Sequence[int]) -> "Images":
        if positions == list(range(len(self))):
            return self
        rows = np.array(positions, dtype=np.int64)
        return replace(
            self,
            ids=_pick(self.ids, positions),
            names=_pick(self.names, positions),
            sizes=None if self.sizes is None else self.sizes[rows],
            files=_pick(self.files, positions),
            attributes={name: column[rows] for name, column in self.attributes.items()},
        )

    def extended(self, more: "Images") -> "Images":
        """With more images after these. Where `more` lacks ids or names, its keys stand in."""
        return replace(
            self,
            ids=None if self.ids is None else [*self.ids, *(more.ids or more.keys)],
            names=None if self.names is None else [*self.names, *map(str, more.keys)],
            sizes=np.vstack([self.known_sizes(), more.known_sizes()]),
            files=[*(self.files or [None] * len(self)), *(more.files or [None] * len(more))],
            attributes={
                name: np.concatenate([part.attributes.get(name, np.full(len(part), None)) for part in (self, more)])
                for name in {**self.attributes, **more.attributes}
            },
        )


@dataclass(frozen=True, eq=False)
class Classes:
    """A dataset's classes. They have ids, names or both."""

    ids: Sequence[Key] | None = None
    names: Sequence[str] | None = None
    positional: bool = False
    """Whether the ids are mere positions in a list of names, as in YOLO files."""
    merged_ids: Mapping[Key, int] = field(default_factory=dict)
    """Ids of classes that `rename` merged away, and the position of the class that each became."""
    prefixed: bool = False
    """Whether the names may all begin with words that are not theirs: `night_cat` from det_val_night_cat.txt."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def keys(self) -> Sequence[Key]:
        """What a message calls each class."""
        return self.names if self.names is not None else self.ids or ()

    def take(self, positions: Sequence[int]) -> "Classes":
        return Classes(_pick(self.ids, positions), _pick(self.names, positions), self.positional)

    def distinct_names(self) -> tuple[str, ...]:
        """Classes that share a name are told apart by their ids: `bat (3)`."""
        names = list(map(str, self.keys))
        uses = Counter(names)
        ids = self.ids or range(len(names))
        return tuple(name if uses[name] == 1 else f"{name} ({key})" for name, key in zip(names, ids, strict=True))

    def with_digits_as_ids(self) -> "Classes":
        """Text formats give the class 3 as the name "3"."""
        numbers = plain_keys(self.keys)
        return replace(self, ids=numbers) if self.ids is None and str not in set(map(type, numbers)) else self

    def positions_by_id(self) -> dict[Key, int]:
        """The position of each id's class, by rising id."""
        ids = [*(self.ids or ()), *self.merged_ids]
        positions = [*range(len(self.ids or ())), *self.merged_ids.values()]
        return {plain_key(ids[entry]): positions[entry] for entry in id_order(ids)}
