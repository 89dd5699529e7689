"""Runs one metric: has each share matched or counted, and the metric sum them all up."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import getitem
from typing import Any

import numpy as np

from detbench.api.config import Config
from detbench.base.errors import InputError
from detbench.cluster.curves import build_curves_on
from detbench.cluster.matching import Recipe, measure_slices, slice_examples, survey_share
from detbench.cluster.parts import stacked
from detbench.cluster.workers import Held, Workers
from detbench.engine import Curves
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric, Stages
from detbench.measure.geometry import pair_for, with_geometry_of
from detbench.measure.plain import plain_result
from detbench.measure.selections import Kind, Selection, selections
from detbench.measure.slices import Counts, as_slice, batches, slices_for, summarized
from detbench.schema.notes import Note, added_up
from detbench.schema.pair import Pair
from detbench.schema.result import MetricResult, Slice

Summaries = list[dict[str, Any]]  # one a share


def run_of(metric: Choice[Metric], config: Config) -> "MetricRun":
    item = metric.registered.item
    if item.stages is not None:
        return _StagesRun(metric, config, item.stages)
    if item.tally is not None:
        return _TallyRun(metric, config)
    able = ", ".join(entry.item.name for entry in config.registry.metrics if entry.item.stages or entry.item.tally)
    raise InputError(
        f"{item.name} cannot run on a cluster, since it needs all the boxes in one place.",
        code="not-on-cluster",
        place=f"metrics.{metric.label}",
        remedy=f"Leave it or `cluster` out. These can: {able}.",
        setting="cluster",
    )


class MetricRun(ABC):
    def __init__(self, metric: Choice[Metric], config: Config) -> None:
        self._metric = metric
        self._plugins = config.plugins
        self._notes: list[Note] = []  # those that hold for every share
        self._shares: list[Held] = []
        self._summaries: list[Held] = []
        self._rows: list[list[Held]] = []  # of each share, kept only for slices

    @abstractmethod
    def _whole(self, shares: list[Held], summaries: Summaries, workers: Workers) -> MetricResult: ...

    @abstractmethod
    def _slice(self, kind: Kind, shares: list[Held], summaries: Summaries, workers: Workers) -> MetricResult:
        """In plain values."""

    def prepare(self, pair: Pair) -> None:
        """Learns from the pair without rows what holds for every share. A metric that refuses it does so now."""
        self._metric = with_geometry_of(pair, self._metric)
        self.recipe = Recipe.of(self._metric, self._plugins)
        self._pair = pair_for(pair, self._metric)
        selections(self._pair, self._metric.slices)  # Refuses an unknown attribute.

    def survey(self, shares: Iterable[list[Held]], workers: Workers) -> Iterable[list[Held]]:
        """Learns from the shares what each must know of the others. Returns them, since they may be an iterator."""
        return shares

    def add(self, kept: Held, share: list[Held], workers: Workers) -> None:
        """Takes what `measure_share` has kept for this metric."""
        self._shares.append(kept)
        self._summaries.append(workers.submit(getitem, kept, "summary"))
        if self._metric.slices:
            self._rows.append(share)

    def finished(self, workers: Workers) -> Choice[Metric]:
        """The metric, with its result in place of its computation."""
        metric = self._metric
        general_codes = {note.code for note in self._notes}
        with metric.registered.attribute_errors("computing its figures"):
            summaries = self._fetched(self._summaries, workers)
            notes = [note for summary in summaries for note in summary["notes"] if note.code not in general_codes]
            result = self._whole(self._shares, summaries, workers)
            slices, slice_notes = self._slices(workers) if metric.slices else ({}, [])
            result = replace(result, notes=[*added_up(notes), *result.notes, *slice_notes], slices=slices)
        item = replace(metric.registered.item, compute=lambda pair, options: result, geometries=[self._pair.geometry])
        return replace(metric, registered=replace(metric.registered, item=item), slices=())

    def _slices(self, workers: Workers) -> tuple[dict[str, Slice], list[Note]]:
        recipe = workers.hold(self.recipe)
        examples = self._fetched([workers.submit(slice_examples, recipe, *rows) for rows in self._rows], workers)
        with_examples = replace(self._pair, truth=self._pair.truth.with_columns(stacked(examples), None))
        chosen, notes = slices_for(with_examples, self._metric)
        slices = {}
        for selection, shares in self._matched_slices(chosen, recipe, workers):
            summaries = self._fetched([workers.submit(getitem, share, "summary") for share in shares], workers)
            result = self._slice(selection.kind, shares, summaries, workers)
            sizes = np.sum([summary["sizes"] for summary in summaries], axis=0).tolist()
            slices[selection.name] = as_slice(result, selection, sizes, len(chosen))
        self._rows.clear()
        return slices, notes

    def _matched_slices(
        self, chosen: Sequence[Selection], recipe: Held, workers: Workers
    ) -> Iterator[tuple[Selection, list[Held]]]:
        """Each slice's part of every share. A batch is matched only when its turn comes, which bounds the memory."""
        for batch in batches(chosen):
            names = [selection.name for selection in batch]
            shares = [
                workers.submit(measure_slices, recipe, number, batch[0].kind, names, *rows)
                for number, rows in enumerate(self._rows)
            ]
            for position, selection in enumerate(batch):
                yield selection, [workers.submit(getitem, share, position) for share in shares]

    def _fetched(self, held: list[Held], workers: Workers) -> list[Any]:
        return list(workers.fetch_each(held, len(held), f"the shares for {self._metric.label}"))


