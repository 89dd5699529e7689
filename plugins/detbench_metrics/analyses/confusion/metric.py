"""Computes the confusion matrix: first the hits, then what is left over, regardless of class."""

from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Ints
from detbench.plugin import Matrix, MetricResult, Pair, Table
from detbench_metrics.analyses.confusion import ConfusionOptions
from detbench_metrics.shared.judging import Judged, judge, judge_kept, per_class, share

LEGEND = {
    "correct": "share of objects found as their own class",
    "confused": "share of objects found only as another class",
    "missed": "share of objects not found",
    "spurious": "share of detections left without an object",
}


def compute(pair: Pair, options: ConfusionOptions) -> MetricResult:
    judged = judge_kept(pair, options)
    names, background = pair.class_names, len(pair.class_names)
    matrix = _matrix(judged, names)
    true, detected = matrix.row, matrix.column
    missed, spurious = detected == background, true == background
    confused = (true != detected) & ~missed & ~spurious

    def total(label: Ints, cells: Flags) -> Ints:
        return np.bincount(label[cells], matrix.count[cells], minlength=background).astype(np.int64)

    ratios = {  # Each is a part and a whole, both (classes,).
        "correct": (total(true, true == detected), judged.to_find),
        "confused": (total(true, confused), judged.to_find),
        "missed": (total(true, missed), judged.to_find),
        "spurious": (total(detected, spurious), total(detected, ~missed)),
    }
    return MetricResult(
        summary={name: share(part.sum(), whole.sum()) for name, (part, whole) in ratios.items()},
        per_class=per_class(names, judged.to_find, {name: share(*ratio) for name, ratio in ratios.items()}),
        title=f"Class confusion, {options.in_words()}",
        legend=LEGEND,
        lower_is_better=["confused", "missed", "spurious"],
        counts=judged.counts(names),
        tables=[
            _largest("Largest confusions between classes", matrix, confused, options.top),
            _largest("Largest confusions with background", matrix, missed | spurious, options.top),
        ],
        matrices={"confusion": matrix},
        notes=judged.notes,
    )


def _matrix(judged: Judged, names: tuple[str, ...]) -> Matrix:
    background = len(names)
    objects = judged.task.objects.take(np.flatnonzero(judged.missed()))
    detections = judged.task.detections.take(np.sort(judged.row[judged.false]))
    # No two of these share a class and overlap enough, or they would have matched already.
    mixed = judge(
        engine.Task(
            replace(objects, label=np.zeros_like(objects.label)),
            replace(detections, label=np.zeros_like(detections.label)),
            1,
            judged.task.protocol,
        )
    )
    hits, unseen = judged.label[judged.hit], objects.label[mixed.missed()]
    true = np.concatenate([hits, np.append(objects.label, background)[mixed.object], unseen])  # -1 is the last.
    detected = np.concatenate([hits, detections.label[mixed.row], np.full(len(unseen), background)])
    cell, count = np.unique(true * (background + 1) + detected, return_counts=True)
    row, column = np.divmod(cell, background + 1)
    return Matrix("true class", "detected class", [*names, _background_name(names)], row, column, count)


def _background_name(names: tuple[str, ...]) -> str:
    """Some datasets have a class of that name."""
    name = "background"
    while name in names:
        name = f"({name})"
    return name


def _largest(title: str, matrix: Matrix, cells: Flags, top: int) -> Table:
    chosen = np.flatnonzero(cells)
    chosen = chosen[np.argsort(-matrix.count[chosen], kind="stable")[:top]]
    rows = [(matrix.labels[matrix.row[at]], matrix.labels[matrix.column[at]], int(matrix.count[at])) for at in chosen]
    return Table(title, [matrix.row_name, matrix.column_name, "count"], rows)
