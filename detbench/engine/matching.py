"""Decides which detections take an object, for every threshold and size band at once.

Each (band, threshold) is a *lane*: one bit of a 64-bit word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Ints
from detbench.base.sorting import index_key, run_numbers, run_starts, sort_with_order
from detbench.engine.protocol import Protocol
from detbench.engine.ranking import rank_order
from detbench.geometry.boxes import Pairs

Lanes = NDArray[np.uint64]
WORD = 64


class Grants(NamedTuple):
    """The pairs in which a detection takes an object, in some lane."""

    detection: Ints  # (grants,)
    object: Ints  # (grants,)
    hits: Lanes  # (words, grants): where the object counts
    excuses: Lanes  # (words, grants): where it is ignored

    def take(self, rows: Ints) -> "Grants":
        return Grants(self.detection[rows], self.object[rows], self.hits.take(rows, 1), self.excuses.take(rows, 1))

    def in_lane(self, lane: int) -> Flags:
        granted: Flags = (self.hits[lane // WORD] | self.excuses[lane // WORD]) & np.uint64(1 << lane % WORD) != 0
        return granted


def join_grants(parts: Sequence[Grants]) -> Grants:
    return parts[0] if len(parts) == 1 else Grants(*(np.concatenate(own, axis=-1) for own in zip(*parts, strict=True)))


def match(pairs: Pairs, counts: Flags, reusable: Flags, protocol: Protocol) -> Grants:
    """The grants, by detection. Detections are numbered in the order of their turns, and pairs come by object.

    `counts` is (bands, objects): not ignored.
    """
    pairs = _by_preference(pairs, protocol)
    candidate, amid_choice = run_numbers(pairs.detection), _amid_choice(pairs, len(reusable))
    lane_band, lane_threshold = np.indices((len(protocol.bands), len(protocol.thresholds))).reshape(2, -1)
    words = [slice(first, first + WORD) for first in range(0, len(lane_band), WORD)]
    granted, counted = np.zeros((2, len(words), len(candidate)), dtype=np.uint64)  # each (words, pairs)
    for number, word in enumerate(words):
        close = _close_enough(pairs, np.array(protocol.thresholds)[lane_threshold[word]], protocol.strict)
        counted[number] = _counted_lanes(counts, lane_band[word])[pairs.object]
        # A detection turns to ignored objects only in lanes where it got no other.
        later = close & ~counted[number]
        later *= amid_choice
        served = _take_turns(candidate, pairs.object, close ^ later, reusable, out=granted[number])
        _take_turns(candidate, pairs.object, later & ~served[candidate], reusable, out=granted[number])
    kept = np.flatnonzero(granted.any(axis=0))
    granted, counted = granted.take(kept, axis=1), counted.take(kept, axis=1)
    return Grants(pairs.detection[kept], pairs.object[kept], granted & counted, granted & ~counted)


def _amid_choice(pairs: Pairs, object_count: int) -> Flags:
    """Whether each pair's object is wanted by a detection that has others. The rest need no second turn."""
    further = np.flatnonzero(pairs.detection[1:] == pairs.detection[:-1])
    wanted = np.zeros(object_count, dtype=np.bool_)
    wanted[pairs.object[further]] = wanted[pairs.object[further + 1]] = True
    return wanted[pairs.object]


def fates(grants: Grants, protocol: Protocol) -> tuple[Ints, Flags, Flags]:
    """From grants by detection: the takers, and where each is a hit and is excused, as (bands, thresholds, takers)."""
    taker, shape = run_numbers(grants.detection), (len(protocol.bands), len(protocol.thresholds))
    detection = grants.detection[run_starts(grants.detection)]
    flags = np.empty((2, shape[0] * shape[1], len(detection)), dtype=np.bool_)
    for words, out in zip((grants.hits, grants.excuses), flags, strict=True):
        for number, lanes in enumerate(words):
            of_taker = np.zeros(len(detection), dtype=np.uint64)
            np.add.at(of_taker, taker, lanes)
            _unpack(of_taker, out=out[number * WORD : (number + 1) * WORD])
    hit, excused = flags.reshape(2, *shape, len(detection))
    return detection, hit, excused


