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
from detbench.cluster.notes import added_up
from detbench.cluster.parts import Columns
from detbench.cluster.shuffle import pair_of
from detbench.cluster.workers import Held, Workers
from detbench.engine import Matching, Task, compute_matching
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric, Stages, counts_of
from detbench.hooks.registry import registry_with
from detbench.schema.pair import Pair

SHARE_BITS = 32


@dataclass(frozen=True)
class Recipe:
    """A metric as a worker can load it for itself: one from a local plugin cannot be pickled."""

    plugins: list[object]
    name: str
    options: dict[str, object]

    def load(self) -> tuple[Stages, Any]:
        metric = registry_with(self.plugins).metrics.get(self.name).item
        assert metric.stages is not None
        return metric.stages, metric.options(**self.options)


def _absolute(value: object) -> object:
    return value.absolute() if isinstance(value, Path) else value


class MetricRun:
    def __init__(self, metric: Choice[Metric], config: Config) -> None:
        item = metric.registered.item
        if item.stages is None:
            able = ", ".join(own.item.name for own in config.registry.metrics if own.item.stages)
            raise InputError(
                f"metrics.{metric.label}: {item.name} cannot run on a cluster, since it needs all the boxes in one "
                f"place. Leave it or `cluster` out. These can: {able}.",
                code="not-on-cluster",
            )
        options = {name: _absolute(own) for name, own in msgspec.structs.asdict(metric.options).items()}
        self._metric, self._stages = metric, item.stages
        self._recipe = Recipe(list(map(_absolute, config.plugins)), item.name, options)
        self._matched: list[Held] = []
        self._summaries: list[Held] = []

    def prepare(self, pair: Pair) -> None:
        """Learns from the pair without rows what holds for every share. A metric that refuses it does so now."""
        with self._metric.registered.attribute_errors("computing its figures"):
            self._task = self._stages.task(pair, self._metric.options)
            self._notes = list(self._stages.notes(pair, self._metric.options))

    def submit(self, share: list[Held], number: int, workers: Workers) -> None:
        self._matched.append(workers.submit(_match, self._recipe, number, *share))
        self._summaries.append(workers.submit(getitem, self._matched[-1], "summary"))

    def finished(self, pair: Pair, workers: Workers) -> Choice[Metric]:
        """The metric, with its result in place of its computation."""
        metric, task = self._metric, self._task
        objects = np.zeros((len(task.protocol.bands), task.class_count), dtype=np.int64)
        takers = np.zeros(task.class_count, dtype=np.int64)
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        notes, general = [], {note.code for note in self._notes}
        with metric.registered.attribute_errors("computing its figures"):
            for summary in workers.fetch_each(self._summaries, len(self._summaries), f"the shares for {metric.label}"):
                objects += summary["objects"]
                takers += summary["takers"]
                notes.append([note for note in summary["notes"] if note.code not in general])
                for name, own in summary["counts"].items():
                    counts[name].update(own)
            curves = build_curves_on(workers, self._matched, objects, takers, task.protocol)
            result = self._stages.summarize(curves, pair, metric.options)
            result = replace(result, counts=counts, notes=[*added_up(notes), *self._notes])
        item = replace(metric.registered.item, compute=lambda pair, options: result)
        return replace(metric, registered=replace(metric.registered, item=item))


def _match(recipe: Recipe, number: int, *share: Any) -> dict[str, Any]:
    """Lets go of the boxes: curves need only how detections rank, and what the takers took."""
    (stages, options), pair = recipe.load(), pair_of(*share)
    task = stages.task(pair, options)
    matching = compute_matching(*task)
    ranked: Columns = {
        "label": matching.label.astype(np.int32),
        "score": task.detections.score[matching.row],
        "tie": _tie_keys(matching, task, pair, number, recipe.name),
    }
    takers = {name: column[matching.taker_rank] for name, column in ranked.items()}
    return {
        "ranked": ranked | {"in_band": np.ascontiguousarray(matching.in_band.T)},
        "takers": takers | {"place": matching.takers.place.astype(np.int32), "flags": packed_flags(matching.takers)},
        "summary": {
            "objects": matching.objects,
            "takers": np.bincount(matching.takers.label, minlength=task.class_count),
            "counts": counts_of(task, pair.class_names),
            "notes": list(stages.notes(pair, options)),
        },
    }


def _tie_keys(matching: Matching, task: Task, pair: Pair, share: int, metric: str) -> Ints:
    """(ranked,): numbers that order equal scores across all shares, as the protocol does on one machine."""
    if task.protocol.equal_scores == "image":  # Shares are in image order.
        return np.arange(len(matching.row), dtype=np.int64) + (share << SHARE_BITS)
    found = pair.detections
    if not (np.array_equal(task.detections.image, found.image) and np.array_equal(task.detections.score, pair.scores)):
        raise InputError(
            f"{metric} cannot run on a cluster: it ranks equal scores by row, but drops or reorders rows first. "
            "Leave it or `cluster` out.",
            code="not-on-cluster",
        )
    assert found.places is not None
    return np.asarray(found.places.number)[matching.row]
