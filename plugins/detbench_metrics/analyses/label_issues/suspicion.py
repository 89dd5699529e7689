"""Rates each possible fault from 0 to 1. A confident detection speaks for one, and one that fits the label against."""

from typing import NamedTuple

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Floats, Ints
from detbench.hooks.mistakes import closest_pairs, pairs_in_images, survivors, winners

KINDS = ("missing", "wrong_class", "loose", "duplicate")
MISSING, WRONG_CLASS, LOOSE, DUPLICATE = range(len(KINDS))
NEAR = 0.2  # A detection that overlaps an object less says nothing about it.


class Tuning(NamedTuple):
    """Chosen by `benchmarks/label_issues.py --tune`, on VOC2007 alone."""

    tight_iou: float = 0.8
    """From this overlap with a detection, an object is not loose at all."""
    loose_iou: float = 0.5
    """Up to this one, it is as loose as can be."""
    distinct_iou: float = 0.7
    """Two objects that overlap no more are never duplicates."""
    same_iou: float = 0.8
    missing_weight: float = 0.8
    loose_weight: float = 0.8
    class_power: float = 0.75
    """Below 1, it lifts wrong classes, for which a modest score is evidence enough."""


class Issues(NamedTuple):
    """Rows are those of the task; -1 stands for none."""

    kind: Ints
    suspicion: Floats
    object: Ints
    detection: Ints
    twin: Ints  # the object that a duplicate repeats
    overlap: Floats  # with the detection or the twin; for a missing object, that of the nearest one

    def take(self, rows: Ints) -> "Issues":
        return Issues._make(column[rows] for column in self)


def find_issues(outcomes: engine.Outcomes, min_suspicion: float, tuning: Tuning) -> Issues:
    """By falling suspicion, with at most one issue for each object."""
    scene = _Scene(outcomes, tuning)
    of_objects = _joined([scene.wrong_classes(), scene.loose_objects(), scene.duplicates()])
    position = np.arange(len(of_objects.kind))
    most_suspect = winners(of_objects.object, of_objects.suspicion, position, len(outcomes.task.objects))
    issues = _joined([of_objects.take(most_suspect), scene.missing_objects(min_suspicion)])
    issues = issues.take(np.flatnonzero(issues.suspicion >= min_suspicion))
    return issues.take(np.argsort(-issues.suspicion, kind="stable"))


