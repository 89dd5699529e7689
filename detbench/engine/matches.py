"""What became of each detection and object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.engine.curves import Curves, Takers, build_curves, count_so_far
from detbench.engine.matching import Grants, join_grants
from detbench.engine.protocol import Protocol


class Verdicts(NamedTuple):
    """One band and threshold. Each column is (ranked,), as `Matching.row`. What is neither hit nor false is ignored."""

    hit: Flags
    false: Flags
    object: Ints  # the row of the object that it took, counted or ignored, or -1


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """The detections within the largest cap, by class and then by falling score, and what they took."""

    protocol: Protocol
    row: Ints  # (ranked,): rows of the detections
    label: Ints  # (ranked,)
    in_band: Flags  # (bands, ranked): is judged if it takes nothing
    objects: Ints  # (bands, classes): the objects to be found
    taker_rank: Ints  # (takers,): positions among the ranked, rising
    takers: Takers
    grants: Grants  # positions among the ranked, and rows of the objects

    def curves(self) -> Curves:
        so_far = np.array([count_so_far(band, self.label, self.taker_rank) for band in self.in_band])
        return build_curves(self.takers, so_far, self.objects, self.protocol.caps, self.protocol.epsilon)

    def verdicts(self, threshold: int = 0, band: int = 0) -> Verdicts:
        """`threshold` and `band` are positions among the protocol's."""
        hit = np.zeros(len(self.row), dtype=np.bool_)
        hit[self.taker_rank] = self.takers.hit[band, threshold]
        granted = self.grants.in_lane(band * len(self.protocol.thresholds) + threshold)
        taken = np.full(len(self.row), -1)
        taken[self.grants.detection[granted]] = self.grants.object[granted]
        return Verdicts(hit, self.in_band[band] & (taken < 0), taken)


def join_matchings(parts: Sequence[Matching]) -> Matching:
    """Puts together the matchings of consecutive classes, each of which counts its own from 0."""
    if len(parts) == 1:
        return parts[0]
    first_class = np.cumsum([0, *(part.objects.shape[1] for part in parts[:-1])])
    first_rank = np.cumsum([0, *(len(part.row) for part in parts[:-1])])
    placed = list(zip(parts, first_class, first_rank, strict=True))
    takers = [part.takers._replace(label=part.takers.label + label) for part, label, _ in placed]
    grants = [part.grants._replace(detection=part.grants.detection + rank) for part, _, rank in placed]
    return Matching(
        protocol=parts[0].protocol,
        row=np.concatenate([part.row for part in parts]),
        label=np.concatenate([part.label + label for part, label, _ in placed]),
        in_band=np.hstack([part.in_band for part in parts]),
        objects=np.hstack([part.objects for part in parts]),
        taker_rank=np.concatenate([part.taker_rank + rank for part, _, rank in placed]),
        takers=Takers(*(np.concatenate(column, axis=-1) for column in zip(*takers, strict=True))),
        grants=join_grants(grants),
    )
