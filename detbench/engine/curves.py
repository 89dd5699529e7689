"""Precision-recall curves, built from the true positives alone: precision peaks nowhere else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import owners
from detbench.base.threads import map_in_threads

SAMPLES_AT_ONCE, FLAGS_AT_ONCE = 200_000, 300_000  # So many fit the cache.
FEWEST_TO_SHARE = 1_000_000  # numbers


@dataclass(frozen=True, eq=False, repr=False)
class Curves:
    """One curve for each (band, threshold, class). A class without objects in a band gives NaN there."""

    objects: Ints  # (bands, classes): the objects to be found
    hits: Ints  # (bands, thresholds, classes): the true positives
    hits_by_cap: Ints  # (caps, bands, thresholds, classes)
    start: Ints  # (bands, thresholds, classes): where each curve begins in `envelope`
    envelope: Floats  # at each true positive, the best precision from there on

    def recall(self) -> Floats:
        """(caps, bands, thresholds, classes)"""
        return self.hits_by_cap / self._objects_or_nan()[:, None, :]

    def precision_at(self, recalls: Floats) -> Floats:
        """(bands, thresholds, classes, recalls): the envelope where each recall is first reached, else 0."""
        bands, thresholds, classes = self.hits.shape
        by_class = np.empty((bands, classes, thresholds, len(recalls)))
        envelope = self.envelope if len(self.envelope) else np.zeros(1)

        def fill(own: slice) -> None:
            objects = np.maximum(self.objects[:, own, None, None], 1)  # (bands, classes, 1, 1)
            # The product can round either way, so the division that defines recall has the last word.
            needed = np.ceil(recalls * objects).astype(np.int64)
            needed -= (needed - 1) / objects >= recalls
            needed += needed / objects < recalls
            offset = np.maximum(needed - 1, 0)  # (bands, classes, 1, recalls)
            start, hits = (column[:, :, own].transpose(0, 2, 1)[..., None] for column in (self.start, self.hits))
            np.multiply(envelope.take(start + offset, mode="clip"), offset < hits, out=by_class[:, own])

        step = SAMPLES_AT_ONCE // max(bands * thresholds * len(recalls), 1) + 1
        map_in_threads(fill, [slice(first, first + step) for first in range(0, classes, step)])
        by_class[self.objects == 0] = np.nan
        return by_class.transpose(0, 2, 1, 3)

    def area(self) -> Floats:
        """(bands, thresholds, classes): the whole area under the envelope."""
        by_start = np.argsort(self.start, axis=None, kind="stable")
        curve = np.repeat(by_start, self.hits.ravel()[by_start])
        total = np.bincount(curve, weights=self.envelope, minlength=self.hits.size).reshape(self.hits.shape)
        return total / self._objects_or_nan()[:, None, :]

    def _objects_or_nan(self) -> Floats:
        return np.where(self.objects > 0, self.objects, np.nan)


def join_curves(parts: Sequence[Curves]) -> Curves:
    """Puts together the curves of consecutive classes."""
    return parts[0] if len(parts) == 1 else _joined(parts, np.hstack([part.objects for part in parts]), axis=-1)


def _joined(parts: Sequence[Curves], objects: Ints, axis: int) -> Curves:
    """Along the classes (-1), or along the lanes (-2), which are then laid out by band."""
    offsets = np.cumsum([0, *(len(part.envelope) for part in parts)])
    hits = np.concatenate([part.hits for part in parts], axis)
    shape = (len(objects), hits.shape[0] * hits.shape[1] // len(objects), objects.shape[1])
    hits_by_cap = np.concatenate([part.hits_by_cap for part in parts], axis)
    return Curves(
        objects=objects,
        hits=hits.reshape(shape),
        hits_by_cap=hits_by_cap.reshape(len(hits_by_cap), *shape),
        start=np.concatenate([part.start + at for part, at in zip(parts, offsets, strict=False)], axis).reshape(shape),
        envelope=np.concatenate([part.envelope for part in parts]),
    )


class Takers(NamedTuple):
    """The detections that take an object in some lane, by class and then by rank."""

    label: Ints  # (takers,)
    place: Ints  # (takers,): 0 for the best detection of its image and class
    in_band: Flags  # (bands, takers): would be judged if it took nothing
    hit: Flags  # (bands, thresholds, takers): took an object that counts
    excused: Flags  # (bands, thresholds, takers): took an ignored object

    def take(self, rows: Ints) -> "Takers":
        flags = (column.take(rows, axis=-1) for column in (self.in_band, self.hit, self.excused))
        return Takers(self.label[rows], self.place[rows], *flags)


def build_curves(takers: Takers, so_far: Ints, objects: Ints, caps: Sequence[int] = (), epsilon: float = 0.0) -> Curves:
    """`objects` is (bands, classes). `so_far` is (bands, takers), and is all that is needed of other detections.

    It counts the detections of the taker's class that are in the band, down to and including the taker.
    """

    def of_band(band: int) -> list[Curves]:
        flags = (column[band : band + 1] for column in (takers.in_band, takers.hit, takers.excused))
        own, counts = Takers(takers.label, takers.place, *flags), so_far[band]
        # A taker that is never a hit, and is not in the band, is never judged.
        matters = np.flatnonzero(own.in_band[0] | own.hit[0].any(axis=0))
        if len(matters) < 0.8 * len(counts):
            own, counts = own.take(matters), counts[matters]
        step = max(FLAGS_AT_ONCE // max(len(counts), 1), 1)
        lanes = (slice(first, first + step) for first in range(0, takers.hit.shape[1], step))
        return [_lane_curves(own, counts, some, objects[[band]], caps, epsilon) for some in lanes]

    share = map_in_threads if takers.hit.size > FEWEST_TO_SHARE else map
    return _joined([part for parts in share(of_band, range(len(objects))) for part in parts], objects, axis=-2)


def _lane_curves(
    takers: Takers, so_far: Ints, thresholds: slice, objects: Ints, caps: Sequence[int], epsilon: float
) -> Curves:
    """For some thresholds of the takers' one band."""
    label, place, in_band = takers.label, takers.place, takers.in_band[0]
    hit, excused = takers.hit[0, thresholds], takers.excused[0, thresholds]
    shape = (len(hit), objects.shape[1])
    # A curve's stretch of the flattened (thresholds, takers) flags.
    row_start = np.arange(shape[0]) * len(label)
    edges = np.append(row_start[:, None] + np.searchsorted(label, np.arange(shape[1])), hit.size)
    flat_hits = np.flatnonzero(hit)
    bounds = np.searchsorted(flat_hits, edges)
    start, hits = bounds[:-1], np.diff(bounds)  # (thresholds * classes,)
    curve = owners(hits)  # (hits,)
    taker = flat_hits - np.repeat(row_start, shape[1])[curve]

    change = _changes_so_far(hit, excused, in_band)
    judged = so_far[taker]
    judged += change[1:][flat_hits]
    judged -= change[edges[:-1]][curve]
    precision = np.arange(1.0, len(flat_hits) + 1)
    precision -= start[curve]
    precision /= judged + epsilon

    by_cap = [
        hits if (within := place < cap).all() else np.diff(np.searchsorted(np.flatnonzero(within[taker]), bounds))
        for cap in caps
    ]
    hits_by_cap = np.array(by_cap, dtype=np.int64).reshape(len(by_cap), 1, *shape)
    return Curves(objects, hits.reshape(1, *shape), hits_by_cap, start.reshape(1, *shape), _envelope(precision, curve))


