"""The one task that all the analyses share, and what they do alike with its matches."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from detbench import engine
from detbench.hooks.helpers import Figures, Flags, Floats, Ints
from detbench.plugin import Note, Pair, Tags
from detbench_metrics.shared.analysis import MatchOptions, ScoreOptions
from detbench_metrics.shared.coco import matching_rules
from detbench_metrics.shared.federated import image_tags, is_federated, is_tagged


def analysis_task(pair: Pair, options: MatchOptions) -> engine.Task:
    """COCO's matching at one IoU, without `max_detections` or size ranges."""
    truth = pair.truth
    crowd = ignored = truth.flags("crowd")
    if options.difficult == "ignore":
        ignored = crowd | truth.flags("difficult") | truth.flags("ignore")
    protocol = matching_rules([options.iou])
    return pair.task(protocol, ignored=ignored, reusable=ignored, region=crowd, optional=_unverified(pair))


def _unverified(pair: Pair) -> Flags | None:
    """Where images are labelled for only some classes, the detections that cannot be called false positives."""
    truth = pair.truth
    if not is_federated(truth):
        return None
    verified = is_tagged(pair.detections, [Tags(truth.label, truth.image), *image_tags(truth, "absent", "present")])
    return ~verified | is_tagged(pair.detections, image_tags(truth, "incomplete"))


def unverified_count(task: engine.Task) -> int:
    return 0 if task.detections.optional is None else int(task.detections.optional.sum())


def unverified_notes(count: int) -> list[Note]:
    cause = (
        "The analyses never count {count} as false positives: those in `filter.regions`, and those of classes "
        "for which their image is not fully labelled."
    )
    return [Note.of("unverified-classes", count, "detection", cause)] if count else []


class Totals(NamedTuple):
    """What the analyses with a lowest confidence score count alike. Those of separate images add up."""

    objects: Ints  # (classes,): those that count
    kept: Ints  # (classes,): the detections with that score or more
    detection_count: int
    unverified_count: int
    highest_score: float

    @classmethod
    def of(cls, kept: engine.Matching) -> "Totals":
        task = kept.task
        by_class = np.bincount(kept.label, minlength=task.class_count)
        highest = task.detections.score.max(initial=-np.inf)
        return cls(kept.objects[0], by_class, len(task.detections), unverified_count(task), highest)

    def plus(self, other: "Totals") -> "Totals":
        return Totals(
            self.objects + other.objects,
            self.kept + other.kept,
            self.detection_count + other.detection_count,
            self.unverified_count + other.unverified_count,
            max(self.highest_score, other.highest_score),
        )

    def counts(self, names: Sequence[str]) -> dict[str, dict[str, int]]:
        rows = zip(names, self.objects.tolist(), self.kept.tolist(), strict=True)
        return {name: {"objects": objects, "detections": kept} for name, objects, kept in rows}

    def notes(self, min_score: float) -> list[Note]:
        notes = unverified_notes(self.unverified_count)
        if self.detection_count and not self.kept.any():
            cause = f"No detection has a score of {min_score} or more; the highest is {self.highest_score:g}."
            remedy = "Give the metric a lower `score`."
            notes.append(Note.of("all-below-score", self.detection_count, "detection", cause, remedy=remedy))
        return notes


def at_or_above(matching: engine.Matching, min_score: float) -> engine.Matching:
    """The matches of the detections with this confidence score or more."""
    return matching.where((matching.task.detections.score >= min_score)[matching.row])


def matched_from_score(pair: Pair, options: ScoreOptions) -> engine.Matching:
    return at_or_above(engine.compute_matching(*analysis_task(pair, options)), options.score)


def outcomes_from_score(matching: engine.Matching, pair: Pair, options: ScoreOptions) -> engine.Outcomes:
    return at_or_above(matching, options.score).outcomes()


def per_class(names: Sequence[str], objects: Ints, figures: Mapping[str, Floats]) -> dict[str, Figures]:
    """`objects` and each figure are (classes,). As under every metric, a class without objects is undefined."""
    by_class = np.where(objects > 0, list(figures.values()), np.nan).T.tolist()
    return {name: dict(zip(figures, values, strict=True)) for name, values in zip(names, by_class, strict=True)}


def ratio(part: ArrayLike, whole: ArrayLike) -> Any:
    """NaN where the whole is 0."""
    return np.divide(part, np.where(whole, whole, np.nan))
