"""Gives each detection its type of error, by TIDE's rules."""

from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench import engine
from detbench.hooks.helpers import Flags, Floats, Ints
from detbench_metrics.shared.judging import judge


class Kind(IntEnum):
    Cls = 0
    Loc = 1
    Both = 2
    Dupe = 3
    Bkg = 4
    Hit = 5


class Diagnosis(NamedTuple):
    kind: NDArray[np.int8]  # (detections,)
    excused: Flags  # (detections,): an error that AP ignores
    promoted: Ints  # the rows, rising, of the Cls and Loc errors that a fix turns into hits
    promoted_label: Ints  # the class of the object that each would then find
    missed_label: Ints  # the class of each object that neither a hit nor a fix finds


def diagnose(task: engine.Task, background_iou: float) -> Diagnosis:
    """The detections must be in image order. Images are independent, so they are worked in parts that fit the cache."""
    objects, detections = task.objects.take(np.argsort(task.objects.image, kind="stable")), task.detections
    step = len(detections.image) // engine.part_count(len(detections.image)) + 1
    first_images = detections.image[step::step]
    object_rows, rows = (
        np.split(np.arange(len(side.image)), np.searchsorted(side.image, first_images))
        for side in (objects, detections)
    )

    def work(object_rows: Ints, rows: Ints) -> Diagnosis:
        own = task._replace(objects=objects.take(object_rows), detections=detections.take(rows))
        part = _diagnose_part(own, background_iou)
        return part._replace(promoted=rows[part.promoted])

    parts = engine.map_in_threads(lambda own: work(*own), zip(object_rows, rows, strict=True))
    return Diagnosis(*map(np.concatenate, zip(*parts, strict=True)))


def _diagnose_part(task: engine.Task, background_iou: float) -> Diagnosis:
    """A detection gets the first type that fits, so each step looks only at those that are still open."""
    detections, (iou,) = task.detections, task.protocol.thresholds
    objects = task.objects.take(np.flatnonzero(~task.objects.ignored))
    counted = task._replace(objects=objects, protocol=replace(task.protocol, equal_overlaps="first"))
    kind = np.full(len(detections.label), Kind.Bkg, dtype=np.int8)

    own = _closest(_pairs(counted, background_iou, same_class=True), len(kind))
    judged = judge(counted, np.sort(own.detection[own.overlap >= iou]))
    kind[judged.row] = Kind.Dupe
    loose = own.take(np.flatnonzero(own.overlap <= iou))
    kind[loose.detection] = Kind.Loc
    kind[judged.row[judged.hit]] = Kind.Hit

    still_open = np.flatnonzero((kind == Kind.Bkg) | (kind == Kind.Dupe))
    near = _pairs(counted, background_iou, same_class=False, rows=still_open)
    touching = near.detection[near.overlap > background_iou]
    kind[touching[kind[touching] == Kind.Bkg]] = Kind.Both
    near = near.take(np.flatnonzero(near.overlap >= iou))
    other = near.take(np.flatnonzero(detections.label[near.detection] != objects.label[near.object]))
    other = _closest(other, len(kind))
    kind[other.detection] = Kind.Cls

    aimed_at = np.full(len(kind), -1)
    aimed_at[loose.detection], aimed_at[other.detection] = loose.object, other.object
    aimed_at[kind == Kind.Hit] = -1
    missed = judged.missed()
    promoted = _best_for_each(aimed_at, missed, detections.score)
    missed[aimed_at[promoted]] = False
    excused = _excused(task) & (kind != Kind.Hit)
    return Diagnosis(kind, excused, promoted, objects.label[aimed_at[promoted]], objects.label[missed])


def _pairs(task: engine.Task, least: float, same_class: bool, rows: Ints | None = None) -> engine.Pairs:
    """The overlaps within each image, of all detections or of those in `rows`."""
    objects, detections, class_count, protocol = task
    sides = (detections if rows is None else detections.take(rows), objects)
    found, truth = (protocol.overlap.rectangles(side.boxes) for side in sides)
    found_group, truth_group = (side.image * class_count + side.label if same_class else side.image for side in sides)
    pairs = protocol.overlap.pairs(found, found_group, truth, truth_group, objects.region, least)
    return pairs if rows is None else pairs._replace(detection=rows[pairs.detection])


def _winners(group: Ints, merit: Floats, position: Ints, group_count: int) -> Ints:
    """Of each group's items, the one with the most merit and, among equals, the lowest position."""
    most = np.full(group_count, -np.inf)
    np.maximum.at(most, group, merit)
    best = np.flatnonzero(merit == most[group])
    group, position = group[best], position[best]
    lowest = np.full(group_count, np.iinfo(np.int64).max)
    np.minimum.at(lowest, group, position)
    first: Flags = position == lowest[group]
    return best[first]


def _closest(pairs: engine.Pairs, detection_count: int) -> engine.Pairs:
    """One pair for each detection that has any."""
    return pairs.take(_winners(pairs.detection, pairs.overlap, pairs.object, detection_count))


def _best_for_each(aimed_at: Ints, missed: Flags, score: Floats) -> Ints:
    """The rows, rising, of the detections with the top score among those aimed at one missed object."""
    rows = np.flatnonzero(np.append(missed, False)[aimed_at])  # -1 is the last.
    return rows[_winners(aimed_at[rows], score[rows], rows, len(missed))]


def _excused(task: engine.Task) -> Flags:
    """(detections,): counts neither way unless it is a hit."""
    (iou,), optional = task.protocol.thresholds, task.detections.optional
    excused = np.zeros(len(task.detections.label), dtype=np.bool_) if optional is None else optional.copy()
    ignored = task.objects.take(np.flatnonzero(task.objects.ignored))
    rows = np.flatnonzero(np.isin(task.detections.image, ignored.image))
    pairs = _pairs(task._replace(objects=ignored), iou, same_class=True, rows=rows)
    # Unlike COCO, TIDE wants a crowd to cover more than the threshold.
    excused[pairs.detection[(pairs.overlap > iou) | ~ignored.region[pairs.object]]] = True
    return excused
