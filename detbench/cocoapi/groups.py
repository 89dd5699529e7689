"""The entries of `evalImgs`, each of which tells of one group: one class on one image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Floats
from detbench.cocoapi.records import Record
from detbench.engine import Pairs, Protocol
from detbench.engine.matching import match
from detbench.schema.catalogs import Key


class Group(NamedTuple):
    """The detections come by falling score, and are within maxDets."""

    image_id: Key
    class_id: Key
    object_ids: list[Any]
    object_area: Floats
    ignored: Flags
    reusable: Flags
    detection_ids: list[Any]
    detection_area: Floats
    scores: list[float]
    overlaps: Any  # (detections, objects), or an empty list

    def entries(self, size_ranges: Sequence[Sequence[float]], limit: int, protocol: Protocol) -> list[Record]:
        """One for each size range."""
        low, high = np.array(size_ranges, dtype=np.float64).T[:, :, None]
        is_ignored_object = self.ignored | (self.object_area < low) | (self.object_area > high)  # (ranges, objects)
        out_of_range = (self.detection_area < low) | (self.detection_area > high)  # (ranges, detections)

        lanes = (len(size_ranges), len(protocol.thresholds))
        matched_object = np.zeros((*lanes, len(self.scores)))
        matched_detection = np.zeros((*lanes, len(self.object_ids)))
        is_ignored = np.repeat(out_of_range[:, None], lanes[1], axis=1)
        overlaps = np.reshape(self.overlaps, (-1, len(self.object_ids) or 1))[: len(self.scores)]
        objects, detections = np.nonzero(min(protocol.thresholds) <= overlaps.T)
        if len(objects):
            matches = match(
                Pairs(detections, objects, overlaps[detections, objects]), ~is_ignored_object, self.reusable, protocol
            )
            in_lane = np.array([matches.in_lane(lane) for lane in range(lanes[0] * lanes[1])])
            size_range, threshold, row = np.nonzero(in_lane.reshape(*lanes, len(matches.object)))
            detections = matches.detection[row]
            objects = matches.object[row]
            matched_object[size_range, threshold, detections] = _as_match_ids(self.object_ids)[objects]
            matched_detection[size_range, threshold, objects] = _as_match_ids(self.detection_ids)[detections]
            is_ignored[size_range, threshold, detections] = is_ignored_object[size_range, objects]

        return [
            {
                "image_id": self.image_id,
                "category_id": self.class_id,
                "aRng": list(size_ranges[number]),
                "maxDet": limit,
                "dtIds": list(self.detection_ids),
                "gtIds": [self.object_ids[row] for row in counted_first.tolist()],
                "dtMatches": matched_object[number],
                "gtMatches": matched_detection[number][:, counted_first],
                "dtScores": list(self.scores),
                "gtIgnore": is_ignored_object[number][counted_first].astype(np.int64),
                "dtIgnore": is_ignored[number],
            }
            for number, counted_first in enumerate(np.argsort(is_ignored_object, axis=1, kind="stable"))
        ]


def _as_match_ids(ids: list[Any]) -> Floats:
    """0 stands for no match, so the id 0 is written as -0. An id that is text is written as -1."""
    return np.array([-1.0 if isinstance(key, str) else float(key) or -0.0 for key in ids])


def is_match(match_ids: Floats) -> Flags:
    return np.asarray((match_ids != 0) | np.signbit(match_ids))


def group_of_records(
    key: tuple[Key, Key], objects: list[Record], detections: list[Record], overlaps: Any, limit: int
) -> Group:
    """From what `_prepare` and `computeIoU` gave, which a subclass may have changed."""
    detections = sorted(detections, key=lambda record: -record["score"])[:limit]
    return Group(
        *key,
        object_ids=[record["id"] for record in objects],
        object_area=np.array([record["area"] for record in objects], dtype=np.float64),
        ignored=np.array([record["ignore"] for record in objects], dtype=np.bool_),
        reusable=np.array([record.get("iscrowd", 0) for record in objects], dtype=np.bool_),
        detection_ids=[record["id"] for record in detections],
        detection_area=np.array([record["area"] for record in detections], dtype=np.float64),
        scores=[record["score"] for record in detections],
        overlaps=overlaps,
    )