class _Scene:
    def __init__(self, outcomes: engine.Outcomes, tuning: Tuning) -> None:
        self.outcomes = outcomes
        self.tuning = tuning
        task = outcomes.task
        self.task = task
        (self.iou,) = task.protocol.thresholds
        self.score = _as_chances(task.detections.score)
        near = pairs_in_images(task, min(NEAR, self.iou), False, np.flatnonzero(outcomes.tp | outcomes.fp))
        self.near = _where(near, ~task.objects.region[near.object])
        is_same_class = task.detections.label[self.near.detection] == task.objects.label[self.near.object]
        self.same_class = _where(self.near, is_same_class)
        self.other_class = _where(self.near, ~is_same_class)
        tp = np.flatnonzero(outcomes.tp)
        self.tp_score = self._highest(outcomes.object[tp], self.score[tp])  # (objects,): 0 for a missed one

    def wrong_classes(self) -> Issues:
        """An FP of another class covers the object, and no confident detection of its own class does."""
        pairs = self.other_class
        pairs = _where(pairs, self.outcomes.fp[pairs.detection] & (pairs.overlap >= self.iou))
        pairs = closest_pairs(pairs, len(self.score))
        score = self.score[pairs.detection]
        lead = np.maximum(score - self.tp_score[pairs.object], 0)
        return self._of_pairs(WRONG_CLASS, pairs, lead**self.tuning.class_power * pairs.overlap)

    def loose_objects(self) -> Issues:
        """A detection of its class fits the object badly, and none fits it well."""
        pairs = closest_pairs(self.same_class, len(self.score))
        fit = _ramp(pairs.overlap, self.tuning.loose_iou, self.tuning.tight_iou)
        score = self.score[pairs.detection]
        best_fit = self._highest(pairs.object, score * fit)
        suspicion = self.tuning.loose_weight * score * (1 - fit) * (1 - best_fit[pairs.object])
        return self._of_pairs(LOOSE, pairs, suspicion)

    def duplicates(self) -> Issues:
        """Two objects of a class nearly coincide, and at most one has a confident detection."""
        objects = self.task.objects
        as_detections = engine.Detections(objects.image, objects.label, objects.shapes, self.tp_score)
        counted = np.flatnonzero(~objects.ignored)
        pairs = pairs_in_images(self.task._replace(detections=as_detections), self.tuning.distinct_iou, True, counted)
        pairs = _where(pairs, (pairs.detection < pairs.object) & ~objects.ignored[pairs.object])
        twin, later, overlap = pairs
        both_detected = np.minimum(self.tp_score[twin], self.tp_score[later])
        suspicion = _ramp(overlap, self.tuning.distinct_iou, self.tuning.same_iou) * (1 - both_detected)
        return Issues(np.full(len(later), DUPLICATE), suspicion, later, np.full(len(later), -1), twin, overlap)

    def missing_objects(self, min_suspicion: float) -> Issues:
        """An FP that no object accounts for. Of several on one spot, the most confident stands for all."""
        nearest = closest_pairs(self.near, len(self.score))
        overlap = np.zeros_like(self.score)
        overlap[nearest.detection] = nearest.overlap
        is_unexplained = self.outcomes.fp & (overlap < self.iou)
        beside_missed = self.same_class.detection[self.outcomes.missed[self.same_class.object]]
        is_unexplained[beside_missed] = False  # That object is loose, rather.
        suspicion = self.tuning.missing_weight * self.score * (1 - overlap)
        rows = self._best_on_each_spot(np.flatnonzero(is_unexplained & (suspicion >= min_suspicion)))
        none = np.full(len(rows), -1)
        return Issues(np.full(len(rows), MISSING), suspicion[rows], none, rows, none, overlap[rows])

    def _best_on_each_spot(self, rows: Ints) -> Ints:
        detections = self.task.detections.take(rows)
        never = np.zeros(len(rows), dtype=np.bool_)
        spots = engine.Objects(
            detections.image, detections.label, detections.shapes, detections.areas(), never, never, never
        )
        pairs = pairs_in_images(self.task._replace(objects=spots, detections=detections), self.iou, False)
        return rows[survivors(pairs, detections.score)]

    def _highest(self, object_rows: Ints, values: Floats) -> Floats:
        highest = np.zeros(len(self.task.objects))
        np.maximum.at(highest, object_rows, values)
        return highest

    def _of_pairs(self, kind: int, pairs: engine.Pairs, suspicion: Floats) -> Issues:
        no_twin = np.full(len(suspicion), -1)
        issues = Issues(np.full_like(no_twin, kind), suspicion, pairs.object, pairs.detection, no_twin, pairs.overlap)
        return issues.take(np.flatnonzero(~self.task.objects.ignored[pairs.object]))


def _as_chances(score: Floats) -> Floats:
    """Scores outside 0 to 1, such as percentages or logits, are scaled into that range."""
    low = score.min(initial=0)
    scaled: Floats = (score / 2 - low / 2) / (score.max(initial=1) / 2 - low / 2)  # Halves cannot overflow.
    return scaled


def _ramp(values: Floats, low: float, high: float) -> Floats:
    """0 up to `low`, and 1 from `high`."""
    return np.interp(values, [low, high], [0, 1])


def _where(pairs: engine.Pairs, keep: Flags) -> engine.Pairs:
    return pairs.take(np.flatnonzero(keep))


def _joined(parts: list[Issues]) -> Issues:
    return Issues(*map(np.concatenate, zip(*parts, strict=True)))
