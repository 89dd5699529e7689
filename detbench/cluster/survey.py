"""Learns one side's images and classes, and how many rows each has, without gathering the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.errors import ArrayError, InputError
from detbench.base.sorting import split_by_weight
from detbench.base.wording import quoted
from detbench.cluster.notes import added_up
from detbench.cluster.parts import NO_ROWS, Columns, Parts, Whole, columns_of, emptied, identities, stacked, taken
from detbench.cluster.workers import Held, Workers
from detbench.hooks.registry import Registry
from detbench.schema.catalogs import Classes, Images, Key
from detbench.schema.columns import KeyIndex
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note

BATCH_ROWS = 1_000_000


def first_rows(columns: Columns, by: str) -> Columns:
    """The first row of each `image` or `label`, with the count of all its rows."""
    _, first, count = np.unique(columns[by], return_index=True, return_counts=True)
    return {name: columns[name][first] for name in ("row", "image", "label")} | {"count": count}


class Tally:
    """Adds up `first_rows`, part after part."""

    def __init__(self, by: str) -> None:
        self._by = by
        self._counts = NO_ROWS
        self._firsts: list[Columns] = [dict.fromkeys(("row", "image", "label"), NO_ROWS)]

    def add(self, firsts: Columns) -> None:
        position = firsts[self._by]
        if (needed := position.max(initial=-1) + 1) > len(self._counts):
            self._counts = self.counts(2 * needed)
        self._firsts.append(taken(firsts, self._counts[position] == 0))
        self._counts[position] += firsts["count"]

    def counts(self, length: int) -> Ints:
        return np.pad(self._counts[:length], (0, max(length - len(self._counts), 0)))

    def firsts(self) -> Columns:
        return stacked(self._firsts)


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive parts that one step reads."""

    parts: list[int]
    images: slice
    """No row is on an image outside it. Where parts are sorted, that spares most steps."""


@dataclass(frozen=True, eq=False)
class Survey:
    frame: Dataset
    """The dataset as the format would read it, less its rows."""
    whole: Whole
    held: Held
    """`whole`, on the workers."""
    batches: list[Batch]
    image_rows: Ints  # (images,)
    class_rows: Ints  # (classes,)
    witnesses: Columns
    """The first row of each image and class: its number, image and class."""
    largest_area: float

    def over(self, images: Flags, workers: Workers, step: Callable[..., object], *arguments: object) -> Iterator[Any]:
        """The results of `step(whole, parts, *arguments)` on every batch that may have rows on these images."""
        batches = [batch for batch in self.batches if images[batch.images].any()]
        steps = (workers.submit(step, self.held, batch.parts, *arguments) for batch in batches)
        return workers.fetch_each(steps, len(batches), str(self.frame.origin))


class _Roll:
    """The images or classes of all parts, in the order first seen."""

    def __init__(self, kind: str, first: Images | Classes) -> None:
        self.kind, self.index = kind, KeyIndex()
        self.ids: list[Key] | None = None if first.ids is None else []
        self.names: list[str] | None = None if first.names is None else []

    def add(self, part: Dataset, catalog: Images | Classes) -> Ints:
        known, position = len(self.index), self.index.positions(identities(catalog))
        new = np.flatnonzero(position >= known).tolist()
        if self.ids is not None:
            self.ids += map((catalog.ids or ()).__getitem__, new)
        if self.names is not None and catalog.names:
            self.names += map(catalog.names.__getitem__, new)
            if (held := list(map(self.names.__getitem__, position.tolist()))) != list(catalog.names):
                at = next(at for at, name in enumerate(catalog.names) if name != held[at])
                raise InputError(
                    f"{part.origin}: the {self.kind} id {quoted(identities(catalog)[at])} stands for both "
                    f"{quoted(held[at])} and {quoted(catalog.names[at])}. Give each its own id, or leave the ids out.",
                    code="name-clash",
                )
        return position


@dataclass(frozen=True, eq=False)
class _PartSurvey:
    frame: Dataset
    rows: int
    first_place: str
    firsts: dict[str, Columns]
    largest_area: float


def _survey_part(parts: Parts, number: int) -> _PartSurvey:
    dataset = parts.read(number)
    firsts = {by: first_rows(columns_of(dataset), by) for by in ("image", "label")}
    largest_area = 0.0 if dataset.area is None else float(np.fmax.reduce(dataset.area, initial=0))
    return _PartSurvey(emptied(dataset), len(dataset), dataset.place(0) if len(dataset) else "", firsts, largest_area)


