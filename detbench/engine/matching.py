"""Decides which detections match which objects, for every threshold and range at once.

Each (range, threshold) is a *lane*: one bit of a 64-bit word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import index_key, run_numbers, run_starts, sort_with_order
from detbench.engine.protocol import Protocol
from detbench.engine.ranking import rank_order
from detbench.geometry.overlap import Pairs

Lanes = NDArray[np.uint64]
WORD = 64


class Matches(NamedTuple):
    """The pairs of a detection and an object that match in some lane."""

    detection: Ints  # (matches,)
    object: Ints  # (matches,)
    overlap: Floats  # (matches,)
    tp_lanes: Lanes  # (words, matches): where they match and the object counts
    ignored_lanes: Lanes  # (words, matches): where they match and the object is ignored

    def take(self, rows: Ints) -> "Matches":
        return Matches._make(column.take(rows, axis=-1) for column in self)

    def in_lane(self, lane: int) -> Flags:
        word, bit = divmod(lane, WORD)
        matched: Flags = (self.tp_lanes[word] | self.ignored_lanes[word]) & np.uint64(1 << bit) != 0
        return matched


def join_matches(parts: Sequence[Matches]) -> Matches:
    return Matches(*(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)))


def match(pairs: Pairs, counted: Flags, reusable: Flags, protocol: Protocol) -> Matches:
    """The matches, by detection. Detections are numbered in the order of their turns, and pairs come by object.

    `counted` is (ranges, objects): not ignored.
    """
    pairs = _by_preference(pairs, protocol)
    detection = run_numbers(pairs.detection)  # Numbered without gaps.
    amid_choice = _amid_choice(pairs, len(reusable))
    lane_range, lane_threshold = np.indices((len(counted), len(protocol.thresholds))).reshape(2, -1)
    words = [slice(first, first + WORD) for first in range(0, len(lane_range), WORD)]
    matched, counts = np.zeros((2, len(words), len(detection)), dtype=np.uint64)  # each (words, pairs)
    for number, word in enumerate(words):
        close = _close_enough(pairs, np.array(protocol.thresholds)[lane_threshold[word]], protocol.strict)
        counts[number] = _counted_lanes(counted, lane_range[word])[pairs.object]
        # A detection turns to ignored objects only in lanes where it got no other.
        later = close & ~counts[number]
        later *= amid_choice
        served = _take_turns(detection, pairs.object, close ^ later, reusable, out=matched[number])
        _take_turns(detection, pairs.object, later & ~served[detection], reusable, out=matched[number])
    kept = np.flatnonzero(matched.any(axis=0))
    matched = matched.take(kept, axis=1)
    counts = counts.take(kept, axis=1)
    return Matches(*pairs.take(kept), tp_lanes=matched & counts, ignored_lanes=matched & ~counts)


def _amid_choice(pairs: Pairs, object_count: int) -> Flags:
    """Whether each pair's object is wanted by a detection that has others. The rest need no second turn."""
    further = np.flatnonzero(pairs.detection[1:] == pairs.detection[:-1])
    wanted = np.zeros(object_count, dtype=np.bool_)
    wanted[pairs.object[further]] = wanted[pairs.object[further + 1]] = True
    return wanted[pairs.object]


def outcomes(matches: Matches, range_count: int, threshold_count: int) -> tuple[Ints, Flags, Flags]:
    """The matched detections, where each is a TP, and where it matched an ignored object.

    The matches come by detection. The flags are (ranges, thresholds, matched detections).
    """
    detection = matches.detection[run_starts(matches.detection)]
    detection_of_match = run_numbers(matches.detection)
    flags = np.empty((2, range_count * threshold_count, len(detection)), dtype=np.bool_)
    for words, out in zip((matches.tp_lanes, matches.ignored_lanes), flags, strict=True):
        for number, lanes in enumerate(words):
            by_detection = np.zeros(len(detection), dtype=np.uint64)
            np.add.at(by_detection, detection_of_match, lanes)
            _unpack(by_detection, out=out[number * WORD : (number + 1) * WORD])
    tp, matched_ignored = flags.reshape(2, range_count, threshold_count, len(detection))
    return detection, tp, matched_ignored


