"""Computes the AP that each of TIDE's types of error costs."""

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Cell, Floats, counted
from detbench.plugin import Bars, MetricResult, Note, Pair, Table
from detbench_metrics.analyses.errors import ErrorOptions
from detbench_metrics.analyses.errors.diagnosis import Diagnosis, Kind, diagnose
from detbench_metrics.analyses.errors.fixes import class_aps
from detbench_metrics.shared.judging import per_class, share, task_notes, task_of

TYPES = {
    "Cls": "right place, wrong class",
    "Loc": "right class, loose box",
    "Both": "wrong class and loose box",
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


def compute(pair: Pair, options: ErrorOptions) -> MetricResult:
    task = task_of(pair, options)
    notes = task_notes(task)
    task = task._replace(detections=_capped_in_image_order(task.detections, options.max_detections))
    if beyond := len(pair.detections) - len(task.detections.label):
        message = (
            f"errors leaves out {counted(beyond, 'detection')} beyond the top {options.max_detections} of an image"
        )
        notes.append(Note("beyond-image-cap", beyond, f"{message}. Its `max_detections` sets that cap."))
    diagnosis = diagnose(task, options.background_iou)
    aps = class_aps(task, diagnosis)

    names, countable = pair.class_names, ~task.objects.ignored
    objects = np.bincount(task.objects.label[countable], minlength=len(names))
    if strays := int((~np.isnan(aps["baseline"]) & (objects == 0)).sum()):
        message = (
            f"As TIDE does, errors gives an AP of 0 to {counted(strays, 'class')} with detections but no objects, "
            "which the AP metrics leave out. Its baseline is lower than their figure for that reason."
        )
        notes.append(Note("classes-without-objects", strays, message))
    means = {name: share(np.nansum(ap), np.count_nonzero(~np.isnan(ap))) for name, ap in aps.items()}
    summary = {
        name: float(loss) if objects.any() and not np.isnan(loss) else None for name, loss in _losses(means).items()
    }
    return MetricResult(
        summary=summary,
        per_class=per_class(names, objects, _losses(aps)),
        title=f"TIDE errors, {options.in_words()}, top {options.max_detections} an image",
        legend=LEGEND,
        lower_is_better=[*TYPES, "FalsePos", "FalseNeg"],
        counts=pair.counts(countable),
        shown=list(TYPES),
        tables=[_count_table(diagnosis)],
        bars={"AP lost": Bars("AP lost", {name: summary[name] for name in TYPES})},
        notes=notes,
    )


def _capped_in_image_order(detections: engine.Detections, cap: int) -> engine.Detections:
    """Equal scores of one image keep their order."""
    image = detections.image
    if (image[1:] >= image[:-1]).all() and (image[cap:] != image[:-cap]).all():
        return detections
    order = engine.rank_order(image, detections.score)
    return detections.take(order[engine.places_in_runs(image[order]) < cap])


def _losses(aps: dict[str, Floats]) -> dict[str, Floats]:
    """The baseline, and what each fix adds to it. TIDE lets none of the six types go below 0."""
    gains = {name: ap if name == "baseline" else ap - aps["baseline"] for name, ap in aps.items()}
    return {name: np.maximum(gain, 0) if name in TYPES else gain for name, gain in gains.items()}


def _count_table(diagnosis: Diagnosis) -> Table:
    errors, excused = (
        np.bincount(kind, minlength=len(Kind)).tolist() for kind in (diagnosis.kind, diagnosis.kind[diagnosis.excused])
    )
    counts = {kind.name: (errors[kind], excused[kind]) for kind in Kind} | {"Miss": (len(diagnosis.missed_label), 0)}
    rows: list[list[Cell]] = [[name, *counts[name], meaning] for name, meaning in TYPES.items()]
    return Table("Errors by type", ["type", "count", "of which ignored", "meaning"], rows)
