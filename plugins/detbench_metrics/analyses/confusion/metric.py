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
from detbench_metrics.shared.matches import Totals, at_or_above, matched_from_score, per_class, ratio
from detbench_metrics.shared.pictures import in_turns, outcome_pictures, texts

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


class Entries(NamedTuple):
    """One for each detection and each undetected object. The label after the last class is the background."""

    true: Ints
    detected: Ints
    image: Ints


class Counts(NamedTuple):
    """Of some of the images."""

    totals: Totals
    matrix: Matrix


def summarize(matching: engine.Matching, pair: Pair, options: ConfusionOptions) -> MetricResult:
    """With the images of each cell, which a cluster does without."""
    matching = at_or_above(matching, options.score)
    background = len(pair.class_names)
    entries = _entries(matching, background)
    matrix = _matrix(entries.true, entries.detected, pair.class_names)
    by_image, count = _by_image(entries, len(matrix.labels), len(pair.truth.images.keys))
    labels = texts(matrix.labels)
    cell_images = {
        matrix.row_name: labels[by_image.true],
        matrix.column_name: labels[by_image.detected],
        "image": texts(pair.truth.images.keys)[by_image.image],
        "count": count,
    }
    pictures, _ = outcome_pictures(pair, matching, _most_confused(by_image, count, background), options.pictures)
    result = summed([Counts(Totals.of(matching), matrix)], pair, options)
    return replace(result, columns={"confusion": cell_images}, pictures=pictures)


def tally(pair: Pair, options: ConfusionOptions) -> Counts:
    matching = matched_from_score(pair, options)
    entries = _entries(matching, len(pair.class_names))
    return Counts(Totals.of(matching), _matrix(entries.true, entries.detected, pair.class_names))


def summed(parts: Sequence[Counts], pair: Pair, options: ConfusionOptions) -> MetricResult:
    names = pair.class_names
    background = len(names)
    totals = reduce(Totals.plus, (part.totals for part in parts))
    objects = totals.objects
    cells = np.hstack([[part.matrix.row, part.matrix.column, part.matrix.count] for part in parts])
    matrix = _matrix(cells[0], cells[1], names, weights=cells[2])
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


def _entries(matching: engine.Matching, background: int) -> Entries:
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
    return Entries(true.astype(np.int64), detected, np.concatenate(images))


def _matrix(true: Ints, detected: Ints, names: tuple[str, ...], weights: Ints | None = None) -> Matrix:
    labels = [*names, _background_name(names)]
    cell, position = np.unique(true * len(labels) + detected, return_inverse=True)
    count = np.bincount(position, weights).astype(np.int64)
    row, column = np.divmod(cell, len(labels))
    return Matrix("true class", "detected class", labels, row, column, count)


def _by_image(entries: Entries, label_count: int, image_count: int) -> tuple[Entries, Ints]:
    """The distinct entries and their counts, by cell and then by falling count."""
    cell = entries.true * label_count + entries.detected
    distinct, count = np.unique(cell * image_count + entries.image, return_counts=True)
    cell, image = np.divmod(distinct, image_count)
    order = np.lexsort((-count, cell))
    true, detected = np.divmod(cell[order], label_count)
    return Entries(true, detected, image[order]), count[order]


def _most_confused(by_image: Entries, count: Ints, background: int) -> Ints:
    """The images of the cells off the diagonal, the cells in turns. Confusions between classes lead each turn."""
    wrong = by_image.true != by_image.detected
    cell = (by_image.true * (background + 1) + by_image.detected)[wrong]
    _, position = np.unique(cell, return_inverse=True)
    cell_total = np.bincount(position, count[wrong]).astype(np.int64)[position]
    between_classes = np.maximum(by_image.true, by_image.detected)[wrong] != background
    return in_turns(cell, by_image.image[wrong], cell_total + between_classes * count.sum())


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
