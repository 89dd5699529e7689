"""Deals the rows into shares. A share is both sides' rows on a run of consecutive images, in file order."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import getitem
from typing import Any

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.sorting import split_by_weight
from detbench.check.roles import check_sizes, note_doubtful_sizes
from detbench.cluster.joining import Joined, Side
from detbench.cluster.parts import NO_ROWS, Columns, Whole, columns_of, filled, stacked, taken
from detbench.cluster.workers import Held, Workers
from detbench.read.row_options import with_row_options
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.pair import Pair

SHARE_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Frames:
    """A share without its rows. It has only its own images, and each side is still in its own units."""

    truth: Dataset
    detections: Dataset
    class_names: tuple[str, ...]
    normalized: bool
    """The units in which it is scored."""


def shares_of(joined: Joined, workers: Workers) -> Iterator[tuple[list[Held], Held]]:
    """For each share, the arguments of `pair_of`, and the notes on each side's rows."""
    spans = split_by_weight(joined.rows_by_image(), SHARE_ROWS)
    first_images = np.array([first for first, _ in spans])
    truth, found = (_dealt(side, first_images, workers) for side in (joined.truth, joined.detections))
    for number, (first, stop) in enumerate(spans):
        share = [
            workers.hold(_frames(joined, first, stop)),
            joined.truth.survey.held,
            joined.detections.survey.held,
            *(workers.submit(_put_together, *pieces.pop(number, ())) for pieces in (truth, found)),
        ]
        yield share, workers.submit(_check_rows, *share)


def _dealt(side: Side, first_images: Ints, workers: Workers) -> dict[int, list[Held]]:
    """The pieces of each share, in file order."""
    image = np.where(side.kept_images, side.went["image"], -1)
    share = np.searchsorted(first_images, image, side="right") - 1  # -1 where the image is dropped
    routes = workers.hold({"share": share, "image": image - first_images[share], "label": side.went["label"]})
    pieces = defaultdict(list)
    for batch in side.survey.batches:
        if numbers := np.setdiff1d(share[batch.images], [-1]).tolist():
            dealt = workers.submit(_deal, side.survey.held, batch.parts, routes, numbers)
            for at, number in enumerate(numbers):
                pieces[number].append(workers.submit(getitem, dealt, at))
    return pieces


def _deal(whole: Whole, parts: list[int], routes: dict[str, Ints], numbers: list[int]) -> list[Columns]:
    rows = whole.read(parts)
    image, label = routes["image"][rows["image"]], routes["label"][rows["label"]]
    share = np.where(label < 0, -1, routes["share"][rows["image"]])
    rows |= {"image": image.astype(np.int32), "label": label.astype(np.int32)}
    order = np.argsort(share, kind="stable")
    _, *by_share = np.split(order, np.searchsorted(share[order], numbers))
    return [taken(rows, own) for own in by_share]


def _put_together(*pieces: Columns) -> Columns:
    return stacked(pieces) if pieces else {}


def _frames(joined: Joined, first: int, stop: int) -> Frames:
    pair = joined.pair
    images = replace(pair.truth.images.take(range(first, stop)), left_out_ids=frozenset())
    new_position = np.full(len(pair.truth.images), -1)
    new_position[first:stop] = np.arange(stop - first)

    def frame(dataset: Dataset, side: Side) -> Dataset:
        origin = replace(dataset.origin, listed_images=(), files_read=frozenset())
        dataset = replace(dataset, boxes=side.stated.boxes.take(NO_ROWS), notes=(), origin=origin)
        return dataset.reindexed("image", new_position, images=images)

    sides = frame(pair.truth, joined.truth), frame(pair.detections, joined.detections)
    return Frames(*sides, pair.class_names, pair.normalized)


def _as_stated(
    frames: Frames, all_truth: Whole, all_detections: Whole, objects: Columns, found: Columns
) -> tuple[Dataset, Dataset]:
    return (
        with_row_options(filled(frames.truth, objects or columns_of(frames.truth), all_truth)),
        with_row_options(filled(frames.detections, found or columns_of(frames.detections), all_detections)),
    )


def pair_of(frames: Frames, *rows: Any) -> Pair:
    truth, detections = (side.in_units(frames.normalized).read_only() for side in _as_stated(frames, *rows))
    return Pair(truth, detections, frames.class_names)


def _check_rows(*share: Any) -> list[tuple[Note, ...]]:
    """What reading and aligning check of every row."""
    truth, detections = _as_stated(*share)
    try:
        detections = check_sizes(truth, detections)
    except InputError as error:
        raise InputError(f"{error} Only one share of the images was looked at.", error.code) from None
    return [note_doubtful_sizes(truth, detections).notes, detections.notes]
