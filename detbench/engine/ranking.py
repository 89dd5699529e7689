"""Puts detections in the order in which they are matched."""

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import (
    KEY_BITS,
    SortKey,
    bits_for,
    expand_ranges,
    index_key,
    places_in_runs,
    run_starts,
    shifted,
    sort_with_order,
)
from detbench.engine.protocol import Protocol
from detbench.schema.task import Detections


def rank(detections: Detections, protocol: Protocol) -> Ints:
    """The order by class, then by falling score, and then as the protocol breaks ties."""
    image = detections.image
    if protocol.equal_scores == "row" or (image[1:] >= image[:-1]).all():
        return rank_order(detections.label, detections.score)
    _, by_image = sort_with_order(index_key(image, int(image.max()) + 1))
    return by_image[rank_order(detections.label[by_image], detections.score[by_image])]


def rank_order(group: Ints, score: Floats) -> Ints:
    """The order by group (a class or an image, numbered from 0), then by falling score. Ties keep their order.

    One sort takes as many of the scores' leading bits as fit its key. The rare scores that only later bits tell apart
    are then put right.
    """
    if not len(score):
        return np.empty(0, dtype=np.int64)
    pattern = _falling_pattern(score)
    lowest = int(pattern.min())
    group_bits = bits_for(int(group.max()) + 1)
    score_bits = max(KEY_BITS - group_bits - bits_for(len(score)), 1)
    dropped = max((int(pattern.max()) - lowest).bit_length() + 1 - score_bits, 0)
    key = pattern >> dropped
    key -= lowest >> dropped
    key |= shifted(group, score_bits)
    key, order = sort_with_order(SortKey(key, group_bits + score_bits))

    pattern = pattern[order]
    falls = np.flatnonzero(pattern[1:] < pattern[:-1])
    if len(doubtful := key[falls[key[falls] == key[falls + 1]]]):
        doubtful = doubtful[run_starts(doubtful)]
        start = np.searchsorted(key, doubtful)
        _, rows = expand_ranges(start, np.searchsorted(key, doubtful, side="right") - start)
        order[rows] = order[rows[np.lexsort((pattern[rows], key[rows]))]]
    return order


def top_of_each(group: Ints, score: Floats, limit: int) -> Flags:
    """Whether each score is among the `limit` highest of its group. Among equal scores, earlier rows win."""
    is_top: Flags = (np.bincount(group) <= limit)[group]
    crowded = np.flatnonzero(~is_top)
    ranked = crowded[rank_order(group[crowded], score[crowded])]
    is_top[ranked] = places_in_runs(group[ranked]) < limit
    return is_top


def ranks_in_group(group: Ints) -> Ints:
    """How many of its group come before each. For [7, 9, 7, 7], gives [0, 0, 1, 2]."""
    sorted_group, by_group = sort_with_order(index_key(group, int(group.max(initial=0)) + 1))
    ranks = np.empty_like(group)
    ranks[by_group] = places_in_runs(sorted_group)
    return ranks


def _falling_pattern(values: Floats) -> Ints:
    """Integers that rise as the values fall."""
    pattern = (values + 0.0).view(np.int64)  # Adding gives both zeros one sign.
    if pattern.min() < 0:  # The bits of negative numbers rise with their magnitude.
        pattern ^= (pattern >> 63) & np.iinfo(np.int64).max
    return np.invert(pattern, out=pattern)