def _by_preference(pairs: Pairs, protocol: Protocol) -> Pairs:
    """Orders pairs by detection, and each detection's pairs from its first choice to its last."""
    if protocol.equal_overlaps == "last":
        pairs = Pairs(pairs.detection[::-1], pairs.object[::-1], pairs.overlap[::-1])
    pairs = pairs.take(rank_order(pairs.detection, pairs.overlap))
    return pairs.take(run_starts(pairs.detection)) if protocol.choice == "best-overall" else pairs


def _lane_bits(count: int) -> Lanes:
    return np.uint64(1) << np.arange(count, dtype=np.uint64)


def _close_enough(pairs: Pairs, lane_threshold: NDArray[np.float64], strict: bool) -> Lanes:
    """(pairs,): the lanes whose threshold each pair passes."""
    rising = np.array(sorted(set(lane_threshold.tolist())))
    passes = (np.greater if strict else np.greater_equal)(pairs.overlap, rising[:, None])  # (thresholds, pairs)
    bits = _lane_bits(len(lane_threshold))
    lanes_up_to: Lanes = np.array([bits[lane_threshold <= limit].sum() for limit in (0, *rising)])
    passed: NDArray[np.uint8] = passes.sum(axis=0, dtype=np.uint8)
    return lanes_up_to[passed]


def _counted_lanes(counts: Flags, lane_band: Ints) -> Lanes:
    """(objects,): the lanes in which each object counts."""
    bits = _lane_bits(len(lane_band))
    lanes = np.zeros(counts.shape[1], dtype=np.uint64)
    for band in range(lane_band[0], lane_band[-1] + 1):
        lanes |= counts[band] * bits[lane_band == band].sum()
    return lanes


def _take_turns(detection: Ints, target: Ints, lanes: Lanes, reusable: Flags, out: Lanes) -> Lanes:
    """(detections,): the lanes in which each gets an object, when pairs are granted greedily in order.

    A pair with no open pair ahead of it, at either its detection or its object, is sure to be granted. A round
    grants all such pairs at once and closes their rivals, so a few rounds settle even a dense scene.
    `out` gets the lanes granted to each pair.
    """
    served = np.zeros(len(detection), dtype=np.uint64)
    taken = np.zeros(len(reusable), dtype=np.uint64)
    pair = np.arange(len(lanes))
    while len(still_open := np.flatnonzero(lanes != 0)):
        pair, detection, target, lanes = pair[still_open], detection[still_open], target[still_open], lanes[still_open]
        exclusive = lanes * ~reusable[target]
        sorted_target, by_target = sort_with_order(index_key(target, len(reusable)))
        blocked = _claimed_earlier(lanes, detection)
        blocked[by_target] |= _claimed_earlier(exclusive[by_target], sorted_target)
        granted = lanes & ~blocked
        out[pair] |= granted
        # No lane is granted twice, so adding sets bits; NumPy has a quick `at` for add alone.
        np.add.at(served, detection, granted)
        np.add.at(taken, target, granted & exclusive)
        lanes = lanes & ~(served[detection] | taken[target])
    return served


def _claimed_earlier(lanes: Lanes, owner: Ints) -> Lanes:
    """For each item, the union of the lanes of those before it in its run of equal owners."""
    claimed = np.zeros_like(lanes)
    claimed[1:] = lanes[:-1] * (owner[1:] == owner[:-1])
    span = 1
    while (owner[span + 1 :] == owner[: -span - 1]).any():  # Each step doubles how far back an item has looked.
        claimed[span:] |= claimed[:-span] * (owner[span:] == owner[:-span])
        span *= 2
    return claimed


def _unpack(lanes: Lanes, out: Flags) -> None:
    """Spreads (items,) words into (lanes, items) flags."""
    octets = np.ascontiguousarray(lanes.astype("<u8").view(np.uint8).reshape(-1, 8).T)  # (8, items)
    lane = np.arange(len(out))
    np.not_equal(octets[lane // 8] & (1 << lane % 8).astype(np.uint8)[:, None], 0, out=out)
