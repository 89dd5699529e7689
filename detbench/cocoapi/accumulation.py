"""The three arrays of `eval`. Each maxDets is worked out when it is needed: the usual summary needs little of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import places_in_runs, repeat_indices, run_starts
from detbench.cocoapi.batch import Entries
from detbench.cocoapi.groups import is_match
from detbench.cocoapi.rules import protocol_of
from detbench.cocoapi.settings import Settings
from detbench.engine import Curves, Matching, Task, compute_curves, compute_matching, rank_order
from detbench.engine.curves import MatchedDetections, build_curves

Kind = Literal["precision", "recall", "scores"]
KINDS: tuple[Kind, ...] = ("precision", "recall", "scores")
UNDEFINED = -1.0


class ScoredCurves(NamedTuple):
    curves: Curves
    tp: Flags  # (ranges, thresholds, matched)
    matched_score: Floats  # (matched,)
    label: Ints  # (detections,): by class and then by rank
    score: Floats  # (detections,)

    def sample(self, kind: Kind, recalls: Floats) -> Floats:
        curves = self.curves
        if kind == "recall":
            return curves.recall()[0]  # type: ignore[no-any-return]
        if kind == "precision":
            return curves.precision_at(recalls)
        # Each TP's confidence score takes the place of its precision.
        tp_scores = np.broadcast_to(self.matched_score, self.tp.shape)[self.tp]
        start = np.cumsum(curves.tp).reshape(curves.tp.shape) - curves.tp
        scores = replace(curves, start=start, envelope=tp_scores).precision_at(recalls)
        # A recall of 0 is reached at the first detection, whether or not that is a TP.
        top_scores = np.zeros(curves.objects.shape[1])
        first = run_starts(self.label)
        top_scores[self.label[first]] = self.score[first]
        scores[..., recalls <= 0] = np.where(curves.objects > 0, top_scores, np.nan)[:, None, :, None]
        return scores


class Accumulation(ABC):
    def __init__(self, recalls: Floats, limits: Sequence[int], evaluated_limit: int) -> None:
        self.recalls = recalls
        self.limits = list(limits)
        self._evaluated_limit = evaluated_limit
        self._values: dict[tuple[Kind, int], Floats] = {}
        self._curves_by_limit: dict[int, ScoredCurves] = {}

    @abstractmethod
    def _curves_within(self, limit: int) -> ScoredCurves:
        """With at most so many detections of each image and class."""

    def _compute(self, kind: Kind, limit: int) -> Floats:
        """(ranges, thresholds, classes, recalls), without the last axis for recall. NaN where undefined."""
        if limit not in self._curves_by_limit:
            self._curves_by_limit[limit] = self._curves_within(limit)
        return self._curves_by_limit[limit].sample(kind, self.recalls)

    def values(self, kind: Kind, limit_number: int) -> Floats:
        """`eval[kind][..., limit_number]`, but with NaN where undefined."""
        limit = self.limits[limit_number]
        if (kind, limit) not in self._values:
            values = self._compute(kind, min(limit, self._evaluated_limit))
            self._values[kind, limit] = values if limit <= self._evaluated_limit else np.full_like(values, np.nan)
        return np.moveaxis(self._values[kind, limit], (0, 2), (-1, -2))

    def array(self, kind: Kind) -> Floats:
        by_limit = [self.values(kind, number) for number in range(len(self.limits))]
        array = np.stack(by_limit, axis=-1, out=np.empty((*by_limit[0].shape, len(by_limit))))
        array[np.isnan(array)] = UNDEFINED
        return array


class OfTask(Accumulation):
    """The summary needs only the curves. Keeping the matches would slow it, so `eval` matches again."""

    def __init__(self, task: Task, recalls: Floats, limits: Sequence[int]) -> None:
        (largest,) = task.protocol.max_detections
        super().__init__(recalls, limits, largest)
        self._recall_limits = sorted({largest, *(min(limit, largest) for limit in limits)})
        self._task = task
        protocol = replace(task.protocol, max_detections=tuple(self._recall_limits))
        self._curves = compute_curves(*task._replace(protocol=protocol))

    def _compute(self, kind: Kind, limit: int) -> Floats:
        if kind == "recall":
            return self._curves.recall()[self._recall_limits.index(limit)]  # type: ignore[no-any-return]
        if kind == "precision" and limit == self._evaluated_limit > 0:
            return self._curves.precision_at(self.recalls)
        return super()._compute(kind, limit)

    def _curves_within(self, limit: int) -> ScoredCurves:
        matching, rank_in_image = self._matching
        curves = self._curves
        if not (is_within := rank_in_image < limit).all():
            matching = matching.where(is_within)
            curves = matching.curves()
        score = self._task.detections.score[matching.row]
        return ScoredCurves(curves, matching.matched.tp, score[matching.matched_position], matching.label, score)

    @cached_property
    def _matching(self) -> tuple[Matching, Ints]:
        matching = compute_matching(*self._task)
        return matching, matching.rank_in_image()


class OfEntries(Accumulation):
    """For `evalImgs` that a caller has made or read. Each (class, size range) is a class of its own to the engine."""

    def __init__(self, entries: Entries, settings: Settings, recalls: Floats, limits: Sequence[int]) -> None:
        super().__init__(recalls, limits, settings.limit)
        class_count, range_count, image_count = entries.shape
        self._axes = (class_count, range_count)
        self._epsilon = protocol_of(settings.thresholds).epsilon
        listed = entries.ravel().tolist()
        positions = np.array([position for position, entry in enumerate(listed) if entry is not None], dtype=np.int64)
        records = [listed[position].copy() for position in positions.tolist()]
        entry_label = positions // max(image_count, 1)
        counted = [len(record["gtIgnore"]) - np.count_nonzero(record["gtIgnore"]) for record in records]
        self._objects = np.bincount(entry_label, counted, class_count * range_count).astype(np.int64)

        entry = repeat_indices(np.array([len(record["dtScores"]) for record in records], dtype=np.int64))
        score = np.array([score for record in records for score in record["dtScores"]], dtype=np.float64)
        order = rank_order(entry_label[entry], score)
        no_detections = np.empty((len(settings.thresholds), 0), dtype=np.bool_)
        match_ids = np.hstack([no_detections, *(record["dtMatches"] for record in records)])
        ignored = np.hstack([no_detections, *(record["dtIgnore"] for record in records)]).astype(np.bool_)
        tp = is_match(match_ids) & ~ignored  # (thresholds, detections)
        in_range = np.ones((1, len(entry)), dtype=np.bool_)
        detections = MatchedDetections(entry_label[entry], places_in_runs(entry), in_range, tp[None], ignored[None])
        self._detections = detections.take(order)
        self._score = score[order]

    def _curves_within(self, limit: int) -> ScoredCurves:
        rows = np.flatnonzero(self._detections.rank_in_image < limit)
        kept = self._detections.take(rows)
        above = places_in_runs(kept.label) + 1
        curves = build_curves(kept, above[None], self._objects[None], [limit], self._epsilon)
        score = self._score[rows]
        return ScoredCurves(curves, kept.tp, score, kept.label, score)

    def _compute(self, kind: Kind, limit: int) -> Floats:
        (values,) = super()._compute(kind, limit)  # (thresholds, classes x ranges, ...)
        by_range: Floats = np.moveaxis(values.reshape(len(values), *self._axes, *values.shape[2:]), 2, 0)
        return by_range
