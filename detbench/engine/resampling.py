"""The curves of a resample of the images, from one matching: an image's matches do not depend on the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.engine.curves import Curves, MatchedDetections, build_curves, count_above
from detbench.engine.matches import Matching
from detbench.engine.pipeline import compute_matching
from detbench.engine.protocol import Protocol
from detbench.schema.task import Task

NO_IMAGE = -1  # Reaches the weight 0 that `curves` puts after the others.


@dataclass(frozen=True, eq=False)
class Resampler:
    """What is left of a matching's first range, once all that no resample depends on is dropped.

    Only classes with objects have curves, and labels here are positions among those.
    """

    protocol: Protocol
    classes: Ints  # (classes,): their labels in the task
    object_image: Ints  # (objects,): of those that count, by class
    first_object: Ints  # (classes,)
    matched: MatchedDetections
    matched_image: Ints  # (matched,)
    ranked_image: Ints  # (ranked,): NO_IMAGE for a matched detection outside the range
    stretch_start: Ints  # (matched,): each ends a stretch of the ranked, which begins after the matched one before

    @classmethod
    def of(cls, task: Task) -> "Resampler":
        first_range = dict(islice(task.protocol.size_ranges.items(), 1))
        protocol = replace(task.protocol, size_ranges=first_range)
        objects = replace(task.objects, slices={})
        return cls.of_matching(compute_matching(objects, task.detections, task.class_count, protocol))

    @classmethod
    def of_matching(cls, matching: Matching) -> "Resampler":
        """The matching must have one range."""
        task = matching.task
        counted = np.flatnonzero(matching.counted[0])
        counted = counted[np.argsort(task.objects.label[counted], kind="stable")]
        classes, first_object = np.unique(task.objects.label[counted], return_index=True)

        matching = matching.where(_may_change_a_curve(matching))
        image = task.detections.image[matching.row]
        return cls(
            protocol=task.protocol,
            classes=classes,
            object_image=task.objects.image[counted],
            first_object=first_object,
            matched=matching.matched._replace(label=np.searchsorted(classes, matching.matched.label)),
            matched_image=image[matching.matched_position],
            ranked_image=np.where(matching.in_range[0], image, NO_IMAGE),
            stretch_start=np.append(0, matching.matched_position + 1)[:-1],
        )

    def size(self) -> int:
        """About how many numbers one resample goes through, for choosing how many to work at once."""
        curves = len(self.protocol.thresholds) * len(self.classes)
        return len(self.ranked_image) + len(self.object_image) + self.matched.tp.size + 100 * curves

    def curves(self, weights: Ints) -> Curves:
        """`weights` is (resamples, images): how often each image was drawn.

        The curves have resamples * classes classes, one resample after another. The copies of a detection tie, and
        rank next to each other.
        """
        resamples = len(weights)
        weight = np.zeros((resamples, weights.shape[1] + 1), dtype=np.int32)
        weight[:, :-1] = weights

        def sums(image: Ints, starts: Ints) -> Ints:
            total = np.add.reduceat(weight.take(image, axis=1), starts, axis=1, dtype=np.int32)
            return total.ravel().astype(np.int64)

        # One slot for each (resample, matched detection). It is repeated as often as its image was drawn.
        label = (np.arange(resamples)[:, None] * len(self.classes) + self.matched.label).ravel()
        copies = weights.take(self.matched_image, axis=1).ravel()
        slot = np.repeat(np.arange(len(copies)), copies)
        matched = self.matched.take(slot % len(self.matched_image) if resamples > 1 else slot)
        matched = matched._replace(label=label[slot])

        with_every_copy = count_above(sums(self.ranked_image, self.stretch_start), label, slot)
        later_copies = np.cumsum(copies)[slot] - np.arange(1, len(slot) + 1)
        detections_above = with_every_copy - later_copies * matched.in_range  # (1, matched)
        objects = sums(self.object_image, self.first_object)[None]
        return build_curves(matched, detections_above, objects, self.protocol.max_detections, self.protocol.epsilon)


class Resampling(NamedTuple):
    """How to compute a metric's figures on resamples of the images."""

    resampler: Resampler
    class_figures: Callable[[Ints], Mapping[str, Floats]]
    """From the weights that `Resampler.curves` takes. Each figure has a value for each class of those curves."""


def _may_change_a_curve(matching: Matching) -> Flags:
    """(ranked,): is a TP or an FP at some threshold, and does not rank below the last TP of its class."""
    position = matching.matched_position
    tp_position = position[matching.matched.tp[0].any(axis=0)]
    last_tp = np.full(matching.task.class_count, -1)
    np.maximum.at(last_tp, matching.label[tp_position], tp_position)

    ever_counts: Flags = matching.in_range[0].copy()
    ever_counts[position] &= ~matching.matched.matched_ignored[0].all(axis=0)
    ever_counts[tp_position] = True
    return ever_counts & (np.arange(len(ever_counts)) <= last_tp[matching.label])
