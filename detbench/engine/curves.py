"""Precision-recall curves, built from the true positives alone: precision peaks nowhere else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import repeat_indices
from detbench.base.threads import map_in_threads

SAMPLES_AT_ONCE = 200_000  # So many fit the cache.
FLAGS_AT_ONCE = 300_000
FEWEST_TO_SHARE = 1_000_000  # numbers


@dataclass(frozen=True, eq=False, repr=False)
class Curves:
    """One curve for each (range, threshold, class). A class without objects in a range gives NaN there."""

    objects: Ints  # (ranges, classes): the objects that count
    tp: Ints  # (ranges, thresholds, classes): the true positives
    tp_by_limit: Ints  # (max_detections, ranges, thresholds, classes)
    start: Ints  # (ranges, thresholds, classes): where each curve begins in `envelope`
    envelope: Floats  # at each true positive, the best precision from there on

    def recall(self) -> Floats:
        """(max_detections, ranges, thresholds, classes). Without limits, the first axis has one entry."""
        tp = self.tp_by_limit if len(self.tp_by_limit) else self.tp[None]
        return tp / self._objects_or_nan()[:, None, :]

    def mean_recall(self) -> float | None:
        """Over the first range's thresholds and classes. Unlike AP, it can be compared between object slices."""
        has_objects = self.objects[0] > 0
        if not has_objects.any():
            return None
        return float((self.tp[0][:, has_objects] / self.objects[0, has_objects]).mean())

    def precision_at(self, recalls: Floats) -> Floats:
        """(ranges, thresholds, classes, recalls): the envelope where each recall is first reached, else 0."""
        range_count, threshold_count, class_count = self.tp.shape
        by_class = np.empty((range_count, class_count, threshold_count, len(recalls)))
        envelope = self.envelope if len(self.envelope) else np.zeros(1)

        def fill(classes: slice) -> None:
            objects = np.maximum(self.objects[:, classes, None, None], 1)  # (ranges, classes, 1, 1)
            # The product can round either way, so the division that defines recall has the last word.
            needed = np.ceil(recalls * objects).astype(np.int64)
            needed -= (needed - 1) / objects >= recalls
            needed += needed / objects < recalls
            offset = np.maximum(needed - 1, 0)  # (ranges, classes, 1, recalls)
            start, tp = (column[:, :, classes].transpose(0, 2, 1)[..., None] for column in (self.start, self.tp))
            np.multiply(envelope.take(start + offset, mode="clip"), offset < tp, out=by_class[:, classes])

        step = SAMPLES_AT_ONCE // max(range_count * threshold_count * len(recalls), 1) + 1
        blocks = [slice(first, first + step) for first in range(0, class_count, step)]
        map_in_threads(fill, blocks, share=by_class.size > FEWEST_TO_SHARE)
        by_class[self.objects == 0] = np.nan
        return by_class.transpose(0, 2, 1, 3)

    def area(self) -> Floats:
        """(ranges, thresholds, classes): the whole area under the envelope."""
        by_start = np.argsort(self.start, axis=None, kind="stable")
        curve = np.repeat(by_start, self.tp.ravel()[by_start])
        total = np.bincount(curve, weights=self.envelope, minlength=self.tp.size).reshape(self.tp.shape)
        return total / self._objects_or_nan()[:, None, :]

    def in_ranges(self, ranges: Ints) -> "Curves":
        """The curves of these ranges alone."""
        tp = self.tp[ranges]
        length = tp.ravel()  # (curves,)
        start = np.cumsum(length) - length
        points = np.repeat(self.start[ranges].ravel() - start, length) + np.arange(length.sum())
        return Curves(
            self.objects[ranges], tp, self.tp_by_limit[:, ranges], start.reshape(tp.shape), self.envelope[points]
        )

    def _objects_or_nan(self) -> Floats:
        return np.where(self.objects > 0, self.objects, np.nan)


def join_curves(parts: Sequence[Curves]) -> Curves:
    """Puts together the curves of consecutive classes."""
    return parts[0] if len(parts) == 1 else _joined(parts, np.hstack([part.objects for part in parts]), axis=-1)


