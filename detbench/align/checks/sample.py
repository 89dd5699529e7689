"""A sample of confident detections, each paired with every object of its image."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from detbench.engine.arrays import expand_ranges, falling_keys, index_key, places_in_runs, sort_with_order, stable_order
from detbench.engine.overlap import BoxOverlap
from detbench.errors import InputError
from detbench.schema.arrays import Flags, Floats, Ints
from detbench.schema.boxes import Boxes
from detbench.schema.dataset import Dataset

MOST_CANDIDATES = 5_000
MOST_DETECTIONS = 1_000
MOST_PAIRS = 20_000
FEWEST_DETECTIONS = 40  # However crowded the images are.
CLOSE = 0.7  # An IoU that confident detections mostly reach, and chance seldom does.

_IOU = BoxOverlap("sizes")


class MisreadError(InputError):
    """The input is very likely not what it was stated to be."""


def misread(dataset: Dataset, problem: str, evidence: str, remedy: str | Mapping[str, object]) -> MisreadError:
    """`remedy` is advice in words, or the settings that would mend it."""
    origin = dataset.origin
    if not isinstance(remedy, str):
        settings = " and ".join(origin.setting(key, value) for key, value in remedy.items())
        remedy = f"Set {settings}" if origin.path else f"Correct the arrays: a file like them would need {settings}"
    escape = "set `checks: false`" if origin.path else "pass `checks=False`"
    return MisreadError(f"{origin}: {problem}. {evidence}. {remedy}. If the input is right as it is, {escape}.")


@dataclass(frozen=True, eq=False)
class Sample:
    truth: Dataset
    all_detections: Dataset
    found: Dataset  # the sampled rows
    detection: Ints  # (pairs,) rows of `found`
    objects: Dataset  # one row a pair

    @classmethod
    def most_confident(cls, truth: Dataset, detections: Dataset, score: Floats) -> "Sample":
        """Takes the best of every class in turn, so that a rare class is not crowded out by a common one.

        It draws on no more detections than there are objects, since further ones can only be false.
        """
        count = min(MOST_CANDIDATES, len(truth), len(detections))
        # The top of a thinned column gives a bar that spares partitioning all of it.
        thinned = score[:: max(len(score) // (10 * count), 1)]
        rows = np.flatnonzero(score >= np.partition(thinned, -count)[-count])
        rows = rows[np.argpartition(-score[rows], count - 1)[:count]]
        rows = rows[
            stable_order([index_key(detections.label[rows], len(detections.classes)), *falling_keys(score[rows])])
        ]
        _, in_turns = sort_with_order(index_key(places_in_runs(detections.label[rows]), count))
        return cls.of(truth, detections, rows[in_turns[:MOST_DETECTIONS]])

    @classmethod
    def of(cls, truth: Dataset, detections: Dataset, rows: Ints, image: Ints | None = None) -> "Sample":
        """`image` puts the rows on other images than their own."""
        image = detections.image[rows] if image is None else image
        per_image = np.bincount(truth.image, minlength=len(truth.images))
        count = max(int(np.searchsorted(np.cumsum(per_image[image]), MOST_PAIRS)), FEWEST_DETECTIONS)
        rows, image = rows[:count], image[:count]
        _, by_image = sort_with_order(index_key(truth.image, len(truth.images)))
        detection, member = expand_ranges((np.cumsum(per_image) - per_image)[image], per_image[image])
        return cls(truth, detections, detections.take(rows), detection, truth.take(by_image[member]))

    def on_images(self, image: Ints) -> "Sample":
        return Sample.of(self.truth, self.found, np.arange(len(self.found)), image)

    def overlaps(self, found: Boxes | None = None, objects: Boxes | None = None) -> Floats:
        """(pairs,) IoU, perhaps with either side read in another way. NaN where a size is needed but unknown."""
        found = (self.found.boxes if found is None else found).take(self.detection)
        objects = self.objects.boxes if objects is None else objects
        if found.normalized != objects.normalized:
            sizes = self.truth.images.known_sizes().take(self.objects.image, axis=0)
            found = found.in_units(objects.normalized, sizes)
        return _IOU.between(_IOU.rectangles(found), _IOU.rectangles(objects))

    def landed(self, close: Flags) -> Flags:
        """(detections,): whether any of each one's pairs is close."""
        return np.bincount(self.detection[close], minlength=len(self.found)) > 0

    def fits(self, found: Boxes | None = None, objects: Boxes | None = None) -> Flags:
        """(detections,): whether each lies closely on some object, of any class."""
        return self.landed(self.overlaps(found, objects) >= CLOSE)


def far_better(other: Flags, stated: Flags, fewest: int, share: float) -> bool:
    """Whether another reading mends many of the sampled detections, and spoils next to none."""
    gained, lost = int((other & ~stated).sum()), int((stated & ~other).sum())
    return gained >= max(fewest, share * len(stated), 5 * lost)
