"""What a worker does with one share for each metric. It lets go of the boxes, and keeps what curves need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.cluster.curves import packed_flags
from detbench.cluster.parts import Columns, RowColumns
from detbench.cluster.row_checks import check_share
from detbench.cluster.shuffle import in_one_share, pair_of
from detbench.engine import Detections, Matching, compute_matching
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric, Stages
from detbench.hooks.registry import registry_with
from detbench.measure.geometry import pair_for
from detbench.measure.selections import Kind, Selection, in_selection, selections, sizes_of
from detbench.measure.slices import image_matchings, object_task
from detbench.schema.filters import Filter
from detbench.schema.geometries import Geometry
from detbench.schema.pair import ROW, Pair, counts_of
from detbench.schema.plan import NO_ROWS
from detbench.schema.slices import Slicing

SHARE_BITS = 32
Kept = dict[str, Any]
"""What is left of a share: a `summary` for the client and, for curves, the `ranked` and `matched` columns."""


@dataclass(frozen=True)
class Recipe:
    """A metric as a worker can load it for itself: one from a local plugin cannot be pickled."""

    plugins: list[object]
    name: str
    options: dict[str, object]
    label: str
    geometry: Geometry
    filter: Filter
    slices: tuple[Slicing, ...]
    surveys: Sequence[object] = ()
    ranks_by_row: bool = False

    @classmethod
    def of(cls, metric: Choice[Metric], plugins: list[object]) -> "Recipe":
        options = {name: _absolute(value) for name, value in msgspec.structs.asdict(metric.options).items()}
        name = metric.registered.item.name
        plugins = list(map(_absolute, plugins))
        return cls(plugins, name, options, metric.label, metric.geometry, metric.filter, tuple(metric.slices))

    def load(self) -> Choice[Metric]:
        entry = registry_with(self.plugins).metrics.get(self.name)
        options = entry.item.options(**self.options)
        return Choice(self.label, entry, options, geometry=self.geometry, filter=self.filter, slices=self.slices)


def _absolute(value: object) -> object:
    return value.absolute() if isinstance(value, Path) else value


def measure_share(recipes: list[Recipe], number: int, *share: Any) -> list[object]:
    """The share's checks, and then what each metric keeps of it. In one step, the rows are put together only once."""
    pair, checked = check_share(*share)
    return [checked, *(_Work(recipe, pair, number).whole() for recipe in recipes)]


def survey_share(recipe: Recipe, *share: Any) -> object:
    work = _Work(recipe, pair_of(*share))
    assert work.stages is not None and work.stages.survey is not None
    return work.stages.survey(work.pair, work.options)


def slice_examples(recipe: Recipe, *share: Any) -> RowColumns:
    """One object of each object slice. Those of all the shares show which slices there are."""
    pair = _Work(recipe, pair_of(*share)).pair
    with in_one_share():
        chosen = selections(pair, recipe.slices)
    rows = [np.flatnonzero(selection.flags)[:1] for selection in chosen if selection.kind == "objects"]
    return pair.truth.take(np.concatenate([NO_ROWS, *rows])).columns()


def measure_slices(recipe: Recipe, number: int, kind: Kind, names: list[str], *share: Any) -> list[Kept]:
    """What the metric keeps of the share, for each slice of one batch."""
    return _Work(recipe, pair_of(*share), number).slices(kind, names)


