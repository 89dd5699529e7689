"""Operating points: what a score threshold keeps, and which threshold to choose."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench import engine
from detbench.hooks.helpers import Flags, Floats, Ints
from detbench_metrics.analyses.thresholds import ThresholdOptions
from detbench_metrics.shared.judging import share
from detbench_metrics.shared.ranked import RankedScores

MOST_DECIMALS = 15
GAP_BELOW_LOWEST = 1e-4  # Files are often cut at some score, so nothing is known of thresholds far below it.


class Tally(NamedTuple):
    """The detections that count, class by class or pooled as one class."""

    judged: RankedScores
    hits: RankedScores
    objects: Ints  # (classes,)

    def pooled(self) -> "Tally":
        def as_one(own: RankedScores) -> RankedScores:
            return RankedScores(np.zeros(len(own.score), dtype=np.int64), np.sort(own.score)[::-1], 1)

        return Tally(as_one(self.judged), as_one(self.hits), self.objects.sum(keepdims=True))

    def at(self, label: Ints, threshold: Floats | float) -> dict[str, Floats]:
        """The figures of the classes at the thresholds. The two broadcast."""
        kept, hits = self.judged.reaching(label, threshold), self.hits.reaching(label, threshold)
        objects = np.where(self.objects > 0, self.objects, np.nan)[label]
        return {"precision": share(hits, kept), "recall": hits / objects, "F1": 2 * hits / (kept + objects)}

    def figures(self, options: ThresholdOptions) -> dict[str, Floats]:
        """Each is (classes,)."""
        label = self.hits.label
        # Lowering a threshold helps only where it lets in a hit, so the hits' scores are the only candidates.
        candidates = self.at(label, self.hits.score)
        choices = {"best": self._first_with_most(candidates["F1"])}
        if options.min_precision is not None:
            enough = candidates["precision"] >= options.min_precision
            choices["min_precision"] = self._first_with_most(candidates["recall"] * enough)
        if options.min_recall is not None:
            choices["min_recall"] = self._first(candidates["recall"] >= options.min_recall)

        figures = self.at(np.arange(len(self.objects)), options.score)
        for point, chosen in choices.items():
            score = self.hits.score[chosen]
            threshold = shortest_decimal(self.judged.next_below(label[chosen], score), score)
            for name, values in {"threshold": threshold, **self.at(label[chosen], threshold)}.items():
                figures[f"{point}.{name}"] = np.full(len(self.objects), np.nan)
                figures[f"{point}.{name}"][label[chosen]] = values
        figures["best.F1"][np.isnan(figures["best.F1"]) & (self.objects > 0)] = 0  # No threshold finds anything.
        return figures

    def _first(self, fits: Flags) -> Ints:
        """Of each class's hits, the first that fits, if any does."""
        fitting = np.flatnonzero(fits)
        return fitting[engine.run_starts(self.hits.label[fitting])]

    def _first_with_most(self, merit: Floats) -> Ints:
        most = np.zeros(len(self.objects))
        np.maximum.at(most, self.hits.label, merit)
        return self._first((merit == most[self.hits.label]) & (merit > 0))


def shortest_decimal(below: Floats, score: Floats) -> Floats:
    """The number with the fewest decimals that is above `below` and not above `score`.

    It stays above `below` in float32 too, in which models compare, unless that cannot tell the two scores apart.
    """
    below = np.where(np.isnan(below), score - GAP_BELOW_LOWEST, below)
    shortest, same_in_float32 = score.copy(), _float32(score) == _float32(below)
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
