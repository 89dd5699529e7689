"""Deals the rows into shares. A share is both sides' rows on a run of consecutive images, in file order."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from operator import getitem

import numpy as np

from detbench.align.join import Join, PairPlan
from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.sorting import split_by_weight
from detbench.cluster.joining import SurveyedSide, weight_by_image
from detbench.cluster.parts import Columns, Whole, flattened, taken
from detbench.cluster.workers import Held, Workers
from detbench.read.row_options import with_row_options
from detbench.schema.dataset import Dataset
from detbench.schema.pair import Pair
from detbench.schema.plan import Plan

SHARE_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class ShareSide:
    """What a worker needs to apply the first step of the join to one side's rows."""

    catalogs: Dataset
    """With only the share's images."""
    class_map: Ints

    @classmethod
    def of(cls, joined: Plan, images: Ints) -> "ShareSide":
        catalogs = joined.keeping_images(images).catalogs
        origin = replace(catalogs.origin, listed_images=(), files_read=frozenset())  # They are long, and not needed.
        share_images = replace(catalogs.images, left_out_ids=frozenset())
        return cls(replace(catalogs, images=share_images, origin=origin, notes=()), joined.class_map)

    def filled(self, whole: Whole, pieces: list[Columns]) -> Dataset:
        # As on one machine, duplicates are found before the join can merge classes.
        dataset = with_row_options(whole.filled(self.catalogs, pieces))
        return replace(dataset, label=self.class_map[dataset.label])


@dataclass(frozen=True, eq=False)
class SharePlan:
    truth: ShareSide
    detections: ShareSide
    pair: PairPlan


def shares_of(join: Join, truth: SurveyedSide, detections: SurveyedSide, workers: Workers) -> Iterator[list[Held]]:
    """For each share, the arguments of `sides_of` and `pair_of`."""
    spans = split_by_weight(weight_by_image(join), SHARE_ROWS)
    first_images = np.array([first for first, _ in spans])
    truth_pieces = _dealt(truth, join.truth, first_images, workers)
    detection_pieces = _dealt(detections, join.detections, first_images, workers)
    for number, (first, stop) in enumerate(spans):
        images = np.arange(first, stop)
        plan = SharePlan(ShareSide.of(join.truth, images), ShareSide.of(join.detections, images), join.pair)
        yield [
            workers.hold(plan),
            truth.survey.held_whole,
            detections.survey.held_whole,
            workers.submit(_listed, *truth_pieces.pop(number, ())),
            workers.submit(_listed, *detection_pieces.pop(number, ())),
        ]


def _dealt(side: SurveyedSide, joined: Plan, first_images: Ints, workers: Workers) -> dict[int, list[Held]]:
    """The pieces of each share, in file order."""
    image = side.image_map(joined)
    share = np.searchsorted(first_images, image, side="right") - 1  # -1 where the image is dropped
    routes = workers.hold({"share": share, "image": image - first_images[share], "label": side.options.class_map})
    pieces = defaultdict(list)
    for batch in side.survey.batches:
        if numbers := np.setdiff1d(share[batch.images], [-1]).tolist():
            dealt = workers.submit(_deal, side.survey.held_whole, batch.parts, routes, numbers)
            for index, number in enumerate(numbers):
                pieces[number].append(workers.submit(getitem, dealt, index))
    return pieces


def _deal(whole: Whole, parts: list[int], routes: dict[str, Ints], numbers: list[int]) -> list[Columns]:
    """One piece for each of the shares with these numbers."""
    rows = whole.read(parts)
    share = routes["share"][rows["image"]]
    rows |= {name: routes[name][rows[name]].astype(np.int32) for name in ("image", "label")}
    order = np.argsort(share, kind="stable")
    _dropped, *rows_by_share = np.split(order, np.searchsorted(share[order], numbers))
    return [flattened(taken(rows, share_rows)) for share_rows in rows_by_share]


def _listed(*pieces: Columns) -> list[Columns]:
    return list(pieces)


def sides_of(
    plan: SharePlan, all_truth: Whole, all_detections: Whole, objects: list[Columns], detections: list[Columns]
) -> tuple[Dataset, Dataset]:
    """They share images, but each still has its classes and units."""
    return plan.truth.filled(all_truth, objects), plan.detections.filled(all_detections, detections)


@contextmanager
def in_one_share() -> Iterator[None]:
    """The counts in an error that is raised here are not those of the whole."""
    try:
        yield
    except InputError as error:
        error.remedy += " Only one share of the images was looked at."
        raise


def pair_of(plan: SharePlan, *rows: Held) -> Pair:
    return plan.pair.apply(*sides_of(plan, *rows))
