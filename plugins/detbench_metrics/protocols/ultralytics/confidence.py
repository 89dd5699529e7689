"""Precision and recall at the one confidence score, shared by all classes, that gives the best F1."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints

CONFIDENCES = np.linspace(0, 1, 1000)
SMOOTHING = 101  # grid points
F1_EPSILON = 1e-16


class OperatingPoint(NamedTuple):
    confidence: float
    precision: Floats  # (classes,), NaN without objects
    recall: Floats
    mean_f1: Floats  # (confidences,)


def operating_point(label: Ints, score: Floats, tp: Flags, objects: Ints) -> OperatingPoint:
    """Detections come by class and then by falling score. `objects` is (classes,)."""
    edges = np.searchsorted(label, np.arange(len(objects) + 1))
    tp_before = np.concatenate([[0], np.cumsum(tp)])
    first = edges[label]
    running_tp = tp_before[1:] - tp_before[first]
    running_precision = running_tp / (np.arange(1, len(label) + 1) - first)
    running_recall = running_tp / np.maximum(objects, 1)[label]
    negated_score = -score  # Rises within a class, as interpolation needs.
    detected = np.flatnonzero((objects > 0) & (np.diff(edges) > 0)).tolist()

    def sampled(confidences: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Class by class, since a table of all classes and confidences can outweigh the detections."""
        for class_label in detected:
            rows = slice(edges[class_label], edges[class_label + 1])
            yield (
                np.interp(-confidences, negated_score[rows], running_precision[rows], left=1),
                np.interp(-confidences, negated_score[rows], running_recall[rows], left=0),
            )

    total_f1 = np.zeros(len(CONFIDENCES))
    for precision, recall in sampled(CONFIDENCES):
        total_f1 += 2 * precision * recall / (precision + recall + F1_EPSILON)
    mean_f1 = total_f1 / max(int(np.count_nonzero(objects)), 1)
    padded = np.pad(mean_f1, SMOOTHING // 2, mode="edge")
    best = int(np.convolve(padded, np.full(SMOOTHING, 1 / SMOOTHING), mode="valid").argmax())

    at_best = np.tile(np.where(objects > 0, 0, np.nan), (2, 1))  # (precision and recall, classes)
    at_best[:, detected] = np.reshape(list(sampled(CONFIDENCES[[best]])), (-1, 2)).T
    return OperatingPoint(float(CONFIDENCES[best]), at_best[0], at_best[1], mean_f1)
