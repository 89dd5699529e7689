"""Runs one metric: matches each share, and has the metric sum up the curves of them all."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from operator import getitem
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detbench.api.config import Config
from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.cluster.curves import build_curves_on, packed_flags
from detbench.cluster.parts import Columns
from detbench.cluster.shuffle import in_one_share, pair_of
from detbench.cluster.workers import Held, Workers
from detbench.engine import Matching, compute_matching
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric, counts_of
from detbench.hooks.registry import registry_with
from detbench.measure.geometry import pair_for, with_geometry_of
from detbench.schema.filters import Filter
from detbench.schema.geometries import Geometry
from detbench.schema.notes import Note, added_up
from detbench.schema.pair import Pair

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

    @classmethod
    def of(cls, metric: Choice[Metric], plugins: list[object]) -> "Recipe":
        options = {name: _absolute(value) for name, value in msgspec.structs.asdict(metric.options).items()}
        name = metric.registered.item.name
        return cls(list(map(_absolute, plugins)), name, options, metric.label, metric.geometry, metric.filter)

    def load(self) -> Choice[Metric]:
        entry = registry_with(self.plugins).metrics.get(self.name)
        options = entry.item.options(**self.options)
        return Choice(self.label, entry, options, geometry=self.geometry, filter=self.filter)


def _absolute(value: object) -> object:
    return value.absolute() if isinstance(value, Path) else value


class MetricRun:
    def __init__(self, metric: Choice[Metric], config: Config) -> None:
        item = metric.registered.item
        if item.stages is None:
            able = ", ".join(entry.item.name for entry in config.registry.metrics if entry.item.stages)
            raise InputError(
                f"{item.name} cannot run on a cluster, since it needs all the boxes in one place.",
                code="not-on-cluster",
                place=f"metrics.{metric.label}",
                remedy=f"Leave it or `cluster` out. These can: {able}.",
                setting="cluster",
            )
        self._metric = metric
        self._stages = item.stages
        self._plugins = config.plugins
        self._shares: list[Held] = []
        self._summaries: list[Held] = []

    def prepare(self, pair: Pair) -> None:
        """Learns from the pair without rows what holds for every share. A metric that refuses it does so now."""
        self._metric = with_geometry_of(pair, self._metric)
        self._recipe = Recipe.of(self._metric, self._plugins)
        pair = pair_for(pair, self._metric)
        with self._metric.registered.attribute_errors("computing its figures"):
            self._task = self._stages.task(pair, self._metric.options)
            self._notes = list(self._stages.notes(pair, self._metric.options))

    def submit(self, share: list[Held], number: int, workers: Workers) -> None:
        self._shares.append(workers.submit(_match, self._recipe, number, *share))
        self._summaries.append(workers.submit(getitem, self._shares[-1], "summary"))

    def finished(self, pair: Pair, workers: Workers) -> Choice[Metric]:
        """The metric, with its result in place of its computation."""
        metric = self._metric
        objects = np.zeros((len(self._task.range_names()), self._task.class_count), dtype=np.int64)
        matched = np.zeros(self._task.class_count, dtype=np.int64)
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        notes: list[Note] = []
        general_codes = {note.code for note in self._notes}
        with metric.registered.attribute_errors("computing its figures"):
            for summary in workers.fetch_each(self._summaries, len(self._summaries), f"the shares for {metric.label}"):
                objects += summary["objects"]
                matched += summary["matched"]
                notes += [note for note in summary["notes"] if note.code not in general_codes]
                for name, class_counts in summary["counts"].items():
                    counts[name].update(class_counts)
            curves = build_curves_on(workers, self._shares, objects, matched, self._task.protocol)
            result = self._stages.summarize(curves, pair_for(pair, metric), metric.options)
            result = replace(result, counts=counts, notes=[*added_up(notes), *self._notes])
        item = replace(metric.registered.item, compute=lambda pair, options: result)
        return replace(metric, registered=replace(metric.registered, item=item))


def _match(recipe: Recipe, number: int, *share: Any) -> dict[str, Any]:
    """Lets go of the boxes: curves need only how detections rank, and what the matched ones matched."""
    metric = recipe.load()
    stages = metric.registered.item.stages
    assert stages is not None
    options = metric.options
    with in_one_share():
        pair = pair_for(pair_of(*share), metric)
    task = stages.task(pair, options)
    matching = compute_matching(*task)
    ranked: Columns = {
        "label": matching.label.astype(np.int32),
        "score": task.detections.score[matching.row],
        "tie": _tie_keys(matching, pair, number, recipe.name),
    }
    matched = {name: column[matching.matched_position] for name, column in ranked.items()}
    matched["rank_in_image"] = matching.matched.rank_in_image.astype(np.int32)
    matched["flags"] = packed_flags(matching.matched)
    return {
        "ranked": ranked | {"in_range": np.ascontiguousarray(matching.in_range.T)},
        "matched": matched,
        "summary": {
            "objects": matching.objects,
            "matched": np.bincount(matching.matched.label, minlength=task.class_count),
            "counts": counts_of(task, pair.class_names),
            "notes": [*pair.geometry_notes, *stages.notes(pair, options)],
        },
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
