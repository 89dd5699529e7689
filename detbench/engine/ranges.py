"""Turns a task's size ranges and slices into flags, which is all that the matcher and the curves know of them."""

import numpy as np

from detbench.base.arrays import Flags, Floats
from detbench.engine.protocol import ANY_AREA
from detbench.schema.task import Task


def counted_objects(task: Task) -> Flags:
    """(ranges, objects): is in the range, and not ignored. Each slice has all the size ranges again."""
    objects = task.objects
    in_size_range = _in_size_ranges(objects.area, task)
    in_slice = [flags & in_range for flags in objects.slices.values() for in_range in in_size_range]
    counted: Flags = np.array([*in_size_range, *in_slice]) & ~objects.ignored
    return counted


def detections_in_range(task: Task) -> Flags:
    """(ranges, detections): is an FP if it matches nothing. That is the same in every slice."""
    detections = task.detections
    if list(task.protocol.size_ranges.values()) == [ANY_AREA]:  # Areas can be dear to compute.
        in_size_range = [np.ones(len(detections), dtype=np.bool_)]
    else:
        in_size_range = _in_size_ranges(detections.areas(), task)
    in_range: Flags = np.array(in_size_range * (1 + len(task.objects.slices)))
    return in_range if detections.optional is None else in_range & ~detections.optional


def _in_size_ranges(area: Floats, task: Task) -> list[Flags]:
    return [(area >= low) & (area <= high) for low, high in task.protocol.size_ranges.values()]