def surveyed(parts: Parts, workers: Workers, registry: Registry) -> Survey:
    held, count = workers.hold(parts), len(parts.readers)
    steps = (workers.submit(_survey_part, held, number) for number in range(count))
    with registry.formats.get(parts.origin.format).attribute_errors(f"reading {parts.origin}"):
        found = workers.fetch_each(steps, count, str(parts.origin))
        surveyor = _Surveyor(next(found))
        for part in found:
            surveyor.add(part)
    return surveyor.survey(parts, workers)


class _Surveyor:
    """Takes in the parts' surveys in order, and keeps only what is new in each."""

    def __init__(self, first: _PartSurvey) -> None:
        self.first = first.frame
        self.images, self.classes = _Roll("image", first.frame.images), _Roll("class", first.frame.classes)
        self.sizes = np.empty((0, 2))
        self.tallies = {"image": Tally("image"), "label": Tally("label")}
        self.first_row = [0]
        self.spans: list[tuple[int, int, int, int]] = []
        self.notes: list[Sequence[Note]] = []
        self.largest_area = 0.0
        self.first_place: dict[bool, str] = {}  # With a score, and without.
        self.add(first)

    def add(self, found: _PartSurvey) -> None:
        part, number, start = found.frame, len(self.notes), self.first_row[-1]
        if _layout(part) != _layout(self.first) or (number and part.tags):
            raise ArrayError("its parts must have the same columns, and only the first may have tags")
        image, label = self.images.add(part, part.images), self.classes.add(part, part.classes)
        if part.images.sizes is not None:
            self.sizes = _with_room(self.sizes, len(self.images.index))
            self.sizes[image] = np.where(np.isnan(self.sizes[image]), part.images.sizes, self.sizes[image])
        for by, own in found.firsts.items():
            in_whole = {"row": own["row"] + start, "image": image[own["image"]], "label": label[own["label"]]}
            self.tallies[by].add(own | in_whole)
        if found.rows:
            self.first_place.setdefault(part.score is not None, found.first_place)
            used = image[found.firsts["image"]["image"]]
            self.spans.append((number, found.rows, used.min(), used.max() + 1))
        self.first_row.append(start + found.rows)
        self.notes.append(part.notes)
        self.largest_area = max(self.largest_area, found.largest_area)

    def survey(self, parts: Parts, workers: Workers) -> Survey:
        images, classes, first = self.images, self.classes, self.first
        image_count = len(images.index)
        sizes = _with_room(self.sizes, image_count)[:image_count] if len(self.sizes) else None
        frame = replace(
            first,
            images=replace(first.images, ids=images.ids, names=images.names, sizes=sizes),
            classes=replace(first.classes, ids=classes.ids, names=classes.names),
            score=self._score(),
            notes=tuple(added_up(self.notes)),
        )
        whole = Whole(parts, np.array(self.first_row), dict(images.index), dict(classes.index))
        counts = self.tallies["image"].counts(image_count), self.tallies["label"].counts(len(classes.index))
        witnesses = stacked([tally.firsts() for tally in self.tallies.values()])
        return Survey(frame, whole, workers.hold(whole), _batches(self.spans), *counts, witnesses, self.largest_area)

    def _score(self) -> Floats | None:
        """An empty column, if every row has a score."""
        if len(self.first_place) == 2 and self.first.origin.role == "detections":
            raise InputError(f"{self.first_place[False]}: the score is missing or NaN. Correct it.", code="bad-file")
        if not self.first_place:
            return self.first.score
        return None if False in self.first_place else np.empty(0)


def _layout(part: Dataset) -> object:
    keys = [own is None for catalog in (part.images, part.classes) for own in (catalog.ids, catalog.names)]
    return part.boxes.format, part.boxes.normalized, keys, set(columns_of(part)) - {"score"}


def _with_room(sizes: Floats, images: int) -> Floats:
    return sizes if len(sizes) >= images else np.vstack([sizes, np.full((images, 2), np.nan)])


def _batches(spans: list[tuple[int, int, int, int]]) -> list[Batch]:
    """Each span is a part's number, its count of rows, and the start and stop of its images."""
    number, rows, start, stop = np.array(spans, dtype=np.int64).reshape(-1, 4).T
    cuts = [slice(*cut) for cut in split_by_weight(rows, BATCH_ROWS)]
    return [Batch(number[cut].tolist(), slice(start[cut].min(), stop[cut].max())) for cut in cuts]