class _TallyRun(MetricRun):
    def _whole(self, shares: list[Held], summaries: Summaries, workers: Workers) -> MetricResult:
        tally = self._metric.registered.item.tally
        assert tally is not None
        result = tally.summarize([summary["tally"] for summary in summaries], self._pair, self._metric.options)
        return replace(result, counts=_total_counts(summaries)) if result.per_class and not result.counts else result

    def _slice(self, kind: Kind, shares: list[Held], summaries: Summaries, workers: Workers) -> MetricResult:
        return plain_result(self._whole(shares, summaries, workers), self._metric, self._pair)


class _StagesRun(MetricRun):
    def __init__(self, metric: Choice[Metric], config: Config, stages: Stages) -> None:
        super().__init__(metric, config)
        self._stages = stages

    def prepare(self, pair: Pair) -> None:
        super().prepare(pair)
        with self._metric.registered.attribute_errors("computing its figures"):
            prepared, _ = self._stages.prepare(self._pair, self._metric.options)
            self._protocol = self._stages.task(prepared, self._metric.options).protocol
        self.recipe = replace(self.recipe, ranks_by_row=self._protocol.equal_scores == "row")

    def survey(self, shares: Iterable[list[Held]], workers: Workers) -> Iterable[list[Held]]:
        options = self._metric.options
        with self._metric.registered.attribute_errors("computing its figures"):
            if self._stages.survey:
                shares = list(shares)
                surveys = self._fetched([workers.submit(survey_share, self.recipe, *rows) for rows in shares], workers)
                self.recipe = replace(self.recipe, surveys=surveys)
            self._pair, notes = self._stages.expand(self._pair, options, self.recipe.surveys)
            self._notes = [*notes, *self._stages.notes(self._pair, options)]
        return shares

    def _whole(self, shares: list[Held], summaries: Summaries, workers: Workers) -> MetricResult:
        curves, counts = self._added_up(shares, summaries, workers)
        result = self._stages.summarize(curves, self._pair, self._metric.options)
        return replace(result, counts=counts, notes=self._notes)

    def _slice(self, kind: Kind, shares: list[Held], summaries: Summaries, workers: Workers) -> MetricResult:
        curves, counts = self._added_up(shares, summaries, workers)
        return summarized(curves, counts, kind, self._pair, self._metric)

    def _added_up(self, shares: list[Held], summaries: Summaries, workers: Workers) -> tuple[Curves, Counts]:
        objects = np.sum([summary["objects"] for summary in summaries], axis=0)
        matched = np.sum([summary["matched"] for summary in summaries], axis=0)
        return build_curves_on(workers, shares, objects, matched, self._protocol), _total_counts(summaries)


def _total_counts(summaries: Summaries) -> Counts:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for summary in summaries:
        for name, class_counts in summary["counts"].items():
            counts[name].update(class_counts)
    return counts
