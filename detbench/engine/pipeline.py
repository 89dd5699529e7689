"""Runs the stages in turn: rank, pair, match, build curves."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from detbench.engine.arrays import index_key, split_by_weight
from detbench.engine.curves import Curves, Takers, join_curves
from detbench.engine.matching import match
from detbench.engine.outcome import Matching, join_matchings
from detbench.engine.protocol import Detections, Objects, Protocol
from detbench.engine.ranking import group_of, rank
from detbench.engine.threads import map_in_threads, thread_count
from detbench.schema.arrays import Flags, Floats, Ints

T = TypeVar("T")
PART_DETECTIONS = 130_000  # Classes are independent, so they are worked in parts that fit the cache.


def compute_curves(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Curves:
    """The precision-recall curves of every class under one protocol."""
    return join_curves(_by_parts(objects, detections, class_count, protocol, Matching.curves))


def compute_matching(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Matching:
    """Which detection takes which object under one protocol."""
    return join_matchings(_by_parts(objects, detections, class_count, protocol, lambda matching: matching))


def _by_parts(
    objects: Objects, detections: Detections, class_count: int, protocol: Protocol, finish: Callable[[Matching], T]
) -> list[T]:
    image_count = int(max(objects.image.max(initial=0), detections.image.max(initial=0))) + 1
    per_class = np.bincount(detections.label, minlength=class_count)
    threads = thread_count() if len(detections.label) > PART_DETECTIONS / 2 else 1
    parts = threads * (len(detections.label) // (threads * PART_DETECTIONS) + 1)  # As many for each thread.
    spans = split_by_weight(per_class, len(detections.label) // parts + 1) or [(0, 0)]
    object_rows = _rows_by_span(objects.label, spans)
    detection_rows = _rows_by_span(detections.label, spans)

    def work(part: int) -> T:
        rows = object_rows[part], detection_rows[part]
        return finish(_match_part(objects, detections, *rows, spans[part], image_count, protocol))

    return map_in_threads(work, range(len(spans)))


def _rows_by_span(label: Ints, spans: list[tuple[int, int]]) -> list[Ints]:
    """The rows of each span of classes, in their old order."""
    numbers = np.arange(len(spans), dtype=np.min_scalar_type(len(spans)))  # Small integers get a radix sort.
    span = np.repeat(numbers, [stop - first for first, stop in spans])[label]
    order = np.argsort(span, kind="stable")
    return np.split(order, np.searchsorted(span, numbers[1:], sorter=order))


def _match_part(
    objects: Objects,
    detections: Detections,
    object_rows: Ints,
    rows: Ints,
    span: tuple[int, int],
    image_count: int,
    protocol: Protocol,
) -> Matching:
    objects = objects.take(object_rows)
    first_class, class_count = span[0], span[1] - span[0]
    label = index_key(detections.label[rows] - first_class, class_count)
    ranking = rank(label, detections.image[rows], detections.score[rows], image_count, protocol)

    object_label = objects.label - first_class
    object_group = group_of(object_label, objects.image, image_count)
    ranked_rows = rows[ranking.order]
    found = protocol.overlap.rectangles(detections.boxes.take(ranked_rows))
    truth = protocol.overlap.rectangles(objects.boxes)
    least = min(protocol.thresholds)
    pairs = protocol.overlap.pairs(found, ranking.group, truth, object_group, objects.region, least)

    counts = _in_bands(objects.area, protocol) & ~objects.ignored  # (bands, objects)
    matches = match(pairs, counts, objects.reusable, protocol)
    to_find = np.array([np.bincount(object_label[band], minlength=class_count) for band in counts])
    in_band = _in_bands(found.area, protocol)
    if detections.optional is not None:
        in_band &= ~detections.optional[ranked_rows]
    at = matches.detection
    takers = Takers(ranking.label[at], ranking.place[at], in_band[:, at], matches.hit, matches.excused)
    grants = matches.grants._replace(object=object_rows[matches.grants.object])
    return Matching(protocol, ranked_rows, ranking.label, in_band, to_find, at, takers, grants)


def _in_bands(area: Floats, protocol: Protocol) -> Flags:
    """(bands, boxes)"""
    return np.array([(area >= low) & (area <= high) for low, high in protocol.bands])
