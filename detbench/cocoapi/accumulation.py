"""The three arrays of `eval`. Each maxDets is worked out when it is needed: the usual summary needs little of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.sorting import places_in_runs, repeat_indices, run_starts
from detbench.cocoapi.batch import Entries
from detbench.cocoapi.groups import is_match
from detbench.engine import Curves, Matching, Protocol, Task, compute_curves, compute_matching, rank_order
from detbench.engine.curves import MatchedDetections, build_curves

Kind = Literal["precision", "recall", "scores"]
KINDS: tuple[Kind, ...] = ("precision", "recall", "scores")
UNDEFINED = -1.0


class ScoredCurves(NamedTuple):
    curves: Curves
    tp_scores: Floats  # laid out as the curves' envelope
    top_scores: Floats  # (classes,): that of the best detection, even if it is ignored; 0 if there is none

    @classmethod
    def of(
        cls, curves: Curves, matched: MatchedDetections, matched_score: Floats, label: Ints, score: Floats
    ) -> "ScoredCurves":
        """`label` and `score` are of all detections, by class and then by rank."""
        top_scores = np.zeros(curves.objects.shape[1])
        first = run_starts(label)
        top_scores[label[first]] = score[first]
        return cls(curves, np.broadcast_to(matched_score, matched.tp.shape)[matched.tp], top_scores)

    def scores_at(self, recalls: Floats) -> Floats:
        """As `Curves.precision_at`. A recall of 0 is reached at the first detection, whether or not that is a TP."""
        scores = replace(self.curves, envelope=self.tp_scores).precision_at(recalls)
        at_zero = np.where(self.curves.objects > 0, self.top_scores, np.nan)
        scores[..., recalls <= 0] = at_zero[:, None, :, None]
        return scores


class Accumulation(ABC):
    def __init__(self, recalls: Floats, limits: Sequence[int], most: int) -> None:
        self.recalls = recalls
        self.limits = list(limits)
        self._most = most  # the maxDets of `evaluate`
        self._known: dict[tuple[Kind, int], Floats] = {}

    @abstractmethod
    def _compute(self, kind: Kind, limit: int) -> Floats:
        """(ranges, thresholds, classes, recalls), without the last axis for recall. NaN where undefined."""

    def at(self, kind: Kind, limit_number: int) -> Floats:
        """`eval[kind][..., limit_number]`, but with NaN where undefined."""
        limit = self.limits[limit_number]
        if (kind, limit) not in self._known:
            values = self._compute(kind, min(limit, self._most))
            self._known[kind, limit] = values if limit <= self._most else np.full_like(values, np.nan)
        values = self._known[kind, limit]
        return values.transpose(1, 2, 0) if kind == "recall" else values.transpose(1, 3, 2, 0)

    def array(self, kind: Kind) -> Floats:
        values = np.ascontiguousarray(np.stack([self.at(kind, number) for number in range(len(self.limits))], axis=-1))
        values[np.isnan(values)] = UNDEFINED
        return values

    def _sample(self, scored: ScoredCurves, kind: Kind) -> Floats:
        if kind == "recall":
            return scored.curves.recall()[0]  # type: ignore[no-any-return]
        return scored.scores_at(self.recalls) if kind == "scores" else scored.curves.precision_at(self.recalls)


class OfTask(Accumulation):
    def __init__(self, task: Task, recalls: Floats, limits: Sequence[int]) -> None:
        (most,) = task.protocol.max_detections
        super().__init__(recalls, limits, most)
        self._counted_limits = sorted({most, *(min(limit, most) for limit in limits)})
        self._task = task._replace(protocol=replace(task.protocol, max_detections=tuple(self._counted_limits)))
        self._curves = compute_curves(*self._task)
        self._scored: dict[int, ScoredCurves] = {}

    def _compute(self, kind: Kind, limit: int) -> Floats:
        if kind == "recall":
            return self._curves.recall()[self._counted_limits.index(limit)]  # type: ignore[no-any-return]
        if kind == "precision" and limit == self._most > 0:
            return self._curves.precision_at(self.recalls)
        if limit not in self._scored:
            matching, rank_in_image = self._matching
            if not (is_within := rank_in_image < limit).all():
                matching = matching.where(is_within)
            score = self._task.detections.score[matching.row]
            matched_score = score[matching.matched_position]
            self._scored[limit] = ScoredCurves.of(
                matching.curves(), matching.matched, matched_score, matching.label, score
            )
        return self._sample(self._scored[limit], kind)

    @cached_property
    def _matching(self) -> tuple[Matching, Ints]:
        matching = compute_matching(*self._task)
        return matching, matching.rank_in_image()


class OfEntries(Accumulation):
    """For `evalImgs` that a caller has made or read. Each (class, size range) is a class of its own to the engine."""

    def __init__(self, entries: Entries, protocol: Protocol, recalls: Floats, limits: Sequence[int], most: int) -> None:
        super().__init__(recalls, limits, most)
        class_count, range_count, image_count = entries.shape
        self._axes = (class_count, range_count)
        self._epsilon = protocol.epsilon
        listed = entries.ravel().tolist()
        positions = np.array([position for position, entry in enumerate(listed) if entry is not None], dtype=np.int64)
        records = [listed[position].copy() for position in positions.tolist()]
        entry_label = positions // max(image_count, 1)
        counted = [len(record["gtIgnore"]) - np.count_nonzero(record["gtIgnore"]) for record in records]
        self._objects = np.bincount(entry_label, counted, class_count * range_count).astype(np.int64)

        entry = repeat_indices(np.array([len(record["dtScores"]) for record in records], dtype=np.int64))
        score = np.array([score for record in records for score in record["dtScores"]], dtype=np.float64)
        order = rank_order(entry_label[entry], score)
        no_detections = np.empty((len(protocol.thresholds), 0), dtype=np.bool_)
        marks, ignored = (
            np.hstack([no_detections, *(record[key] for record in records)])[None, :, order]
            for key in ("dtMatches", "dtIgnore")
        )
        ignored = ignored.astype(np.bool_)
        every = np.ones((1, len(order)), dtype=np.bool_)
        self._score = score[order]
        self._detections = MatchedDetections(
            entry_label[entry][order], places_in_runs(entry)[order], every, is_match(marks) & ~ignored, ignored
        )
        self._scored: dict[int, ScoredCurves] = {}

    def _compute(self, kind: Kind, limit: int) -> Floats:
        if limit not in self._scored:
            rows = np.flatnonzero(self._detections.rank_in_image < limit)
            kept = self._detections.take(rows)
            above = places_in_runs(kept.label) + 1
            curves = build_curves(kept, above[None], self._objects[None], [limit], self._epsilon)
            self._scored[limit] = ScoredCurves.of(curves, kept, self._score[rows], kept.label, self._score[rows])
        (values,) = self._sample(self._scored[limit], kind)  # (thresholds, classes x ranges, ...)
        by_range: Floats = np.moveaxis(values.reshape(len(values), *self._axes, *values.shape[2:]), 2, 0)
        return by_range