def _by_preference(pairs: Pairs, protocol: Protocol) -> Pairs:
    """Orders pairs by detection, and each detection's pairs from its first choice to its last."""
    if protocol.equal_overlaps == "last":
        pairs = Pairs(pairs.detection[::-1], pairs.object[::-1], pairs.overlap[::-1])
    pairs = pairs.take(rank_order(pairs.detection, pairs.overlap))
    return pairs.take(run_starts(pairs.detection)) if protocol.choice == "best-overall" else pairs


def _lane_bits(count: int) -> Lanes:
    return np.uint64(1) << np.arange(count, dtype=np.uint64)


def _close_enough(pairs: Pairs, lane_threshold: Floats, strict: bool) -> Lanes:
    """(pairs,): the lanes whose threshold each pair passes."""
    rising = np.array(sorted(set(lane_threshold.tolist())))
    passes = (np.greater if strict else np.greater_equal)(pairs.overlap, rising[:, None])  # (thresholds, pairs)
    bits = _lane_bits(len(lane_threshold))
    lanes_up_to: Lanes = np.array([bits[lane_threshold <= limit].sum() for limit in (0, *rising)])
    passed: NDArray[np.uint8] = passes.sum(axis=0, dtype=np.uint8)
    return lanes_up_to[passed]


def _counted_lanes(counted: Flags, lane_range: Ints) -> Lanes:
    """(objects,): the lanes in which each object counts."""
    bits = _lane_bits(len(lane_range))
    lanes = np.zeros(counted.shape[1], dtype=np.uint64)
    for number in range(lane_range[0], lane_range[-1] + 1):
        lanes |= counted[number] * bits[lane_range == number].sum()
    return lanes


def _take_turns(detection: Ints, target: Ints, lanes: Lanes, reusable: Flags, out: Lanes) -> Lanes:
    """(detections,): the lanes in which each gets an object, when pairs are matched greedily in order.

    A pair with no open pair ahead of it, at either its detection or its object, is sure to be matched. A round
    matches all such pairs at once and closes their rivals, so a few rounds settle even a dense scene.
    `out` gets the lanes in which each pair matches.
    """
    served = np.zeros(len(detection), dtype=np.uint64)
    taken = np.zeros(len(reusable), dtype=np.uint64)
    pair: Ints = np.arange(len(lanes))
    while len(still_open := np.flatnonzero(lanes != 0)):
        pair, detection, target = (column[still_open] for column in (pair, detection, target))
        lanes = lanes[still_open]
        exclusive = lanes * ~reusable[target]
        sorted_target, by_target = sort_with_order(index_key(target, len(reusable)))
        blocked = _claimed_earlier(lanes, detection)
        blocked[by_target] |= _claimed_earlier(exclusive[by_target], sorted_target)
        matched = lanes & ~blocked
        out[pair] |= matched
        # No lane is matched twice, so adding sets bits; NumPy has a quick `at` for add alone.
        np.add.at(served, detection, matched)
        np.add.at(taken, target, matched & exclusive)
        lanes = lanes & ~(served[detection] | taken[target])
    return served


def _claimed_earlier(lanes: Lanes, key: Ints) -> Lanes:
    """For each item, the union of the lanes of those before it in its run of equal keys."""
    claimed = np.zeros_like(lanes)
    claimed[1:] = lanes[:-1] * (key[1:] == key[:-1])
    span = 1
    while (key[span + 1 :] == key[: -span - 1]).any():  # Each step doubles how far back an item has looked.
        claimed[span:] |= claimed[:-span] * (key[span:] == key[:-span])
        span *= 2
    return claimed


def _unpack(lanes: Lanes, out: Flags) -> None:
    """Spreads (items,) words into (lanes, items) flags."""
    octets = np.ascontiguousarray(lanes.astype("<u8").view(np.uint8).reshape(-1, 8).T)  # (8, items)
    for lane, flags in enumerate(out):
        np.not_equal(octets[lane // 8] & np.uint8(1 << lane % 8), 0, out=flags)