def curves_of(label: Ints, hit: Flags, objects: Ints, epsilon: float = 0.0) -> Curves:
    """The curves, in one band and at one threshold, of true and false detections by class and then by rank.

    `objects` is (classes,).
    """
    rank = np.flatnonzero(hit)
    so_far = rank + 1 - np.searchsorted(label, np.arange(len(objects)))[label[rank]]
    every = np.ones((1, 1, len(rank)), dtype=np.bool_)
    takers = Takers(label[rank], np.zeros_like(rank), in_band=every[0], hit=every, excused=~every)
    return build_curves(takers, so_far[None], objects[None], epsilon=epsilon)


def count_so_far(weight: Flags | Ints, label: Ints, ranks: Ints) -> Ints:
    """For the detections at `ranks`, the total weight of their class down to and including them.

    `weight` and `label` are of all detections, by class and then by rank.
    """
    total, own_label = _running_total(weight), label[ranks]
    class_start = np.searchsorted(label, np.arange(own_label.max(initial=0) + 1))
    return total[ranks + 1] - total[class_start][own_label]


def _changes_so_far(hit: Flags, excused: Flags, in_band: Flags) -> Ints:
    """Running total of how matching alters the detections that are judged, true or false.

    Unmatched, a detection is judged if its own area is in the band. A hit is always judged, an excused one never.
    """
    return _running_total(((hit & ~in_band).view(np.int8) - (excused & in_band).view(np.int8)).ravel())


def _running_total(steps: Flags | Ints | NDArray[np.int8]) -> Ints:
    """[n] is the sum of the first n steps."""
    total = np.empty(len(steps) + 1, dtype=np.int64)
    total[0] = 0
    np.cumsum(steps.astype(np.int64, copy=False), out=total[1:])
    return total


def _envelope(precision: Floats, curve: Ints) -> Floats:
    """Within each curve, raises every precision to the best one after it."""
    # Complex numbers compare by their real part first, so a running maximum starts afresh with each curve.
    backwards = np.empty(len(precision), dtype=np.complex128)
    backwards.real = -curve[::-1]
    backwards.imag = precision[::-1]
    return np.maximum.accumulate(backwards).imag[::-1]
