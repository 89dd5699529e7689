"""Counts each class's TPs and FPs, in resamples of the images too."""

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Ints


class DetectionCounter:
    def __init__(self, matching: engine.Matching, classes: Ints) -> None:
        """`classes` are the labels to count, rising."""
        self._classes = classes
        self._label = matching.label
        self._image = matching.task.detections.image[matching.row]
        self._all = self._runs(np.ones(len(matching.row), dtype=np.bool_))
        verdicts = map(matching.verdicts, range(len(matching.task.protocol.thresholds)))
        # Few are ignored, so taking them off is quicker than counting the rest at each threshold.
        self._ignored = [self._runs(~(tp | fp)) for tp, fp, _ in verdicts]

    def count(self, weights: Ints) -> Ints:
        """(thresholds, resamples * classes). `weights` is (resamples, images): how often each image was drawn."""

        def total(image: Ints, start: Ints, stop: Ints) -> Ints:
            running = np.pad(weights.take(image, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
            by_class: Ints = running[:, stop] - running[:, start]
            return by_class.ravel()

        ignored: Ints = np.array([total(*runs) for runs in self._ignored])
        return total(*self._all) - ignored

    def _runs(self, chosen: Flags) -> tuple[Ints, Ints, Ints]:
        """The images of the chosen detections, and where each class starts and stops among them."""
        label = self._label[chosen]
        return self._image[chosen], label.searchsorted(self._classes), label.searchsorted(self._classes, side="right")
