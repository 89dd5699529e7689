"""The curves of a resample of the images, from one matching: an image's matches do not depend on the others."""

from dataclasses import dataclass, replace

import numpy as np

from detbench.base.arrays import Ints
from detbench.engine.curves import Curves, Takers, build_curves, count_so_far
from detbench.engine.matches import Matching
from detbench.engine.pipeline import compute_matching
from detbench.engine.protocol import Protocol
from detbench.schema.task import Task

NO_IMAGE = -1  # Reaches the weight 0 that `curves` puts after the others.


@dataclass(frozen=True, eq=False)
class Resampler:
    """What is left of a matching's first band, once all that no resample depends on is dropped.

    Only classes with objects have curves, and labels here are positions among those.
    """

    protocol: Protocol
    classes: Ints  # (classes,): their labels in the task
    object_image: Ints  # (objects,): of those to be found, by class
    first_object: Ints  # (classes,)
    takers: Takers
    taker_image: Ints  # (takers,)
    ranked_image: Ints  # (ranked,): NO_IMAGE for a taker outside the band
    stretch_start: Ints  # (takers,): each taker ends a stretch of the ranked, which begins after the taker before

    @classmethod
    def of(cls, task: Task) -> "Resampler":
        objects, detections, class_count, protocol = task
        protocol = replace(protocol, bands=protocol.bands[:1])
        matching = compute_matching(objects, detections, class_count, protocol)

        low, high = protocol.bands[0]
        to_find = np.flatnonzero(~objects.ignored & (objects.area >= low) & (objects.area <= high))
        to_find = to_find[np.argsort(objects.label[to_find], kind="stable")]
        classes, first_object = np.unique(objects.label[to_find], return_index=True)

        ranks, taker_rows = _those_that_matter(matching)
        takers, taker_rank = matching.takers.take(taker_rows), matching.taker_rank[taker_rows]
        image = detections.image[matching.row]
        return cls(
            protocol=protocol,
            classes=classes,
            object_image=objects.image[to_find],
            first_object=first_object,
            takers=takers._replace(label=np.searchsorted(classes, takers.label)),
            taker_image=image[taker_rank],
            ranked_image=np.where(matching.in_band[0], image, NO_IMAGE)[ranks],
            stretch_start=np.append(0, np.searchsorted(ranks, taker_rank, side="right"))[:-1],
        )

    def size(self) -> int:
        """About how many numbers one resample goes through, for choosing how many to work at once."""
        curves = len(self.protocol.thresholds) * len(self.classes)
        return len(self.ranked_image) + len(self.object_image) + self.takers.hit.size + 100 * curves

    def curves(self, weights: Ints) -> Curves:
        """`weights` is (resamples, images): how often each image was drawn.

        The curves have resamples * classes classes, one resample after another. The copies of a detection tie, and
        rank next to each other.
        """
        resamples, taker_count = len(weights), len(self.taker_image)
        weight = np.zeros((resamples, weights.shape[1] + 1), dtype=np.int32)
        weight[:, :-1] = weights

        def sums(image: Ints, starts: Ints) -> Ints:
            total = np.add.reduceat(weight.take(image, axis=1), starts, axis=1, dtype=np.int32)
            return total.ravel().astype(np.int64)

        # One slot for each (resample, taker). A slot becomes as many takers as its image has copies.
        label = (np.arange(resamples)[:, None] * len(self.classes) + self.takers.label).ravel()
        copies = weights.take(self.taker_image, axis=1).ravel()
        slot = np.repeat(np.arange(len(copies)), copies)
        takers = self.takers.take(slot % taker_count if resamples > 1 else slot)._replace(label=label[slot])

        with_every_copy = count_so_far(sums(self.ranked_image, self.stretch_start), label, slot)
        later_copies = np.cumsum(copies)[slot] - np.arange(1, len(slot) + 1)
        so_far = with_every_copy - later_copies * takers.in_band  # (1, takers)
        objects = sums(self.object_image, self.first_object)[None]
        return build_curves(takers, so_far, objects, self.protocol.caps, self.protocol.epsilon)


def _those_that_matter(matching: Matching) -> tuple[Ints, Ints]:
    """Positions among the ranked, and among the takers. What ranks below its class's last hit changes no curve."""
    takers, taker_rank = matching.takers, matching.taker_rank
    hits = np.flatnonzero(takers.hit[0].any(axis=0))
    last_hit = np.full(matching.objects.shape[1], -1)
    np.maximum.at(last_hit, takers.label[hits], taker_rank[hits])

    ever_judged = matching.in_band[0].copy()
    ever_judged[taker_rank] &= ~takers.excused[0].all(axis=0)
    ever_judged[taker_rank[hits]] = True
    matters = ever_judged & (np.arange(len(ever_judged)) <= last_hit[matching.label])
    return np.flatnonzero(matters), np.flatnonzero(matters[taker_rank])
