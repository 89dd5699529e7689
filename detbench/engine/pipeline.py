"""Runs the stages in turn: rank, pair, match, build curves."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from detbench.engine.arrays import index_key, rows_by_part, sort_with_order, split_by_weight
from detbench.engine.curves import Curves, Takers, join_curves
from detbench.engine.matching import Grants, fates, join_grants, match
from detbench.engine.outcome import Matching, join_matchings
from detbench.engine.protocol import Detections, Objects, Protocol
from detbench.engine.ranking import rank
from detbench.engine.threads import map_in_threads, thread_count
from detbench.schema.arrays import Flags, Floats, Ints

T = TypeVar("T")
PART_DETECTIONS = 130_000  # Classes are independent, so they are worked in parts that fit the cache.
FEWEST_TO_SHARE = 65_000


def compute_curves(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Curves:
    """The precision-recall curves of every class under one protocol."""
    return join_curves(_by_parts(objects, detections, class_count, protocol, Matching.curves))


def compute_matching(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Matching:
    """Which detection takes which object under one protocol."""
    return join_matchings(_by_parts(objects, detections, class_count, protocol, lambda matching: matching))


def _by_parts(
    objects: Objects, detections: Detections, class_count: int, protocol: Protocol, finish: Callable[[Matching], T]
) -> list[T]:
    if len(detections.label) < FEWEST_TO_SHARE or class_count == 1:
        return [finish(_match_part(objects, detections, class_count, protocol))]
    per_class = np.bincount(detections.label, minlength=class_count)
    spans = split_by_weight(per_class, len(detections.label) // _part_count(len(detections.label)) + 1)
    sizes = [stop - first for first, stop in spans]
    part_of_class = np.repeat(np.arange(len(spans), dtype=np.min_scalar_type(len(spans))), sizes)
    object_rows, detection_rows = (
        rows_by_part(part_of_class[side.label], len(spans)) for side in (objects, detections)
    )

    def work(part: int) -> T:
        own_objects, own_detections = objects.take(object_rows[part]), detections.take(detection_rows[part])
        for label in (own_objects.label, own_detections.label):
            label -= spans[part][0]
        own = _match_part(own_objects, own_detections, sizes[part], protocol)
        grants = own.grants._replace(object=object_rows[part][own.grants.object])
        return finish(replace(own, row=detection_rows[part][own.row], grants=grants))

    return map_in_threads(work, range(len(spans)))


def _part_count(detections: int) -> int:
    """As many for each thread."""
    threads = thread_count() if detections >= FEWEST_TO_SHARE else 1
    return threads * (detections // (threads * PART_DETECTIONS) + 1)


def _match_part(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Matching:
    group, object_group = (side.image * class_count + side.label for side in (detections, objects))
    ranking = rank(detections, group, protocol)
    turn = np.full(len(group), -1)
    turn[ranking.order] = np.arange(len(ranking.order))
    found, truth = (protocol.overlap.rectangles(side.boxes) for side in (detections, objects))
    counts = _in_bands(objects.area, protocol) & ~objects.ignored  # (bands, objects)

    def grants_among(rows: Ints | slice, own: Ints | slice) -> Grants:
        """For the detections and objects of some images."""
        least, first_group = min(protocol.thresholds), group[rows].min(initial=object_group[own].min(initial=2**62))
        pairs = protocol.overlap.pairs(
            found.take(rows), group[rows] - first_group, truth.take(own), object_group[own] - first_group,
            objects.region[own], least,
        )  # fmt: skip
        pairs = pairs._replace(detection=turn[rows][pairs.detection])
        if len(ranking.order) < len(turn):
            pairs = pairs.take(np.flatnonzero(pairs.detection >= 0))
        grants = match(pairs, counts[:, own], objects.reusable[own], protocol)
        return grants._replace(object=np.arange(len(object_group))[own][grants.object])

    blocks = _image_blocks(detections.image, objects.image)
    grants = join_grants(map_in_threads(lambda block: grants_among(*block), blocks))
    if len(blocks) > 1:
        grants = grants.take(sort_with_order(index_key(grants.detection, len(turn)))[1])

    in_band = _in_bands(found.area[ranking.order], protocol)
    if detections.optional is not None:
        in_band &= ~detections.optional[ranking.order]
    label, (at, hit, excused) = detections.label[ranking.order], fates(grants, protocol)
    takers = Takers(label[at], ranking.place[at], in_band.take(at, axis=1), hit, excused)
    to_find = np.array([np.bincount(objects.label, band, class_count) for band in counts], dtype=np.int64)
    return Matching(protocol, ranking.order, label, in_band, to_find, at, takers, grants)


def _image_blocks(image: Ints, object_image: Ints) -> Sequence[tuple[Ints | slice, Ints | slice]]:
    """One class can outgrow a part. Images are independent too, until curves are built."""
    if len(image) < 1.5 * PART_DETECTIONS:
        return [(slice(None), slice(None))]
    count, images = _part_count(len(image)), int(max(image.max(), object_image.max(initial=0))) + 1
    block_of_image = (np.arange(images) * count // images).astype(np.min_scalar_type(count))
    return list(zip(*(rows_by_part(block_of_image[own], count) for own in (image, object_image)), strict=True))


def _in_bands(area: Floats, protocol: Protocol) -> Flags:
    """(bands, boxes)"""
    return np.array([(area >= low) & (area <= high) for low, high in protocol.bands])
