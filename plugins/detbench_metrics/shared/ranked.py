"""Counts the detections that a threshold keeps."""

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Floats, Ints


class RankedScores:
    """Scores by class and then from high to low."""

    def __init__(self, label: Ints, score: Floats, class_count: int) -> None:
        self.label = label
        self.score = score
        self.class_start = np.searchsorted(label, np.arange(class_count + 1))
        self._keys = _rising(label, score)

    def end_of(self, label: Ints, threshold: Floats | float) -> Ints:
        """The position after the last score of the class that reaches the threshold. The two broadcast."""
        return np.searchsorted(self._keys, _rising(label, threshold), side="right")

    def reaching(self, label: Ints, threshold: Floats | float) -> Ints:
        """How many scores of the class reach the threshold."""
        return self.end_of(label, threshold) - self.class_start[label]

    def next_below(self, label: Ints, threshold: Floats) -> Floats:
        """The best score of the class that does not reach the threshold, or NaN."""
        end = self.end_of(label, threshold)
        return np.where(end < self.class_start[label + 1], self.score.take(end, mode="clip"), np.nan)


def _rising(label: Ints, score: Floats | float) -> NDArray[np.complex128]:
    """Complex numbers compare by their real part first, so one search serves every class."""
    keys = np.empty(np.broadcast(label, score).shape, dtype=np.complex128)
    keys.real = label
    np.negative(score, out=keys.imag)
    return keys