class _Work:
    """One metric on one share. A metric in stages is matched, and any other has a tally."""

    def __init__(self, recipe: Recipe, pair: Pair, number: int = 0) -> None:
        self.recipe = recipe
        self.number = number
        self.metric = recipe.load()
        self.options = self.metric.options
        self.stages = self.metric.registered.item.stages
        with in_one_share():
            self.pair = pair_for(pair, self.metric)

    def whole(self) -> Kept:
        with self.metric.registered.attribute_errors("computing its figures"):
            if self.stages is None:
                return {"summary": {**self._tally(self.pair), "notes": self.pair.geometry_notes}}
            pair = self._prepared(self.stages)
            task = self.stages.task(pair, self.options)
            matching = compute_matching(*task)
            notes = [*pair.geometry_notes, *self.stages.notes(pair, self.options)]
            counts = counts_of(task, pair.class_names)
            return _kept(matching, self._ranked(matching), slice(None), counts=counts, notes=notes)

    def slices(self, kind: Kind, names: list[str]) -> list[Kept]:
        batch = self._batch(self.pair, kind, names)
        if self.stages is None:
            slices = [{"summary": self._tally(in_selection(self.pair, selection))} for selection in batch]
        else:
            pair = self._prepared(self.stages)
            with_added_objects = batch if pair.truth is self.pair.truth else self._batch(pair, kind, names)
            slices = self._matched_slices(pair, self.stages, with_added_objects)
        for kept, selection in zip(slices, batch, strict=True):
            kept["summary"]["sizes"] = sizes_of(self.pair, selection)
        return slices

    def _matched_slices(self, pair: Pair, stages: Stages, batch: list[Selection]) -> list[Kept]:
        if batch[0].kind == "images":
            return [
                _kept(matching, self._ranked(matching), slice(None), counts=counts)
                for matching, counts in image_matchings(pair, stages, self.options, batch)
            ]
        task, ranges_and_counts = object_task(pair, stages, self.options, batch)
        matching = compute_matching(*task)
        ranked = self._ranked(matching)
        return [_kept(matching, ranked, ranges, counts=counts) for ranges, counts in ranges_and_counts]

    def _tally(self, pair: Pair) -> dict[str, Any]:
        tally = self.metric.registered.item.tally
        assert tally is not None
        return {"tally": tally.count(pair, self.options), "counts": pair.counts(~pair.ignored_objects())}

    def _prepared(self, stages: Stages) -> Pair:
        pair, _ = stages.expand(self.pair, self.options, self.recipe.surveys)
        if not self.recipe.ranks_by_row:
            return pair
        extras = {**pair.detections.extras, ROW: np.arange(len(pair.detections))}  # They follow the rows into the task.
        return replace(pair, detections=replace(pair.detections, extras=extras))

    def _batch(self, pair: Pair, kind: Kind, names: list[str]) -> list[Selection]:
        """A slice that only other shares have is empty here."""
        in_share = {selection.name: selection for selection in selections(pair, self.recipe.slices)}
        no_slice = np.full(len(pair.truth.images if kind == "images" else pair.truth), -1)
        return [in_share.get(name) or Selection(name, kind, no_slice, 0) for name in names]

    def _ranked(self, matching: Matching) -> Columns:
        """`tie` orders equal scores across all shares, as the protocol does on one machine."""
        if matching.task.protocol.equal_scores == "image":  # Shares are in image order.
            tie = np.arange(len(matching.row), dtype=np.int64) + (self.number << SHARE_BITS)
        else:
            tie = self._file_rows(matching.task.detections)[matching.row]
        score = matching.task.detections.score[matching.row]
        return {"label": matching.label.astype(np.int32), "score": score, "tie": tie}

    def _file_rows(self, detections: Detections) -> Ints:
        """For each detection of a task, its row among all of the side's."""
        given = self.pair.detections
        assert given.places is not None
        file_rows: Ints = np.asarray(given.places.number)
        if detections.row is not None and (detections.row[1:] > detections.row[:-1]).all():
            return file_rows[detections.row]
        if np.array_equal(detections.image, given.image) and np.array_equal(detections.score, self.pair.scores):
            return file_rows  # The task was built by hand.
        raise InputError(
            f"{self.recipe.name} cannot run on a cluster: it ranks equal scores by row, but changes the rows' order.",
            code="not-on-cluster",
            remedy="Leave it or `cluster` out.",
            setting="cluster",
        )


def _kept(matching: Matching, ranked: Columns, ranges: slice | Ints, **summary: object) -> Kept:
    """How the detections rank, and what the matched ones matched in these ranges. The client gets the summary."""
    matched = {name: column[matching.matched_position] for name, column in ranked.items()}
    matched["rank_in_image"] = matching.matched.rank_in_image.astype(np.int32)
    matched["flags"] = packed_flags(matching.matched, ranges)
    matched_by_class = np.bincount(matching.matched.label, minlength=matching.task.class_count)
    return {
        "ranked": ranked | {"in_range": np.ascontiguousarray(matching.in_range[ranges].T)},
        "matched": matched,
        "summary": {"objects": matching.objects[ranges], "matched": matched_by_class, **summary},
    }
