"""Greedy non-maximum suppression, for all images and classes at once."""

import numpy as np

from detbench.base.arrays import Flags, Floats
from detbench.geometry.overlap import Pairs


def survivors(pairs: Pairs, score: Floats) -> Flags:
    """(detections,). `pairs` are those of two detections that overlap too much, each in both orders.

    Among equal scores the earlier row wins. A round settles every detection that no undecided one outranks.
    """
    first, second = pairs.detection, pairs.object
    outranks = (score[first] > score[second]) | ((score[first] == score[second]) & (first < second))
    higher = first[outranks]  # (pairs,)
    lower = second[outranks]  # (pairs,)
    suppressed = np.zeros(len(score), dtype=np.bool_)
    while len(higher):
        is_outranked = np.zeros(len(score), dtype=np.bool_)
        is_outranked[lower] = True
        suppressed[lower[~is_outranked[higher]]] = True
        undecided = ~suppressed[higher] & ~suppressed[lower]
        higher = higher[undecided]
        lower = lower[undecided]
    return ~suppressed
