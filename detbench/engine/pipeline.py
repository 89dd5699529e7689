"""Shares the classes out in parts, which are worked side by side."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.sorting import split_by_weight
from detbench.base.threads import map_in_threads
from detbench.engine.curves import Curves, join_curves
from detbench.engine.matches import Matching, join_matchings
from detbench.engine.part import match_part, part_count
from detbench.engine.protocol import Protocol
from detbench.schema.task import Detections, Objects, Task

T = TypeVar("T")
MOST_PARTS = 48  # Each takes a pass over all the rows to find its own.
WEIGHED = 20_000  # Rows enough to judge each class's share by.


def compute_curves(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Curves:
    """The precision-recall curves of every class under one protocol."""
    return join_curves(
        _by_parts(Task(objects, detections, class_count, protocol), lambda matching, *rows: matching.curves())
    )


def compute_matching(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Matching:
    """Which detection takes which object under one protocol."""
    return join_matchings(_by_parts(Task(objects, detections, class_count, protocol), _in_whole_rows))


def _in_whole_rows(part: Matching, object_rows: Ints, rows: Ints) -> Matching:
    return replace(part, row=rows[part.row], grants=part.grants._replace(object=object_rows[part.grants.object]))


def _by_parts(task: Task, finish: Callable[[Matching, Ints, Ints], T]) -> list[T]:
    """`finish` gets each part's matching, and the rows of its objects and detections."""
    label = task.detections.label
    per_class = np.bincount(label[:: len(label) // WEIGHED | 1], minlength=task.class_count)
    spans = split_by_weight(per_class, int(per_class.sum()) // min(part_count(len(label)), MOST_PARTS) + 1)
    if len(spans) < 2:
        return [finish(match_part(*task), np.arange(len(task.objects.label)), np.arange(len(label)))]
    part_of_class = np.repeat(np.arange(len(spans), dtype=np.uint8), [stop - first for first, stop in spans])
    object_part, detection_part = part_of_class[task.objects.label], part_of_class.take(label)

    def work(part: int) -> T:
        rows = np.flatnonzero(object_part == part), np.flatnonzero(detection_part == part)
        objects, detections, (first, stop) = task.objects.take(rows[0]), task.detections.take(rows[1]), spans[part]
        for own in (objects.label, detections.label):
            own -= first
        return finish(match_part(objects, detections, stop - first, task.protocol), *rows)

    heaviest_first = sorted(range(len(spans)), key=lambda part: -int(per_class[slice(*spans[part])].sum()))
    done = dict(zip(heaviest_first, map_in_threads(work, heaviest_first), strict=True))
    return [done[part] for part in range(len(spans))]
