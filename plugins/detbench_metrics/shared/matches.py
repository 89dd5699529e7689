"""The one task that all the analyses share, and what they do alike with its matches."""

from collections.abc import Mapping, Sequence
from typing import Any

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
        ignored = crowd | truth.flags("difficult") | (truth.extras.get("ignore", 0) != 0)
    protocol = matching_rules([options.iou])
    return pair.task(protocol, ignored=ignored, reusable=ignored, region=crowd, optional=_unverified(pair))


def _unverified(pair: Pair) -> Flags | None:
    """Where images are labelled for only some classes, the detections that cannot be called false positives."""
    truth = pair.truth
    if not is_federated(truth):
        return None
    verified = is_tagged(pair.detections, [Tags(truth.label, truth.image), *image_tags(truth, "absent", "present")])
    return ~verified | is_tagged(pair.detections, image_tags(truth, "incomplete"))


def unverified_notes(task: engine.Task) -> list[Note]:
    if task.detections.optional is None or not (count := int(task.detections.optional.sum())):
        return []
    cause = (
        "The analyses never count {count} as false positives: those in `filter.regions`, and those of classes "
        "for which their image is not fully labelled."
    )
    return [Note.of("unverified-classes", count, "detection", cause)]


def from_score(matching: engine.Matching, min_score: float) -> tuple[engine.Matching, list[Note]]:
    """The matches of the detections with this confidence score or more, and the notes on them."""
    scores = matching.task.detections.score
    kept = matching.where((scores >= min_score)[matching.row])
    notes = unverified_notes(matching.task)
    if len(scores) and not len(kept.row):
        cause = f"No detection has a score of {min_score} or more; the highest is {scores.max():g}."
        remedy = "Give the metric a lower `score`."
        notes.append(Note.of("all-below-score", len(scores), "detection", cause, remedy=remedy))
    return kept, notes


def outcomes_from_score(matching: engine.Matching, pair: Pair, options: ScoreOptions) -> engine.Outcomes:
    kept, _ = from_score(matching, options.score)
    return kept.outcomes()


def per_class(names: Sequence[str], objects: Ints, figures: Mapping[str, Floats]) -> dict[str, Figures]:
    """`objects` and each figure are (classes,). As under every metric, a class without objects is undefined."""
    by_class = np.where(objects > 0, list(figures.values()), np.nan).T.tolist()
    return {name: dict(zip(figures, values, strict=True)) for name, values in zip(names, by_class, strict=True)}


def ratio(part: ArrayLike, whole: ArrayLike) -> Any:
    """NaN where the whole is 0."""
    return np.divide(part, np.where(whole, whole, np.nan))
