"""Computes the AP that each of TIDE's types of error costs."""

from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Cell, Flags, Floats
from detbench.hooks.mistakes import Diagnosis, Kind, diagnose, ignored_unless_tp
from detbench.plugin import Bars, MetricResult, Note, Pair, Table
from detbench_metrics.analyses.errors import ErrorOptions
from detbench_metrics.analyses.errors.fixes import class_aps
from detbench_metrics.shared.matches import per_class, ratio, unverified_count, unverified_notes

TYPES = {
    "Cls": "right place, wrong class",
    "Loc": "right class, loose {shape}",
    "Both": "wrong class and loose {shape}",
    "Dupe": "object already found",
    "Bkg": "on background",
    "Miss": "object not seen at all",
}
LEGEND = {
    "baseline": "mAP by TIDE's rules, with nothing fixed",
    **{name: f"AP lost: {meaning}" for name, meaning in TYPES.items()},
    "FalsePos": "AP lost to all false positives",
    "FalseNeg": "AP lost to all objects not found",
}
HEADINGS = {
    "baseline": "mAP with nothing fixed",
    "Cls": "Wrong class",
    "Loc": "Poor localization",
    "Both": "Wrong class and place",
    "Dupe": "Duplicate",
    "Bkg": "Background",
    "Miss": "Unseen at any score",
    "FalsePos": "All false positives",
    "FalseNeg": "All false negatives",
    "detections": "Detections at any score",
}


def summarize(matching: engine.Matching, pair: Pair, options: ErrorOptions) -> MetricResult:
    notes = unverified_notes(unverified_count(matching.task))
    is_top = engine.top_of_each(pair.detections.image, pair.scores, options.max_detections)
    if beyond := int(np.count_nonzero(~is_top)):
        matching = matching.where(is_top[matching.row])
        cause = f"errors leaves out {{count}} beyond the top {options.max_detections} of an image."
        remedy = "Its `max_detections` sets that limit."
        setting = "metrics.errors.max_detections"
        notes.append(Note.of("beyond-image-cap", beyond, "detection", cause, remedy=remedy, setting=setting))
    task, tp = _in_image_order(matching, is_top)
    diagnosis = diagnose(task, tp, matching.missed(), options.background_iou)
    objects = matching.objects[0]
    aps = class_aps(task, objects, diagnosis)

    if without_objects := int((~np.isnan(aps["baseline"]) & (objects == 0)).sum()):
        cause = (
            "As TIDE does, errors gives an AP of 0 to {count} with detections but no objects, "
            "which the AP metrics leave out. Its baseline is lower than their figure for that reason."
        )
        notes.append(Note.of("classes-without-objects", without_objects, "class", cause))
    means = {name: ratio(np.nansum(ap), np.count_nonzero(~np.isnan(ap))) for name, ap in aps.items()}
    summary = {name: float(loss) if objects.any() else None for name, loss in _losses(means).items()}
    return MetricResult(
        summary=summary,
        per_class=per_class(pair.class_names, objects, _losses(aps)),
        title=f"TIDE errors, as AP lost, {options.in_words(pair)}, top {options.max_detections} an image",
        legend=_worded(LEGEND, pair),
        headings=HEADINGS,
        lower_is_better=[*TYPES, "FalsePos", "FalseNeg"],
        counts=pair.counts(matching.counted[0]),
        shown=list(TYPES),
        tables=[_count_table(diagnosis, pair)],
        bars={"AP lost": Bars("AP lost", {name: summary[name] for name in TYPES})},
        notes=notes,
    )


def outcomes(matching: engine.Matching, pair: Pair, options: ErrorOptions) -> engine.Outcomes:
    """The TPs, FPs and FNs by TIDE's rules, for the match table."""
    is_top = engine.top_of_each(pair.detections.image, pair.scores, options.max_detections)
    task = matching.task.take(detections=np.flatnonzero(is_top))
    task = task._replace(protocol=replace(task.protocol, equal_overlaps="first"))
    judged = engine.compute_matching(*task).outcomes()
    return judged._replace(fp=~judged.tp & ~ignored_unless_tp(task), background_iou=options.background_iou)


def _in_image_order(matching: engine.Matching, kept: Flags) -> tuple[engine.Task, Flags]:
    """The task with its kept detections by image, and whether each of those is a TP."""
    tp = matching.outcomes().tp
    image = matching.task.detections.image
    if kept.all() and (image[1:] >= image[:-1]).all():
        return matching.task, tp
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(image[rows], kind="stable")]
    return matching.task.take(detections=rows), tp[rows]


def _losses(aps: dict[str, Floats]) -> dict[str, Floats]:
    """The baseline, and what each fix adds to it. TIDE lets none of the six types go below 0."""
    gains = {name: ap if name == "baseline" else ap - aps["baseline"] for name, ap in aps.items()}
    return {name: np.maximum(gain, 0) if name in TYPES else gain for name, gain in gains.items()}


def _worded(meanings: dict[str, str], pair: Pair) -> dict[str, str]:
    shape = {"keypoints": "pose", "rotated": "rotated box"}.get(pair.geometry, pair.geometry)
    return {name: meaning.format(shape=shape) for name, meaning in meanings.items()}


def _count_table(diagnosis: Diagnosis, pair: Pair) -> Table:
    errors = np.bincount(diagnosis.kind, minlength=len(Kind)).tolist()
    ignored = np.bincount(diagnosis.kind[diagnosis.ignored], minlength=len(Kind)).tolist()
    counts = {kind.name: (errors[kind], ignored[kind]) for kind in Kind} | {"Miss": (len(diagnosis.missed_label), 0)}
    rows: list[list[Cell]] = [[name, *counts[name], meaning] for name, meaning in _worded(TYPES, pair).items()]
    return Table("Errors by type", ["type", "count", "of which ignored", "meaning"], rows)
