"""The rules by which every analysis tells true detections from false ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detbench import engine
from detbench.hooks.helpers import Figures, Flags, Floats, Ints, counted
from detbench.plugin import Note, Pair, Tags
from detbench_metrics.protocols.coco.metric import HIGHEST_THRESHOLD
from detbench_metrics.shared.analysis import MatchOptions, ScoreOptions
from detbench_metrics.shared.federated import image_tags, is_federated, is_tagged


def task_of(pair: Pair, options: MatchOptions) -> engine.Task:
    """COCO's matching at one IoU, without caps or size bands."""
    truth, found = pair.truth, pair.detections
    crowd = ignored = truth.flags("crowd")
    if options.difficult == "ignore":
        ignored = crowd | truth.flags("difficult") | (truth.extras.get("ignore", 0) != 0)
    objects = engine.Objects(truth.image, truth.label, truth.boxes, truth.areas(), ignored, ignored, region=crowd)
    detections = engine.Detections(found.image, found.label, found.boxes, pair.scores, _unverified(pair))
    protocol = engine.Protocol(
        thresholds=(min(options.iou, HIGHEST_THRESHOLD),),
        overlap=engine.BoxOverlap("sizes"),
        choice="best-free",
        equal_overlaps="last",
        equal_scores="image",
    )
    return engine.Task(objects, detections, len(pair.class_names), protocol)


def _unverified(pair: Pair) -> Flags | None:
    """Where images are labelled for only some classes, the detections that nobody can call false."""
    truth, found = pair.truth, pair.detections
    if not is_federated(truth):
        return None
    verified = is_tagged(
        found.image, found.label, [Tags(truth.label, truth.image), *image_tags(truth, "absent", "present")]
    )
    return ~verified | is_tagged(found.image, found.label, image_tags(truth, "incomplete"))


def task_notes(task: engine.Task) -> list[Note]:
    if task.detections.optional is None or not (count := int(task.detections.optional.sum())):
        return []
    message = (
        "The ground truth is complete for only some classes of each image, so the analyses never count "
        f"{counted(count, 'detection')} of the other classes as false."
    )
    return [Note("unverified-classes", count, message)]


@dataclass(frozen=True, eq=False)
class Judged:
    """Detections by class and then by falling score. What is neither hit nor false is ignored."""

    task: engine.Task
    row: Ints  # (kept,): rows of the detections
    label: Ints
    hit: Flags
    false: Flags
    object: Ints  # the row of the object that it took, counted or ignored, or -1
    to_find: Ints  # (classes,): the objects that count
    notes: Sequence[Note]

    def missed(self) -> Flags:
        """(objects,)"""
        missed = ~self.task.objects.ignored
        missed[self.object[self.hit]] = False
        return missed

    def counts(self, names: Sequence[str]) -> dict[str, dict[str, int]]:
        kept = np.diff(np.searchsorted(self.label, np.arange(len(names) + 1)))
        totals = zip(names, self.to_find.tolist(), kept.tolist(), strict=True)
        return {name: {"objects": objects, "detections": detections} for name, objects, detections in totals}


def judge(task: engine.Task, rows: Ints | None = None) -> Judged:
    """Judges all detections, or only those in `rows`."""
    detections = task.detections if rows is None else task.detections.take(rows)
    matching = engine.compute_matching(*task._replace(detections=detections))
    row = matching.row if rows is None else rows[matching.row]
    return Judged(task, row, matching.label, *matching.verdicts(), matching.objects[0], task_notes(task))


def judge_kept(pair: Pair, options: ScoreOptions) -> Judged:
    """Judges the detections that reach the options' score. Lower ones take their turn later, so they change nothing."""
    kept = pair.scores >= options.score
    judged = judge(task_of(pair, options), None if kept.all() else np.flatnonzero(kept))
    if len(judged.row) or not len(pair.scores):
        return judged
    message = f"No detection has a score of {options.score} or more; the highest is {pair.scores.max():g}."
    note = Note("all-below-score", len(pair.scores), f"{message} Give the metric a lower `score`.")
    return replace(judged, notes=[*judged.notes, note])


def per_class(names: Sequence[str], objects: Ints, figures: Mapping[str, Floats]) -> dict[str, Figures]:
    """`objects` and each figure are (classes,). As under every metric, a class without objects is undefined."""
    values = np.where(objects > 0, list(figures.values()), np.nan).T.tolist()
    return {name: dict(zip(figures, own, strict=True)) for name, own in zip(names, values, strict=True)}


def share(part: ArrayLike, whole: ArrayLike) -> Any:
    """NaN where the whole is 0."""
    return np.divide(part, np.where(whole, whole, np.nan))
