"""Counts the detections ranked above each matched one, a share of the detections at a time. The counts add up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import run_starts

Keys = NDArray[np.complex128]


class RankIndex(NamedTuple):
    """Where the matched detections stand: by class, by falling score, and by a tie key that no two detections share.

    Complex numbers order by their real part first, so each column can be searched for two keys at once.
    """

    by_score: Keys  # (matched,): class, and negated score
    by_tie: Keys  # (matched,): the first matched detection of that class and score, and the tie key


def rank_index(label: Ints, score: Floats, tie: Ints) -> RankIndex:
    """The matched detections must be in rank order."""
    by_score = _keys(label, -score)
    return RankIndex(by_score, _keys(np.searchsorted(by_score, by_score), tie))


def count_between(
    index: RankIndex, label: Ints, score: Floats, tie: Ints, in_range: Flags
) -> tuple[Ints, NDArray[np.int32]]:
    """Assigns detections, in rank order, to the first matched detection of their class that does not outrank them.

    Gives the matched detections that got any, and how many each got, as (ranges, those matched detections).
    """
    position = np.searchsorted(index.by_score, _keys(label, -score))
    tied = np.flatnonzero(position < len(index.by_score))
    tied = tied[index.by_score[position[tied]] == _keys(label[tied], -score[tied])]
    position[tied] = np.searchsorted(index.by_tie, _keys(position[tied], tie[tied]))

    # Below the last matched detection of its class, a detection changes no curve.
    counted = np.flatnonzero(position < len(index.by_score))
    counted = counted[index.by_score.real[position[counted]] == label[counted]]
    first = run_starts(position[counted])
    return position[counted[first]], np.add.reduceat(in_range[:, counted], first, axis=1, dtype=np.int32)


def _keys(major: Ints, minor: Ints | Floats) -> Keys:
    keys = np.empty(len(major), dtype=np.complex128)
    keys.real = major
    keys.imag = minor
    return keys
