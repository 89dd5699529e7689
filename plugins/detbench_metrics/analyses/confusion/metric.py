"""Computes the confusion matrix: first the true positives, then what is left over, regardless of class."""

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Ints
from detbench.plugin import Matrix, MetricResult, Pair, Table
from detbench_metrics.analyses.confusion import ConfusionOptions
from detbench_metrics.shared.matches import from_score, per_class, ratio

LEGEND = {
    "correct": "share of objects found as their own class",
    "confused": "share of objects found only as another class",
    "missed": "share of objects not found",
    "spurious": "share of detections left without an object",
}


def summarize(matching: engine.Matching, pair: Pair, options: ConfusionOptions) -> MetricResult:
    matching, notes = from_score(matching, options.score)
    names = pair.class_names
    background = len(names)
    objects = matching.objects[0]
    matrix = _matrix(matching, names)
    true, detected = matrix.row, matrix.column
    missed = detected == background
    spurious = true == background
    confused = (true != detected) & ~missed & ~spurious

    def total(label: Ints, cells: Flags) -> Ints:
        return np.bincount(label[cells], matrix.count[cells], minlength=background).astype(np.int64)

    ratios = {  # Each is a part and a whole, both (classes,).
        "correct": (total(true, true == detected), objects),
        "confused": (total(true, confused), objects),
        "missed": (total(true, missed), objects),
        "spurious": (total(detected, spurious), total(detected, ~missed)),
    }
    return MetricResult(
        summary={name: ratio(part.sum(), whole.sum()) for name, (part, whole) in ratios.items()},
        per_class=per_class(names, objects, {name: ratio(*terms) for name, terms in ratios.items()}),
        title=f"Class confusion, {options.in_words(pair)}",
        legend=LEGEND,
        lower_is_better=["confused", "missed", "spurious"],
        counts=pair.counts(matching.counted[0], matching.label),
        tables=[
            _largest("Largest confusions between classes", matrix, confused, options.top),
            _largest("Largest confusions with background", matrix, missed | spurious, options.top),
        ],
        matrices={"confusion": matrix},
        notes=notes,
    )


def _matrix(matching: engine.Matching, names: tuple[str, ...]) -> Matrix:
    background = len(names)
    tp, fp, _ = matching.verdicts()
    # No two of the FNs and FPs share a class and overlap enough, or they would have matched already.
    left_over = matching.task.take(np.flatnonzero(matching.missed()), np.sort(matching.row[fp]))
    across_classes = engine.compute_matching(*left_over.class_agnostic())

    tp_label = matching.label[tp]
    fp_label = left_over.detections.label[across_classes.row]
    true_label_of_fp = np.append(left_over.objects.label, background)[across_classes.verdicts().object]  # -1 is last.
    undetected_label = left_over.objects.label[across_classes.missed()]
    true = np.concatenate([tp_label, true_label_of_fp, undetected_label])
    detected = np.concatenate([tp_label, fp_label, np.full(len(undetected_label), background)])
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
    labels = matrix.labels
    rows = [(labels[matrix.row[cell]], labels[matrix.column[cell]], int(matrix.count[cell])) for cell in chosen]
    return Table(title, [matrix.row_name, matrix.column_name, "count"], rows)
