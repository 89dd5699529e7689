"""Counts the detections ranked above each taker, a share of the detections at a time. The shares' counts add up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import run_starts

Keys = NDArray[np.complex128]


class Ladder(NamedTuple):
    """Where the takers stand: by class, then by falling score, then by a tie key that no two detections share.

    Complex numbers order by their real part first, so each column can be searched for two keys at once.
    """

    by_score: Keys  # (takers,): class, and negated score
    by_tie: Keys  # (takers,): the first taker of that class and score, and the tie key


def ladder_of(label: Ints, score: Floats, tie: Ints) -> Ladder:
    """The takers must be in order."""
    by_score = _keys(label, -score)
    return Ladder(by_score, _keys(np.searchsorted(by_score, by_score), tie))


def count_between(
    ladder: Ladder, label: Ints, score: Floats, tie: Ints, in_band: Flags
) -> tuple[Ints, NDArray[np.int32]]:
    """Assigns detections, in rank order, to the first taker of their class that does not outrank them.

    Gives the takers that got any, and how many each got in each band, as (bands, those takers).
    """
    level = np.searchsorted(ladder.by_score, _keys(label, -score))
    tied = np.flatnonzero(level < len(ladder.by_score))
    tied = tied[ladder.by_score[level[tied]] == _keys(label[tied], -score[tied])]
    level[tied] = np.searchsorted(ladder.by_tie, _keys(level[tied], tie[tied]))

    # Below the last taker of its class, a detection changes no curve.
    counted = np.flatnonzero(level < len(ladder.by_score))
    counted = counted[ladder.by_score.real[level[counted]] == label[counted]]
    first = run_starts(level[counted])
    return level[counted[first]], np.add.reduceat(in_band[:, counted], first, axis=1, dtype=np.int32)


def _keys(major: Ints, minor: Ints | Floats) -> Keys:
    keys = np.empty(len(major), dtype=np.complex128)
    keys.real, keys.imag = major, minor
    return keys
