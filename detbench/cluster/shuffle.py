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
from detbench.base.sorting import rows_by_part, split_by_weight
from detbench.cluster.joining import SurveyedSide, weight_by_image
from detbench.cluster.parts import Columns, RowColumns, Whole, flattened, taken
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
    for first, stop in spans:
        images = np.arange(first, stop)
        plan = SharePlan(ShareSide.of(join.truth, images), ShareSide.of(join.detections, images), join.pair)
        wholes = truth.survey.held_whole, detections.survey.held_whole
        yield [workers.hold(plan), *wholes, next(truth_pieces), next(detection_pieces)]


def _dealt(side: SurveyedSide, joined: Plan, first_images: Ints, workers: Workers) -> Iterator[list[Held]]:
    """The pieces of each share, in file order. A batch is dealt when its first share is due, so sorted parts stream."""
    survey = side.survey
    image = side.image_map(joined)
    share = np.searchsorted(first_images, image, side="right") - 1  # -1 where the image is dropped
    routes = workers.hold({"share": share, "image": image - first_images[share], "label": side.options.class_map})
    due = defaultdict(list)
    for batch in survey.batches:
        if numbers := np.setdiff1d(share[batch.images], [-1]).tolist():
            due[numbers[0]].append((batch, numbers))

    pieces: dict[int, dict[int, Held]] = defaultdict(dict)  # by share, and by the first part that each comes from
    for current in range(len(first_images)):
        for batch, numbers in due[current]:
            dealt = survey.submit(_deal, batch, routes, numbers)
            for index, number in enumerate(numbers):
                pieces[number][batch.parts[0]] = workers.submit(getitem, dealt, index)
            del dealt  # What is held here stays in the workers' memory.
            for part in batch.parts:
                survey.kept.pop(part, None)
        yield [piece for _, piece in sorted(pieces.pop(current, {}).items())]


def _deal(whole: Whole, rows: RowColumns, routes: dict[str, Ints], numbers: list[int]) -> list[Columns]:
    """One piece for each of the shares with these numbers."""
    share = routes["share"][rows["image"]]
    rows = rows | {name: routes[name][rows[name]].astype(np.int32) for name in ("image", "label")}
    _dropped, *rows_by_share = rows_by_part(share + 1, numbers[-1] + 2)
    return [flattened(taken(rows, rows_by_share[number])) for number in numbers]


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
