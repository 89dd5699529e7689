"""Learns one side's images and classes, and how many rows each has, without gathering the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from detbench.cluster.notes import added_up
from detbench.cluster.parts import NO_ROWS, Columns, Parts, Whole, columns_of, emptied, identities, stacked, taken
from detbench.cluster.workers import Held, Workers
from detbench.engine.arrays import split_by_weight
from detbench.errors import ArrayError, InputError, quoted
from detbench.registry import Registry
from detbench.schema.arrays import Flags, Floats, Ints
from detbench.schema.catalog import Classes, Images, Key
from detbench.schema.columns import KeyIndex
from detbench.schema.dataset import Dataset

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

    def over(self, images: Flags, workers: Workers, step: Callable[..., object], *arguments: object) -> list[Held]:
        """Has `step(whole, parts, *arguments)` run on every batch that may have rows on these images."""
        batches = [batch for batch in self.batches if images[batch.images].any()]
        return [workers.submit(step, self.held, batch.parts, *arguments) for batch in batches]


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


def _survey_part(parts: Parts, number: int) -> dict[str, Any]:
    dataset = parts.read(number)
    columns = columns_of(dataset)
    return {
        "frame": emptied(dataset),
        "rows": len(dataset),
        "place": dataset.place(0) if len(dataset) else "",
        "image": first_rows(columns, "image"),
        "label": first_rows(columns, "label"),
        "largest area": 0.0 if dataset.area is None else np.fmax.reduce(dataset.area, initial=0),
    }


def _layout(part: Dataset) -> object:
    keys = [own is None for catalog in (part.images, part.classes) for own in (catalog.ids, catalog.names)]
    return part.boxes.format, part.boxes.normalized, keys, set(columns_of(part)) - {"score"}


def surveyed(parts: Parts, workers: Workers, registry: Registry) -> Survey:
    with registry.formats.get(parts.origin.format).blamed(f"reading {parts.origin}"):
        return _survey(parts, workers)


def _survey(parts: Parts, workers: Workers) -> Survey:
    held = workers.hold(parts)
    steps = [workers.submit(_survey_part, held, number) for number in range(len(parts.readers))]
    frame = workers.fetch(steps[0])["frame"]
    images, classes = _Roll("image", frame.images), _Roll("class", frame.classes)
    tallies = {"image": Tally("image"), "label": Tally("label")}
    first_row, spans, notes, largest_area = [0], [], [], 0.0
    sizes = np.empty((0, 2))
    scored: dict[bool, str] = {}  # The first place with a score, and the first without.

    for number, found in enumerate(workers.fetch_each(steps, str(parts.origin))):
        part: Dataset = found["frame"]
        if _layout(part) != _layout(frame) or (number and part.tags):
            raise ArrayError("its parts must have the same columns, and only the first may have tags")
        image, label = images.add(part, part.images), classes.add(part, part.classes)
        if part.images.sizes is not None:
            sizes = _with_room(sizes, len(images.index))
            sizes[image] = np.where(np.isnan(sizes[image]), part.images.sizes, sizes[image])
        for by, tally in tallies.items():
            own = found[by]
            tally.add(
                own | {"row": own["row"] + first_row[-1], "image": image[own["image"]], "label": label[own["label"]]}
            )
        if found["rows"]:
            scored.setdefault(part.score is not None, found["place"])
            used = image[found["image"]["image"]]
            spans.append((number, found["rows"], used.min(), used.max() + 1))
        first_row.append(first_row[-1] + found["rows"])
        notes.append(part.notes)
        largest_area = max(largest_area, found["largest area"])

    if len(scored) == 2 and parts.origin.role == "detections":
        raise InputError(f"{scored[False]}: the score is missing or NaN. Correct it.", code="bad-file")
    known_sizes = _with_room(sizes, len(images.index))[: len(images.index)] if len(sizes) else None
    frame = replace(
        frame,
        images=replace(frame.images, ids=images.ids, names=images.names, sizes=known_sizes),
        classes=replace(frame.classes, ids=classes.ids, names=classes.names),
        score=frame.score if not scored else None if False in scored else np.empty(0),
        notes=tuple(added_up(notes)),
    )
    whole = Whole(parts, np.array(first_row), dict(images.index), dict(classes.index))
    counts = tallies["image"].counts(len(frame.images)), tallies["label"].counts(len(frame.classes))
    witnesses = stacked([tally.firsts() for tally in tallies.values()])
    return Survey(frame, whole, workers.hold(whole), _batches(spans), *counts, witnesses, largest_area)


def _with_room(sizes: Floats, images: int) -> Floats:
    return sizes if len(sizes) >= images else np.vstack([sizes, np.full((images, 2), np.nan)])


def _batches(spans: list[tuple[int, int, int, int]]) -> list[Batch]:
    """Each span is a part's number, its count of rows, and the start and stop of its images."""
    number, rows, start, stop = np.array(spans, dtype=np.int64).reshape(-1, 4).T
    cuts = [slice(*cut) for cut in split_by_weight(rows, BATCH_ROWS)]
    return [Batch(number[cut].tolist(), slice(start[cut].min(), stop[cut].max())) for cut in cuts]
