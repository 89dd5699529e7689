"""Computes the confusion matrix: first the true positives, then what is left over, regardless of class."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Ints
from detbench.plugin import Matrix, MetricResult, Pair, Table
from detbench_metrics.analyses.confusion import ConfusionOptions
from detbench_metrics.shared.columns import texts
from detbench_metrics.shared.matches import Totals, at_or_above, matched_from_score, per_class, ratio
from detbench_metrics.shared.pictures import in_turns, outcome_pictures

LEGEND = {
    "correct": "share of objects found as their own class",
    "confused": "share of objects found only as another class",
    "missed": "share of objects not found as any class; with the confused ones, they are the FNs",
    "spurious": "share of detections left without an object",
}
HEADINGS = {
    "correct": "Right class",
    "confused": "Wrong class",
    "missed": "Not found as any class",
    "spurious": "Detections on background",
    "confusion": "Confusion matrix",
}


class Counts(NamedTuple):
    """Of some of the images. A cell is numbered row by row, and the label after the last class is the background."""

    totals: Totals
    cell: Ints
    entries: Ints  # in each cell; a cell may be listed several times


def summarize(matching: engine.Matching, pair: Pair, options: ConfusionOptions) -> MetricResult:
    """With the images of each cell, which a cluster does without."""
    matching = at_or_above(matching, options.score)
    cell, image, count = _by_cell_and_image(matching, pair)
    result = summed([Counts(Totals.of(matching), cell, count)], pair, options)
    matrix = result.matrices["confusion"]
    labels = texts(matrix.labels)
    true, detected = np.divmod(cell, len(labels))
    cell_images = {
        matrix.row_name: labels[true],
        matrix.column_name: labels[detected],
        "image": texts(pair.truth.images.keys)[image],
        "count": count,
    }

    # The cells off the diagonal take turns. In each turn those between classes lead, and then the largest.
    wrong = true != detected
    is_between_classes = np.maximum(true, detected) < len(pair.class_names)
    _, position_in_matrix = np.unique(cell, return_inverse=True)
    weight = matrix.count[position_in_matrix] + is_between_classes * count.sum()
    most_confused = in_turns(cell[wrong], image[wrong], weight[wrong])
    pictures, _ = outcome_pictures(pair, matching, most_confused, options.pictures)
    return replace(result, columns={"confusion": cell_images}, pictures=pictures)


def tally(pair: Pair, options: ConfusionOptions) -> Counts:
    matching = matched_from_score(pair, options)
    cell, _ = _entries(matching)
    return Counts(Totals.of(matching), *np.unique(cell, return_counts=True))


def summed(parts: Sequence[Counts], pair: Pair, options: ConfusionOptions) -> MetricResult:
    names = pair.class_names
    background = len(names)
    totals = reduce(Totals.plus, (part.totals for part in parts))
    objects = totals.objects
    matrix = _matrix(parts, names)
    true = matrix.row
    detected = matrix.column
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
        headings=HEADINGS | options.count_headings(),
        lower_is_better=["confused", "missed", "spurious"],
        counts=totals.counts(names),
        tables=[
            _largest("Largest confusions between classes", matrix, confused, options.top),
            _largest("Largest confusions with background", matrix, missed | spurious, options.top),
        ],
        matrices={"confusion": matrix},
        notes=totals.notes(options.score),
    )


def _entries(matching: engine.Matching) -> tuple[Ints, Ints]:
    """The cell and the image of each detection and each undetected object."""
    background = matching.task.class_count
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
    images = [
        matching.task.detections.image[matching.row[tp]],
        left_over.detections.image[across_classes.row],
        left_over.objects.image[across_classes.missed()],
    ]
    return true.astype(np.int64) * (background + 1) + detected, np.concatenate(images)


def _by_cell_and_image(matching: engine.Matching, pair: Pair) -> tuple[Ints, Ints, Ints]:
    """The distinct entries and their counts, by cell and then by falling count."""
    image_count = len(pair.truth.images)
    cell, image = _entries(matching)
    distinct, count = np.unique(cell * image_count + image, return_counts=True)
    cell, image = np.divmod(distinct, image_count)
    order = np.lexsort((-count, cell))
    return cell[order], image[order], count[order]


def _matrix(parts: Sequence[Counts], names: tuple[str, ...]) -> Matrix:
    labels = [*names, _background_name(names)]
    cell, position = np.unique(np.concatenate([part.cell for part in parts]), return_inverse=True)
    count = np.bincount(position, np.concatenate([part.entries for part in parts])).astype(np.int64)
    row, column = np.divmod(cell, len(labels))
    return Matrix("true class", "detected class", labels, row, column, count)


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
