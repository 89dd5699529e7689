"""Operating points: what a score threshold keeps, and which threshold to choose."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Flags, Floats, Ints, run_starts
from detbench_metrics.analyses.thresholds import ThresholdOptions
from detbench_metrics.shared.matches import ratio
from detbench_metrics.shared.ranked import RankedScores

MOST_DECIMALS = 15
GAP_BELOW_LOWEST = 1e-4  # Files are often cut at some score, so nothing is known of thresholds far below it.
MISS_RATE_FP_PER_IMAGE = 10.0 ** np.linspace(-2, 0, 9)
LEAST_MISS_RATE = 1e-10  # Caltech's stand-in for 0, which has no logarithm.


class OperatingPoints(NamedTuple):
    """The detections that count, class by class or pooled as one class."""

    tp_and_fp: RankedScores
    tp: RankedScores
    objects: Ints  # (classes,)
    image_count: int

    def pooled(self) -> "OperatingPoints":
        def as_one(scores: RankedScores) -> RankedScores:
            return RankedScores(np.zeros(len(scores.score), dtype=np.int64), np.sort(scores.score)[::-1], 1)

        return OperatingPoints(
            as_one(self.tp_and_fp), as_one(self.tp), self.objects.sum(keepdims=True), self.image_count
        )

    def figures_at(self, label: Ints, threshold: Floats | float) -> dict[str, Floats]:
        """The figures of the classes at the thresholds. The two broadcast."""
        kept = self.tp_and_fp.reaching(label, threshold)
        tp = self.tp.reaching(label, threshold)
        objects = np.where(self.objects > 0, self.objects, np.nan)[label]
        return {
            "precision": ratio(tp, kept),
            "recall": tp / objects,
            "F1": 2 * tp / (kept + objects),
            "TP": tp.astype(float),
            "FP": (kept - tp).astype(float),
            "FN": (self.objects[label] - tp).astype(float),
        }

    def figures(self, options: ThresholdOptions) -> dict[str, Floats]:
        """Each is (classes,)."""
        label = self.tp.label
        # Lowering a threshold helps only where it lets in a TP, so the TPs' scores are the only candidates.
        candidates = self.figures_at(label, self.tp.score)
        choices = {"best": self._first_with_most(candidates["F1"])}
        if options.min_precision is not None:
            enough = candidates["precision"] >= options.min_precision
            choices["min_precision"] = self._first_with_most(candidates["recall"] * enough)
        if options.min_recall is not None:
            choices["min_recall"] = self._first(candidates["recall"] >= options.min_recall)
        fp_per_image = ratio(candidates["FP"], self.image_count)
        if options.max_fp_per_image is not None:
            few_enough = fp_per_image <= options.max_fp_per_image
            choices["max_fp_per_image"] = self._first_with_most(candidates["recall"] * few_enough)

        figures = self.figures_at(np.arange(len(self.objects)), options.score)
        for point, chosen in choices.items():
            score = self.tp.score[chosen]
            threshold = shortest_decimal(self.tp_and_fp.next_below(label[chosen], score), score)
            for name, values in {"threshold": threshold, **self.figures_at(label[chosen], threshold)}.items():
                figures[f"{point}.{name}"] = np.full(len(self.objects), np.nan)
                figures[f"{point}.{name}"][label[chosen]] = values
        for name in {"best.F1", "max_fp_per_image.recall"} & set(figures):
            figures[name][np.isnan(figures[name]) & (self.objects > 0)] = 0  # No threshold finds anything.
        return figures | {"LAMR": self._log_average_miss_rate(candidates["recall"], fp_per_image)}

    def _log_average_miss_rate(self, recall: Floats, fp_per_image: Floats) -> Floats:
        """Caltech's rule: at each number of FPs an image, the recall of the last point at or below it, or else 0."""
        reached = np.array([self._most(recall * (fp_per_image <= limit)) for limit in MISS_RATE_FP_PER_IMAGE])
        miss_rate = np.maximum(1 - reached, LEAST_MISS_RATE)
        return np.where(self.objects > 0, np.exp(np.log(miss_rate).mean(axis=0)), np.nan)

    def _first(self, qualifies: Flags) -> Ints:
        """Of each class's TPs, the first that qualifies, if any does."""
        rows = np.flatnonzero(qualifies)
        return rows[run_starts(self.tp.label[rows])]

    def _most(self, merit: Floats) -> Floats:
        """(classes,): the most among each class's TPs, or 0."""
        most = np.zeros(len(self.objects))
        np.maximum.at(most, self.tp.label, merit)
        return most

    def _first_with_most(self, merit: Floats) -> Ints:
        return self._first((merit == self._most(merit)[self.tp.label]) & (merit > 0))


def shortest_decimal(below: Floats, score: Floats) -> Floats:
    """The number with the fewest decimals that is above `below` and not above `score`.

    It stays above `below` in float32 too, in which models compare, unless that cannot tell the two scores apart.
    """
    below = np.where(np.isnan(below), score - GAP_BELOW_LOWEST, below)
    shortest = score.copy()
    same_in_float32 = _float32(score) == _float32(below)
    for decimals in range(MOST_DECIMALS, -1, -1):
        scale = 10.0**decimals
        steps = np.rint(score * scale)  # Not floor: 0.29 * 100 falls just short of 29.
        rounded_down = (steps - (steps / scale > score)) / scale
        above = np.where(same_in_float32, rounded_down > below, _float32(rounded_down) > _float32(below))
        np.copyto(shortest, rounded_down, where=above & (rounded_down <= score))
    return shortest + 0.0  # Makes -0.0 plain 0.0.


def _float32(values: Floats) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
