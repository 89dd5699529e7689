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
MOST_PARTS = 16  # Each takes a pass over all the rows to find its own.
WEIGHED = 20_000  # Rows enough to judge each class's share by.


def compute_curves(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Curves:
    """The precision-recall curves of every class under one protocol."""
    if protocol.match:
        return compute_matching(objects, detections, class_count, protocol).curves()
    task = Task(objects, detections, class_count, protocol)
    # Each part's matching is let go as soon as it has given its curves, which keeps memory flat.
    return join_curves(_by_parts(task, lambda matching, *rows: matching.curves()))


def compute_matching(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Matching:
    """Which detection matches which object under one protocol."""
    task = Task(objects, detections, class_count, protocol)
    if protocol.match:
        return protocol.match(task._replace(protocol=replace(protocol, match=None)))

    def in_whole_rows(part: Matching, object_rows: Ints, detection_rows: Ints) -> Matching:
        matches = part.matches._replace(object=object_rows[part.matches.object])
        whole = task._replace(class_count=part.task.class_count)  # Lets go of the part's copy of the rows.
        return replace(part, task=whole, row=detection_rows[part.row], matches=matches)

    return join_matchings(task, _by_parts(task, in_whole_rows))


def _by_parts(task: Task, finish: Callable[[Matching, Ints, Ints], T]) -> list[T]:
    """`finish` gets each part's matching, and the rows of its objects and detections."""
    label = task.detections.label
    per_class = np.bincount(label[:: len(label) // WEIGHED | 1], minlength=task.class_count)
    spans = split_by_weight(per_class, int(per_class.sum()) // min(part_count(len(label)), MOST_PARTS) + 1)
    if len(spans) < 2:
        return [finish(match_part(task), np.arange(len(task.objects)), np.arange(len(label)))]
    part_of_class = np.repeat(np.arange(len(spans), dtype=np.uint8), [stop - first for first, stop in spans])
    object_part = part_of_class[task.objects.label]
    detection_part = part_of_class[label]

    def work(number: int) -> T:
        first_class, stop = spans[number]
        object_rows = np.flatnonzero(object_part == number)
        detection_rows = np.flatnonzero(detection_part == number)
        part = task.take(object_rows, detection_rows)._replace(class_count=stop - first_class)
        for copied_label in (part.objects.label, part.detections.label):
            copied_label -= first_class
        return finish(match_part(part), object_rows, detection_rows)

    heaviest_first = sorted(range(len(spans)), key=lambda number: -int(per_class[slice(*spans[number])].sum()))
    done = dict(zip(heaviest_first, map_in_threads(work, heaviest_first), strict=True))
    return [done[number] for number in range(len(spans))]
