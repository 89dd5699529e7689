"""Learns one side's images and classes, and how many rows each has, without gathering the rows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.errors import ArrayError, InputError
from detbench.base.sorting import split_by_weight
from detbench.cluster.parts import Parts, ReadPart, RowColumns, Whole, stacked
from detbench.cluster.workers import Held, Workers
from detbench.hooks.registry import Registry
from detbench.read.row_options import largest_area, with_box_options
from detbench.schema.catalog_builder import CatalogBuilder
from detbench.schema.catalogs import Classes, Images
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import IN_WORDS
from detbench.schema.notes import Note, added_up
from detbench.schema.plan import NO_ROWS
from detbench.schema.shapes import Shapes

BATCH_ROWS = 1_000_000
KEPT_ROWS = 6_000_000  # for each worker, about 350 MB. The parts beyond that are read again when they are needed.
SHAPE_WEIGHT = 10  # A row with a mask or keypoints takes about as much memory as so many with a box alone.


def row_weight(catalogs: Dataset) -> int:
    """How many times each row counts towards the limits on batches and shares."""
    return SHAPE_WEIGHT if catalogs.shapes.keys() & {"mask", "keypoints"} else 1


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive parts that one step reads."""

    parts: list[int]
    images: slice
    """No row is on an image outside it. Where parts are sorted, that spares most steps."""


@dataclass(frozen=True, eq=False)
class Survey:
    """The `Rows` of a side on a cluster. What its counts cannot answer, it asks of the workers."""

    catalogs: Dataset
    """The dataset as the format would read it, less its rows. Their shapes therefore count as `unread`."""
    whole: Whole
    held_whole: Held
    workers: Workers
    batches: list[Batch]
    kept: dict[int, Held]
    """The parts that the workers still hold, by their numbers."""
    image_counts: Ints  # (images,)
    class_counts: Ints  # (classes,)

    def submit(self, step: Callable[..., object], batch: Batch, *arguments: object) -> Held:
        """Has a worker call `step(whole, the batch's rows, *arguments)`."""
        kept = [self.kept.get(part) for part in batch.parts]
        return self.workers.submit(_on_rows, step, self.held_whole, batch.parts, kept, *arguments)

    def over(self, images: Flags, step: Callable[..., object], *arguments: object) -> Iterator[Any]:
        """The results of `step(whole, rows, images, *arguments)` on every batch that may have rows on these images."""
        batches = [batch for batch in self.batches if images[batch.images].any()]
        held = [self.workers.hold(argument) for argument in (images, *arguments)]
        steps = (self.submit(step, batch, *held) for batch in batches)
        return self.workers.fetch_each(steps, len(batches), str(self.catalogs.origin))

    def __len__(self) -> int:
        return int(self.whole.first_row[-1])

    def count_by_image(self) -> Ints:
        return self.image_counts

    def count_by_class(self, images: Flags) -> Ints:
        if not self.image_counts[~images].any():
            return self.class_counts
        return sum(self.over(images, _count_by_class), np.zeros_like(self.class_counts))

    def first(self, images: Flags, classes: Flags) -> tuple[str, int]:
        first: tuple[str, int] = next(filter(None, self.over(images, _first_row, classes)))
        return first


def _on_rows(
    step: Callable[..., object], whole: Whole, parts: list[int], kept: list[ReadPart | None], *arguments: object
) -> object:
    return step(whole, stacked(list(map(whole.rows, parts, kept))), *arguments)


def _count_by_class(whole: Whole, rows: RowColumns, images: Flags) -> Ints:
    return np.bincount(rows["label"][images[rows["image"]]], minlength=len(whole.class_position))


def _first_row(whole: Whole, rows: RowColumns, images: Flags, classes: Flags) -> tuple[str, int] | None:
    chosen = np.flatnonzero(images[rows["image"]] & classes[rows["label"]])
    return (whole.place(int(rows["row"][chosen[0]])), int(rows["label"][chosen[0]])) if len(chosen) else None


@dataclass(frozen=True, eq=False)
class _PartSurvey:
    catalogs: Dataset
    image_counts: Ints
    class_counts: Ints
    first_place: str
    largest_area: float


def _read_part(parts: Parts, number: int) -> ReadPart:
    dataset = parts.read(number)
    return ReadPart(replace(dataset, places=None), dataset.place(0) if len(dataset) else "")


def _survey_part(part: ReadPart) -> _PartSurvey:
    dataset = part.dataset
    held = {IN_WORDS.get(name, name): int((~shapes.missing()).sum()) for name, shapes in dataset.shapes.items()}
    return _PartSurvey(
        replace(dataset.take(NO_ROWS), unread={**dataset.unread, **held}, shapes=_emptied(dataset)),
        np.bincount(dataset.image, minlength=len(dataset.images)),
        np.bincount(dataset.label, minlength=len(dataset.classes)),
        part.first_place,
        largest_area(dataset),
    )


def _emptied(dataset: Dataset) -> dict[str, Shapes]:
    """Rows that are merely taken from masks would bring the text of all the others with them."""
    empty = {name: shapes.take(NO_ROWS) for name, shapes in dataset.shapes.items()}
    return {name: shapes.with_arrays(shapes.arrays()) for name, shapes in empty.items()}