def _joined(parts: Sequence[Curves], objects: Ints, axis: int) -> Curves:
    """Along the classes (-1), or along the lanes (-2), which are then laid out by range."""
    offsets = np.cumsum([0, *(len(part.envelope) for part in parts[:-1])])
    start = np.concatenate([part.start + offset for part, offset in zip(parts, offsets, strict=True)], axis)
    tp = np.concatenate([part.tp for part in parts], axis)
    tp_by_limit = np.concatenate([part.tp_by_limit for part in parts], axis)
    shape = (len(objects), tp.shape[0] * tp.shape[1] // len(objects), objects.shape[1])
    return Curves(
        objects=objects,
        tp=tp.reshape(shape),
        tp_by_limit=tp_by_limit.reshape(len(tp_by_limit), *shape),
        start=start.reshape(shape),
        envelope=np.concatenate([part.envelope for part in parts]),
    )


class MatchedDetections(NamedTuple):
    """The detections that match an object in some lane, by class and then by rank."""

    label: Ints  # (matched,)
    rank_in_image: Ints  # (matched,): 0 for the best detection of its image and class
    in_range: Flags  # (ranges, matched): would be an FP if it matched nothing
    tp: Flags  # (ranges, thresholds, matched): matched an object that counts
    matched_ignored: Flags  # (ranges, thresholds, matched): matched an ignored object

    def take(self, rows: Ints) -> "MatchedDetections":
        return MatchedDetections._make(column.take(rows, axis=-1) for column in self)


def build_curves(
    matched: MatchedDetections, detections_above: Ints, objects: Ints, limits: Sequence[int] = (), epsilon: float = 0.0
) -> Curves:
    """`objects` is (ranges, classes), and `limits` are the protocol's `max_detections`.

    `detections_above` is (ranges, matched), and is all that is needed of the other detections. It counts those of the
    class that are in the range, down to and including the matched one.
    """

    def of_range(number: int) -> list[Curves]:
        one = slice(number, number + 1)
        rows = matched._replace(
            in_range=matched.in_range[one], tp=matched.tp[one], matched_ignored=matched.matched_ignored[one]
        )
        above = detections_above[number]
        # A detection that is never a TP, and is not in the range, is always ignored.
        matters = np.flatnonzero(rows.in_range[0] | rows.tp[0].any(axis=0))
        if len(matters) < 0.8 * len(above):
            rows = rows.take(matters)
            above = above[matters]
        step = max(FLAGS_AT_ONCE // max(len(above), 1), 1)
        blocks = (slice(first, first + step) for first in range(0, matched.tp.shape[1], step))
        return [_lane_curves(rows, above, thresholds, objects[one], limits, epsilon) for thresholds in blocks]

    by_range = map_in_threads(of_range, range(len(objects)), share=matched.tp.size > FEWEST_TO_SHARE)
    return _joined([part for parts in by_range for part in parts], objects, axis=-2)


def _lane_curves(
    matched: MatchedDetections, above: Ints, thresholds: slice, objects: Ints, limits: Sequence[int], epsilon: float
) -> Curves:
    """For some thresholds of the one range that `matched` has."""
    is_tp = matched.tp[0, thresholds]  # (thresholds, matched)
    class_count = objects.shape[1]
    shape = (1, len(is_tp), class_count)

    # Each curve is one stretch of the flattened flags.
    row_start = np.arange(len(is_tp)) * len(matched.label)
    edges = np.append(row_start[:, None] + np.searchsorted(matched.label, np.arange(class_count)), is_tp.size)
    flat_tp = np.flatnonzero(is_tp)
    bounds = np.searchsorted(flat_tp, edges)
    start = bounds[:-1]  # (curves,)
    tp_count = np.diff(bounds)  # (curves,)
    curve = repeat_indices(tp_count)  # (TPs,)
    detection = flat_tp - np.repeat(row_start, class_count)[curve]  # (TPs,): positions in `matched`

    change = _running_change(is_tp, matched.matched_ignored[0, thresholds], matched.in_range[0])
    tp_and_fp = above[detection]
    tp_and_fp += change[1:][flat_tp]
    tp_and_fp -= change[edges[:-1]][curve]
    precision = np.arange(1.0, len(flat_tp) + 1)
    precision -= start[curve]
    precision /= tp_and_fp + epsilon

    def tp_within(limit: int) -> Ints:
        within = matched.rank_in_image < limit
        return tp_count if within.all() else np.diff(np.searchsorted(np.flatnonzero(within[detection]), bounds))

    tp_by_limit = np.array(list(map(tp_within, limits)), dtype=np.int64).reshape(len(limits), *shape)
    return Curves(objects, tp_count.reshape(shape), tp_by_limit, start.reshape(shape), _envelope(precision, curve))


def curves_of(label: Ints, hit: Flags, objects: Ints, epsilon: float = 0.0) -> Curves:
    """The curves, in one range and at one threshold, of TPs and FPs that come by class and then by rank.

    `hit` flags the TPs, and `objects` is (classes,).
    """
    position = np.flatnonzero(hit)
    class_start = np.searchsorted(label, np.arange(len(objects)))
    return curves_of_ranks(label[position], position + 1 - class_start[label[position]], objects, epsilon)


def curves_of_ranks(label: Ints, rank: Ints, objects: Ints, epsilon: float = 0.0) -> Curves:
    """As `curves_of`, from the TPs alone. `rank` counts from 1, among the TPs and FPs of the class."""
    every = np.ones((1, 1, len(label)), dtype=np.bool_)
    matched = MatchedDetections(label, np.zeros_like(label), in_range=every[0], tp=every, matched_ignored=~every)
    return build_curves(matched, rank[None], objects[None], epsilon=epsilon)


def count_above(weight: Flags | Ints, label: Ints, positions: Ints) -> Ints:
    """For the detections at `positions`, the total weight of their class down to and including them.

    `weight` and `label` are of all detections, by class and then by rank.
    """
    total = _running_total(weight)
    label_there = label[positions]
    class_start = np.searchsorted(label, np.arange(label_there.max(initial=0) + 1))
    return total[positions + 1] - total[class_start][label_there]


def _running_change(tp: Flags, matched_ignored: Flags, in_range: Flags) -> Ints:
    """Running total of how matching alters the number of TPs and FPs.

    Unmatched, a detection counts if it is in the range. A TP always counts; a match with an ignored object never does.
    """
    return _running_total(((tp & ~in_range).view(np.int8) - (matched_ignored & in_range).view(np.int8)).ravel())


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
