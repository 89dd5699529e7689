"""What a worker does with one share for one metric. It lets go of the boxes, and keeps what curves need."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.cluster.curves import packed_flags
from detbench.cluster.parts import Columns, RowColumns
from detbench.cluster.shuffle import in_one_share, pair_of
from detbench.engine import Matching, compute_matching
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric, Stages
from detbench.hooks.registry import registry_with
from detbench.measure.geometry import pair_for
from detbench.measure.selections import Kind, Selection, in_selection, selections, sizes_of
from detbench.measure.slices import image_matchings, object_task
from detbench.schema.filters import Filter
from detbench.schema.geometries import Geometry
from detbench.schema.pair import Pair, counts_of
from detbench.schema.plan import NO_ROWS
from detbench.schema.slices import Slicing

SHARE_BITS = 32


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


def match_share(recipe: Recipe, number: int, *share: Any) -> dict[str, Any]:
    pair, metric = _loaded(recipe, share)
    stages = _stages_of(metric)
    options = metric.options
    task = stages.task(pair, options)
    matching = compute_matching(*task)
    notes = [*pair.geometry_notes, *stages.notes(pair, options)]
    ranked = _ranked(matching, pair, number, recipe.name)
    return _kept(matching, ranked, slice(None), counts=counts_of(task, pair.class_names), notes=notes)


def slice_examples(recipe: Recipe, *share: Any) -> RowColumns:
    """One object of each object slice. Those of all the shares show which slices there are."""
    pair, _ = _loaded(recipe, share)
    with in_one_share():
        chosen = selections(pair, recipe.slices)
    rows = [np.flatnonzero(selection.flags)[:1] for selection in chosen if selection.kind == "objects"]
    return pair.truth.take(np.concatenate([NO_ROWS, *rows])).columns()


def match_slices(recipe: Recipe, number: int, kind: Kind, names: list[str], *share: Any) -> list[dict[str, Any]]:
    """As `match_share`, for each slice of one batch."""
    pair, metric = _loaded(recipe, share)
    stages = _stages_of(metric)
    options = metric.options
    batch = _batch(pair, recipe, kind, names)
    if kind == "images":
        slices = [
            _kept(matching, _ranked(matching, pair, number, recipe.name), slice(None), counts=counts)
            for matching, counts in image_matchings(pair, stages, options, batch)
        ]
    else:
        task, ranges_and_counts = object_task(pair, stages, options, batch)
        matching = compute_matching(*task)
        ranked = _ranked(matching, pair, number, recipe.name)
        slices = [_kept(matching, ranked, ranges, counts=counts) for ranges, counts in ranges_and_counts]
    for kept, selection in zip(slices, batch, strict=True):
        kept["summary"]["sizes"] = sizes_of(pair, selection)
    return slices


def count_share(recipe: Recipe, number: int, *share: Any) -> dict[str, Any]:
    pair, metric = _loaded(recipe, share)
    return {"summary": {"tally": _count(pair, metric), "notes": pair.geometry_notes}}


def count_slices(recipe: Recipe, number: int, kind: Kind, names: list[str], *share: Any) -> list[dict[str, Any]]:
    """As `count_share`, for each slice of one batch."""
    pair, metric = _loaded(recipe, share)
    return [
        {"summary": {"tally": _count(in_selection(pair, selection), metric), "sizes": sizes_of(pair, selection)}}
        for selection in _batch(pair, recipe, kind, names)
    ]


def _count(pair: Pair, metric: Choice[Metric]) -> object:
    assert metric.registered.item.tally is not None
    return metric.registered.item.tally.count(pair, metric.options)


def _stages_of(metric: Choice[Metric]) -> Stages:
    assert metric.registered.item.stages is not None
    return metric.registered.item.stages


def _loaded(recipe: Recipe, share: Sequence[Any]) -> tuple[Pair, Choice[Metric]]:
    metric = recipe.load()
    with in_one_share():
        return pair_for(pair_of(*share), metric), metric


def _batch(pair: Pair, recipe: Recipe, kind: Kind, names: list[str]) -> list[Selection]:
    """A slice that only other shares have is empty here."""
    in_share = {selection.name: selection for selection in selections(pair, recipe.slices)}
    no_slice = np.full(len(pair.truth.images if kind == "images" else pair.truth), -1)
    return [in_share.get(name) or Selection(name, kind, no_slice, 0) for name in names]


def _ranked(matching: Matching, pair: Pair, share: int, metric: str) -> Columns:
    return {
        "label": matching.label.astype(np.int32),
        "score": matching.task.detections.score[matching.row],
        "tie": _tie_keys(matching, pair, share, metric),
    }


def _kept(matching: Matching, ranked: Columns, ranges: slice | Ints, **summary: object) -> dict[str, Any]:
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


def _tie_keys(matching: Matching, pair: Pair, share: int, metric: str) -> Ints:
    """(ranked,): numbers that order equal scores across all shares, as the protocol does on one machine."""
    if matching.task.protocol.equal_scores == "image":  # Shares are in image order.
        return np.arange(len(matching.row), dtype=np.int64) + (share << SHARE_BITS)
    detections = matching.task.detections
    if not (np.array_equal(detections.image, pair.detections.image) and np.array_equal(detections.score, pair.scores)):
        raise InputError(
            f"{metric} cannot run on a cluster: it ranks equal scores by row, but drops or reorders rows first.",
            code="not-on-cluster",
            remedy="Leave it or `cluster` out.",
            setting="cluster",
        )
    assert pair.detections.places is not None
    return np.asarray(pair.detections.places.number)[matching.row]
