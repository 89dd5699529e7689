"""Says what lies nearest to each FP, and gives the FPs and FNs their types of error."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.engine import Outcomes, Pairs
from detbench.engine.diagnosis import Kind, diagnose
from detbench.engine.nearby import closest_pairs, pairs_in_images

ERROR_NAMES = [*(kind.name for kind in Kind), "Miss"]
MISS = len(Kind)
LEAST_OVERLAP = 1e-6  # An object that is farther off is not near. OKS is hardly ever 0.


class Errors(NamedTuple):
    """Positions in `ERROR_NAMES`, or -1."""

    of_detections: Ints
    of_objects: Ints


def errors_of(outcomes: Outcomes) -> Errors:
    """As in TIDE, an FN is a Miss only if no Cls or Loc error accounts for it, be that an ignored detection."""
    task = outcomes.task
    (iou,) = task.protocol.thresholds
    rows = np.flatnonzero(outcomes.ranked & ~outcomes.tp)
    rows = rows[np.argsort(task.detections.image[rows], kind="stable")]
    no_tp: Flags = np.zeros(len(rows), dtype=np.bool_)
    background_iou = min(outcomes.background_iou, iou)
    diagnosis = diagnose(task.take(detections=rows), no_tp, outcomes.missed, background_iou, settle_ties=False)
    of_detections = np.full(len(task.detections), -1, dtype=np.int64)
    of_detections[rows] = np.where(outcomes.fp[rows], diagnosis.kind, -1)
    of_objects = np.where(outcomes.missed, MISS, -1)
    of_objects[diagnosis.promoted_object] = -1
    return Errors(of_detections, of_objects)


def nearest_objects(outcomes: Outcomes) -> Pairs:
    """For each FP that overlaps any, the object of any class that it overlaps most. A crowd is taken as it is drawn."""
    task = outcomes.task
    objects = replace(task.objects, region=np.zeros_like(task.objects.region))
    pairs = pairs_in_images(task._replace(objects=objects), LEAST_OVERLAP, False, np.flatnonzero(outcomes.fp))
    return closest_pairs(pairs, len(task.detections))