def surveyed(parts: Parts, workers: Workers, registry: Registry) -> Survey:
    held_parts = workers.hold(parts)
    kept: dict[int, Held] = {}

    def submit(number: int) -> Held:
        kept[number] = workers.submit(_read_part, held_parts, number)
        return workers.submit(_survey_part, kept[number])

    numbers = range(len(parts.readers))
    room = KEPT_ROWS * workers.count()
    with registry.formats.get(parts.origin.format).attribute_errors(f"reading {parts.origin}"):
        for number, part_survey in enumerate(workers.fetch_each(map(submit, numbers), len(numbers), str(parts.origin))):
            if number == 0:
                surveyor = _Surveyor(part_survey.catalogs)
            surveyor.add(part_survey)
            if surveyor.first_row[-1] * row_weight(part_survey.catalogs) > room:
                del kept[number]
    return surveyor.survey(parts, workers, kept)


class _CountedCatalog(CatalogBuilder):
    def __init__(self, kind: str, first: Images | Classes) -> None:
        super().__init__(kind, has_ids=first.ids is not None, has_names=first.names is not None)
        self._counts = np.zeros(0, dtype=np.int64)

    def add_counted(self, catalog: Images | Classes, counts: Ints, place: object) -> Ints:
        positions = self.add(catalog.ids, catalog.names, place)
        if len(self._counts) < len(self):
            self._counts = np.pad(self._counts, (0, len(self)))  # With room to spare, so that few parts cause a copy.
        np.add.at(self._counts, positions, counts)
        return positions

    def counts(self) -> Ints:
        return self._counts[: len(self)]


class _Surveyor:
    """Takes in the parts' surveys in order, and keeps only what is new in each."""

    def __init__(self, first: Dataset) -> None:
        self.first = first
        self.images = _CountedCatalog("image", self.first.images)
        self.classes = _CountedCatalog("class", self.first.classes)
        self.first_row = [0]
        self.spans: list[tuple[int, int, int, int]] = []
        self.notes: list[Note] = []
        self.unread: Counter[str] = Counter()
        self.largest_area = 0.0
        self.first_place: dict[bool, str] = {}  # Of a row with a score, and of one without.

    def add(self, survey: _PartSurvey) -> None:
        part = survey.catalogs
        number = len(self.first_row) - 1
        if _layout(part) != _layout(self.first) or (number and part.tags):
            raise ArrayError("its parts must have the same columns, and only the first may have tags")
        image_positions = self.images.add_counted(part.images, survey.image_counts, part.origin)
        self.classes.add_counted(part.classes, survey.class_counts, part.origin)
        self.images.add_attributes(image_positions, part.images.attributes)
        if part.images.sizes is not None:
            self.images.add_sizes(image_positions, part.images.sizes)
        if row_count := int(survey.image_counts.sum()):
            self.first_place.setdefault(part.score is not None, survey.first_place)
            with_rows = image_positions[survey.image_counts > 0]
            self.spans.append((number, row_count, with_rows.min(), with_rows.max() + 1))
        self.first_row.append(self.first_row[-1] + row_count)
        self.notes += part.notes
        self.unread.update(part.unread)
        self.largest_area = max(self.largest_area, survey.largest_area)

    def survey(self, parts: Parts, workers: Workers, kept: dict[int, Held]) -> Survey:
        images = replace(self.first.images, ids=self.images.ids, names=self.images.names)
        catalogs = replace(
            self.first,
            images=replace(images, sizes=self.images.sizes(), attributes=self.images.attributes()),
            classes=replace(self.first.classes, ids=self.classes.ids, names=self.classes.names),
            score=self._score(),
            notes=tuple(added_up(self.notes)),
            unread=dict(+self.unread),
        )
        catalogs = with_box_options(catalogs, self.largest_area)
        whole = Whole(parts, np.array(self.first_row), dict(self.images.position_of), dict(self.classes.position_of))
        batches = _batches(self.spans, row_weight(catalogs))
        counts = self.images.counts(), self.classes.counts()
        return Survey(catalogs, whole, workers.hold(whole), workers, batches, kept, *counts)

    def _score(self) -> Floats | None:
        """An empty column, if every row has a score."""
        if len(self.first_place) == 2 and self.first.origin.role == "detections":
            place = self.first_place[False]
            raise InputError("the score is missing or NaN.", code="bad-file", place=place, remedy="Correct it.")
        if not self.first_place:
            return self.first.score
        return None if False in self.first_place else np.empty(0)


def _layout(part: Dataset) -> object:
    lacks = [keys is None for catalog in (part.images, part.classes) for keys in (catalog.ids, catalog.names)]
    arrays = {name: column.arrays() for name, column in part.shapes.items()}
    shapes = {name: {key: array.shape[1:] for key, array in held.items()} for name, held in arrays.items()}
    return part.boxes.format, part.boxes.normalized, part.boxes_derived, lacks, set(part.columns()) - {"score"}, shapes


def _batches(spans: list[tuple[int, int, int, int]], weight: int) -> list[Batch]:
    """Each span is a part's number, its count of rows, and the start and stop of its images."""
    number, rows, start, stop = np.array(spans, dtype=np.int64).reshape(-1, 4).T
    cuts = [slice(*cut) for cut in split_by_weight(rows * weight, BATCH_ROWS)]
    return [Batch(number[cut].tolist(), slice(start[cut].min(), stop[cut].max())) for cut in cuts]
