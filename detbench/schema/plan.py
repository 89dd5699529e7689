"""Changes to a dataset's images and classes, decided before any row is touched.

Deciding needs only the catalogs and some counts of rows. So one plan serves a dataset in memory, and also one whose
rows are spread over a cluster.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.schema.catalogs import Classes, Images
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import Origin

NO_ROWS = np.empty(0, dtype=np.int64)


class Rows(Protocol):
    """All that planning asks about rows. `images` and `classes` have one flag for each entry of their catalog."""

    def __len__(self) -> int: ...

    def count_by_image(self) -> Ints: ...

    def count_by_class(self, images: Flags) -> Ints:
        """Of the rows on these images."""

    def first(self, images: Flags, classes: Flags) -> tuple[str, int]:
        """The place and the label of the first row that has one of these images and one of these classes."""


@dataclass(frozen=True, eq=False)
class RowsInMemory:
    dataset: Dataset

    def __len__(self) -> int:
        return len(self.dataset)

    @cached_property
    def _image_counts(self) -> Ints:
        return np.bincount(self.dataset.image, minlength=len(self.dataset.images))

    def count_by_image(self) -> Ints:
        return self._image_counts

    def count_by_class(self, images: Flags) -> Ints:
        labels = self.dataset.label if images.all() else self.dataset.label[images[self.dataset.image]]
        return np.bincount(labels, minlength=len(self.dataset.classes))

    def first(self, images: Flags, classes: Flags) -> tuple[str, int]:
        row = int(np.argmax(images[self.dataset.image] & classes[self.dataset.label]))
        return self.dataset.place(row), int(self.dataset.label[row])


@dataclass(frozen=True, eq=False)
class Plan:
    """It answers as `Rows` for the changed dataset, so a second plan can start where this one ends."""

    catalogs: Dataset
    """The changed dataset without rows. Its notes are only those on the changes."""
    rows: Rows
    """Before the changes."""
    image_map: Ints
    """For each image of `rows`, its position in `images`, or -1 if its rows are dropped."""
    class_map: Ints
    """For each class of `rows`, its position in `classes`. Only a class without rows may have -1."""

    @classmethod
    def of(cls, dataset: Dataset, rows: Rows | None = None) -> "Plan":
        """A plan that changes nothing yet. Pass `rows` if the dataset's rows are elsewhere."""
        catalogs = replace(dataset.take(NO_ROWS), notes=())
        rows = RowsInMemory(dataset) if rows is None else rows
        return cls(catalogs, rows, np.arange(len(dataset.images)), np.arange(len(dataset.classes)))

    @property
    def images(self) -> Images:
        return self.catalogs.images

    @property
    def classes(self) -> Classes:
        return self.catalogs.classes

    @property
    def origin(self) -> Origin:
        return self.catalogs.origin

    @property
    def has_scores(self) -> bool:
        return self.catalogs.score is not None

    def changed(self, **fields: Any) -> "Plan":
        """With fields of the dataset replaced. Every image and class keeps its position."""
        return replace(self, catalogs=replace(self.catalogs, **fields))

    def noted(self, *notes: Note) -> "Plan":
        return self.changed(notes=(*self.catalogs.notes, *notes))

    def with_images(self, images: Images, new_position: Ints) -> "Plan":
        """`new_position` is where each of the present images goes, or -1."""
        catalogs = self.catalogs.reindexed("image", new_position, images=images)
        return replace(self, catalogs=catalogs, image_map=np.append(new_position, -1)[self.image_map])

    def keeping_images(self, kept: Ints) -> "Plan":
        """With only the images at these positions, in this order."""
        new_position = np.full(len(self.images), -1)
        new_position[kept] = np.arange(len(kept))
        return self.with_images(self.images.take(kept.tolist()), new_position)

    def with_classes(self, classes: Classes, new_position: Ints) -> "Plan":
        catalogs = self.catalogs.reindexed("label", new_position, classes=classes)
        return replace(self, catalogs=catalogs, class_map=np.append(new_position, -1)[self.class_map])

    def apply(self, dataset: Dataset) -> Dataset:
        """Changes the rows for which the plan was made, or any part of them."""
        moved = replace(dataset, tags={}).reindexed("image", self.image_map).reindexed("label", self.class_map)
        changed = self.catalogs.with_columns(moved.columns(), moved.places)
        return replace(changed, notes=(*dataset.notes, *self.catalogs.notes))

    def __len__(self) -> int:
        drops_images = self.image_map.min(initial=0) < 0
        return int(self.count_by_image().sum()) if drops_images else len(self.rows)

    def count_by_image(self) -> Ints:
        return _sums_by_position(self.rows.count_by_image(), self.image_map, len(self.images))

    def count_by_class(self, images: Flags | None = None) -> Ints:
        counts = self.rows.count_by_class(_flags_before(images, self.image_map))
        return _sums_by_position(counts, self.class_map, len(self.classes))

    def first(self, images: Flags | None = None, classes: Flags | None = None) -> tuple[str, int]:
        place, label = self.rows.first(_flags_before(images, self.image_map), _flags_before(classes, self.class_map))
        return place, int(self.class_map[label])


def _sums_by_position(counts: Ints, positions: Ints, length: int) -> Ints:
    kept = positions >= 0
    return np.bincount(positions[kept], counts[kept], length).astype(np.int64)


def _flags_before(flags: Flags | None, positions: Ints) -> Flags:
    """Turns flags on a changed catalog into flags on the original one. None stands for every entry that is kept."""
    return positions >= 0 if flags is None else np.append(flags, False)[positions]
