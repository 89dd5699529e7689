"""Gives each detection its type of error, by TIDE's rules."""

from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.threads import map_in_threads
from detbench.engine.nearby import closest_pairs, pairs_in_images, winners
from detbench.engine.pipeline import compute_matching
from detbench.engine.ranking import rank_order
from detbench.geometry.overlap import Pairs
from detbench.schema.task import Task

PART_DETECTIONS = 65_000  # So many fit the processor's cache.


class Kind(IntEnum):
    Cls = 0
    Loc = 1
    Both = 2
    Dupe = 3
    Bkg = 4
    TP = 5


class Diagnosis(NamedTuple):
    kind: NDArray[np.int8]  # (detections,)
    ignored: Flags  # (detections,): an error that AP ignores
    promoted: Ints  # the rows, rising, of the Cls and Loc errors that a fix turns into TPs
    promoted_label: Ints  # the class of the object that each would then match
    promoted_object: Ints  # that object's row
    missed_label: Ints  # the class of each object that neither a TP nor a fix matches


def diagnose(task: Task, tp: Flags, missed: Flags, background_iou: float, settle_ties: bool = True) -> Diagnosis:
    """`tp` flags the detections, which must be in image order, and `missed` the objects.

    Without `settle_ties` they stand as they are, even where TIDE would have matched otherwise.
    Images are independent, so they are worked in parts that fit the cache.
    """
    image = task.detections.image
    first_images = image[PART_DETECTIONS::PART_DETECTIONS]
    by_image = np.argsort(task.objects.image, kind="stable")
    objects_by_part = np.split(by_image, np.searchsorted(task.objects.image[by_image], first_images))
    detections_by_part = np.split(np.arange(len(image)), np.searchsorted(image, first_images))

    def work(part: int) -> Diagnosis:
        object_rows = objects_by_part[part]
        rows = detections_by_part[part]
        part_task = task.take(object_rows, rows)
        diagnosis = _diagnose_part(part_task, tp[rows], missed[object_rows], background_iou, settle_ties)
        return diagnosis._replace(
            promoted=rows[diagnosis.promoted], promoted_object=object_rows[diagnosis.promoted_object]
        )

    parts = map_in_threads(work, range(len(detections_by_part)))
    return Diagnosis(*map(np.concatenate, zip(*parts, strict=True)))


def _diagnose_part(task: Task, tp: Flags, missed: Flags, background_iou: float, settle_ties: bool) -> Diagnosis:
    """A detection gets the first type that fits, so each step looks only at those that are still open."""
    (iou,) = task.protocol.thresholds
    counted_rows = np.flatnonzero(~task.objects.ignored)
    counted = task.take(objects=counted_rows)
    objects, detections, _, _ = counted
    missed = missed[counted_rows]
    same_class = pairs_in_images(counted, background_iou, same_class=True)
    if settle_ties:
        _settle_ties(counted, same_class.take(np.flatnonzero(same_class.overlap >= iou)), tp, missed)

    kind = np.full(len(detections), Kind.Bkg, dtype=np.int8)
    closest = closest_pairs(same_class, len(kind))
    kind[closest.detection] = Kind.Dupe
    loose = closest.take(np.flatnonzero(closest.overlap <= iou))
    kind[loose.detection] = Kind.Loc
    kind[tp] = Kind.TP

    still_open = np.flatnonzero((kind == Kind.Bkg) | (kind == Kind.Dupe))
    near = pairs_in_images(counted, background_iou, same_class=False, rows=still_open)
    touching = near.detection[near.overlap > background_iou]
    kind[touching[kind[touching] == Kind.Bkg]] = Kind.Both
    near = near.take(np.flatnonzero(near.overlap >= iou))
    other_class = near.take(np.flatnonzero(detections.label[near.detection] != objects.label[near.object]))
    other_class = closest_pairs(other_class, len(kind))
    kind[other_class.detection] = Kind.Cls

    aimed_at = np.full(len(kind), -1)
    aimed_at[loose.detection] = loose.object
    aimed_at[other_class.detection] = other_class.object
    aimed_at[tp] = -1
    promoted = _best_for_each(aimed_at, missed, detections.score)
    fixed = aimed_at[promoted]
    missed[fixed] = False
    ignored = ignored_unless_tp(task) & ~tp
    return Diagnosis(kind, ignored, promoted, objects.label[fixed], counted_rows[fixed], objects.label[missed])


def _settle_ties(task: Task, close: Pairs, tp: Flags, missed: Flags) -> None:
    """Corrects `tp` and `missed` on the few images where a detection overlaps two objects equally.

    The shared matching gives it the last of them, as COCO does, and TIDE the first.
    """
    close = close.take(rank_order(close.detection, close.overlap))
    is_tied = (np.diff(close.detection) == 0) & (np.diff(close.overlap) == 0)
    if not is_tied.any():
        return
    images = task.detections.image[close.detection[1:][is_tied]]
    object_rows, rows = (np.flatnonzero(np.isin(side.image, images)) for side in (task.objects, task.detections))
    tied = task.take(object_rows, rows)._replace(protocol=replace(task.protocol, equal_overlaps="first"))
    matching = compute_matching(*tied)
    tp[rows[matching.row]] = matching.verdicts().hit
    missed[object_rows] = matching.missed()


def _best_for_each(aimed_at: Ints, missed: Flags, score: Floats) -> Ints:
    """The rows, rising, of the detections with the top score among those aimed at one missed object."""
    rows = np.flatnonzero(np.append(missed, False)[aimed_at])  # -1 is the last.
    return rows[winners(aimed_at[rows], score[rows], rows, len(missed))]


def ignored_unless_tp(task: Task) -> Flags:
    """(detections,): is ignored unless it is a TP."""
    (iou,) = task.protocol.thresholds
    optional = task.detections.optional
    ignored = np.zeros(len(task.detections), dtype=np.bool_) if optional is None else optional.copy()
    task = task.take(objects=np.flatnonzero(task.objects.ignored))
    rows = np.flatnonzero(np.isin(task.detections.image, task.objects.image))
    pairs = pairs_in_images(task, iou, same_class=True, rows=rows)
    # Unlike COCO, TIDE wants a crowd to cover more than the threshold.
    ignored[pairs.detection[(pairs.overlap > iou) | ~task.objects.region[pairs.object]]] = True
    return ignored
