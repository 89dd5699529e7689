"""Finds the objects that lie near each detection, whatever it has matched."""

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.geometry.overlap import Pairs
from detbench.schema.task import Task


def pairs_in_images(task: Task, min_overlap: float, same_class: bool, rows: Ints | None = None) -> Pairs:
    """The overlaps within each image, of all detections or of those in `rows`."""
    objects, detections, class_count, protocol = task.take(detections=rows)
    detection_group, object_group = (
        side.image * class_count + side.label if same_class else side.image for side in (detections, objects)
    )
    pairs = protocol.overlap.pairs(detections.shapes, detection_group, objects, object_group, min_overlap)
    return pairs if rows is None else pairs._replace(detection=rows[pairs.detection])


def winners(group: Ints, merit: Floats, position: Ints, group_count: int) -> Ints:
    """Of each group's items, the one with the most merit and, among equals, the lowest position."""
    most = np.full(group_count, -np.inf)
    np.maximum.at(most, group, merit)
    best = np.flatnonzero(merit == most[group])
    lowest = np.full(group_count, np.iinfo(np.int64).max)
    np.minimum.at(lowest, group[best], position[best])
    is_first: Flags = position[best] == lowest[group[best]]
    return best[is_first]


def closest_pairs(pairs: Pairs, detection_count: int) -> Pairs:
    """One pair for each detection that has any."""
    return pairs.take(winners(pairs.detection, pairs.overlap, pairs.object, detection_count))
