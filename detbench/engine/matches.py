"""What became of each detection and object."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.engine.curves import Curves, MatchedDetections, build_curves, count_above
from detbench.engine.matching import Matches, join_matches
from detbench.engine.ranges import counted_objects
from detbench.engine.ranking import ranks_in_group
from detbench.schema.task import Task


class Verdicts(NamedTuple):
    """One range and threshold. Each column is (ranked,), as `Matching.row`. What is neither TP nor FP is ignored."""

    hit: Flags  # is a TP
    false: Flags  # is an FP
    object: Ints  # the row of the object that it matched, counted or ignored, or -1


class Outcomes(NamedTuple):
    """One range and threshold, by the rows of a task. A detection that is neither a TP nor an FP is ignored."""

    task: Task
    ranked: Flags  # (detections,): took part in the matching
    tp: Flags  # (detections,)
    fp: Flags  # (detections,)
    object: Ints  # (detections,): the row of the object that it matched, counted or ignored, or -1
    overlap: Floats  # (detections,): with that object, or NaN
    missed: Flags  # (objects,): is an FN
    background_iou: float = 0.1  # Up to this overlap, TIDE takes an FP to be on background.


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """The detections within the largest `max_detections`, by class and then by falling score, and what they matched.

    In its methods, `threshold` is a position among the protocol's, and `size_range` among `task.range_names()`.
    """

    task: Task
    row: Ints  # (ranked,): rows of the detections
    label: Ints  # (ranked,)
    in_range: Flags  # (ranges, ranked): is an FP if it matches nothing
    counted: Flags  # (ranges, objects): is an FN if nothing matches it
    matched_position: Ints  # (matched,): positions among the ranked, rising
    matched: MatchedDetections
    matches: Matches  # positions among the ranked, and rows of the objects

    @cached_property
    def objects(self) -> Ints:
        """(ranges, classes): how many objects count."""
        label = self.task.objects.label
        counts = [np.bincount(label.compress(flags), minlength=self.task.class_count) for flags in self.counted]
        return np.array(counts, dtype=np.int64)

    def curves(self) -> Curves:
        protocol = self.task.protocol
        above = np.array([count_above(flags, self.label, self.matched_position) for flags in self.in_range])
        return build_curves(self.matched, above, self.objects, protocol.max_detections, protocol.epsilon)

    def verdicts(self, threshold: int = 0, size_range: int = 0) -> Verdicts:
        tp = np.zeros(len(self.row), dtype=np.bool_)
        tp[self.matched_position] = self.matched.tp[size_range, threshold]
        matched_object = self._by_detection(self.matches.object, -1, threshold, size_range)
        return Verdicts(tp, self.in_range[size_range] & (matched_object < 0), matched_object)

    def overlaps(self, threshold: int = 0, size_range: int = 0) -> Floats:
        """(ranked,): each detection's overlap with the object that it matched, or NaN."""
        return self._by_detection(self.matches.overlap, np.nan, threshold, size_range)

    def missed(self, threshold: int = 0, size_range: int = 0) -> Flags:
        """(objects,): is an FN."""
        missed: Flags = self.counted[size_range].copy()
        missed[self.matches.object[self._in_lane(threshold, size_range)]] = False
        return missed

    def outcomes(self, threshold: int = 0, size_range: int = 0) -> Outcomes:
        """The detections that are not among the ranked are ignored."""

        def by_row(ranked: NDArray[Any], default: float) -> NDArray[Any]:
            column = np.full(len(self.task.detections), default, dtype=ranked.dtype)
            column[self.row] = ranked
            return column

        tp, fp, matched_object = self.verdicts(threshold, size_range)
        return Outcomes(
            task=self.task,
            ranked=by_row(np.ones_like(tp), False),
            tp=by_row(tp, False),
            fp=by_row(fp, False),
            object=by_row(matched_object, -1),
            overlap=by_row(self.overlaps(threshold, size_range), np.nan),
            missed=self.missed(threshold, size_range),
        )

    def rank_in_image(self) -> Ints:
        """(ranked,): 0 for the best detection of its image and class."""
        return ranks_in_group(self.task.detections.image[self.row] * self.task.class_count + self.label)

    def where(self, keep: Flags, objects: Flags | None = None) -> "Matching":
        """With only the ranked detections that `keep` flags, and counting only the objects that `objects` flags.

        Nothing is matched again. That equals a new matching if no dropped detection outranks a kept one of its image
        and class: as with a lowest score, a lower `max_detections`, or whole images together with their objects.
        """
        kept = np.flatnonzero(keep)
        kept_matched = np.flatnonzero(keep[self.matched_position])
        matches = self.matches.take(np.flatnonzero(keep[self.matches.detection]))
        return Matching(
            task=self.task,
            row=self.row[kept],
            label=self.label[kept],
            in_range=self.in_range.take(kept, axis=1),
            counted=self.counted if objects is None else self.counted & objects,
            matched_position=np.searchsorted(kept, self.matched_position[kept_matched]),
            matched=self.matched.take(kept_matched),
            matches=matches._replace(detection=np.searchsorted(kept, matches.detection)),
        )

    def _in_lane(self, threshold: int, size_range: int) -> Flags:
        return self.matches.in_lane(size_range * len(self.task.protocol.thresholds) + threshold)

    def _by_detection(self, of_matches: NDArray[Any], default: float, threshold: int, size_range: int) -> NDArray[Any]:
        in_lane = self._in_lane(threshold, size_range)
        column = np.full(len(self.row), default, dtype=of_matches.dtype)
        column[self.matches.detection[in_lane]] = of_matches[in_lane]
        return column


def join_matchings(task: Task, parts: Sequence[Matching]) -> Matching:
    """Puts together the matchings of consecutive classes, each of which counts its classes and positions from 0."""
    if len(parts) == 1:
        return parts[0]
    first_class = np.cumsum([0, *(part.task.class_count for part in parts[:-1])])
    first_position = np.cumsum([0, *(len(part.row) for part in parts[:-1])])
    placed = list(zip(parts, first_class, first_position, strict=True))
    matched = [part.matched._replace(label=part.matched.label + label) for part, label, _ in placed]
    matches = [part.matches._replace(detection=part.matches.detection + position) for part, _, position in placed]
    return Matching(
        task=task,
        row=np.concatenate([part.row for part in parts]),
        label=np.concatenate([part.label + label for part, label, _ in placed]),
        in_range=np.hstack([part.in_range for part in parts]),
        counted=counted_objects(task),
        matched_position=np.concatenate([part.matched_position + position for part, _, position in placed]),
        matched=MatchedDetections(*(np.concatenate(column, axis=-1) for column in zip(*matched, strict=True))),
        matches=join_matches(matches),
    )
