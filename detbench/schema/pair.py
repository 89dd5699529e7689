"""What a metric is given."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.schema.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Pair:
    """Ground truth and detections with the same images, classes and units. Rows keep their file order.

    Images and classes stand in the ground truth's id order or, where it has no ids, in name order. Those that
    only the detections have come last.
    """

    truth: Dataset
    detections: Dataset
    class_names: tuple[str, ...]
    """A distinct name for each class."""
    fit: float | None = None
    """The share of the most confident detections that lie on an object of their class. None if nothing was checked."""

    @property
    def scores(self) -> Floats:
        return np.empty(0) if self.detections.score is None else self.detections.score

    @property
    def normalized(self) -> bool:
        """Whether boxes are fractions of their images, which they stay only when sizes are unknown."""
        return self.truth.boxes.normalized

    def counts(self, countable: Flags | None = None) -> dict[str, dict[str, int]]:
        """The objects and detections of each class. `countable` marks the objects to count."""
        labels = self.truth.label if countable is None else self.truth.label[countable]
        return class_counts(self.class_names, labels, self.detections.label)


def class_counts(names: Sequence[str], object_label: Ints, detection_label: Ints) -> dict[str, dict[str, int]]:
    objects, detections = (np.bincount(own, minlength=len(names)).tolist() for own in (object_label, detection_label))
    return {name: {"objects": objects[label], "detections": detections[label]} for label, name in enumerate(names)}
