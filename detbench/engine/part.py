"""Runs the stages in turn on a span of classes: rank, cap, pair, match."""

from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import bits_for, index_key, owners, places_in_runs, rows_by_part, sort_with_order
from detbench.base.threads import map_in_threads, thread_count
from detbench.engine.curves import Takers
from detbench.engine.matches import Matching
from detbench.engine.matching import Grants, fates, join_grants, match
from detbench.engine.protocol import Protocol
from detbench.engine.ranking import rank
from detbench.geometry.boxes import Rectangles
from detbench.schema.task import Detections, Objects

PART_DETECTIONS = 130_000  # So many fit the processor's cache.
FEWEST_TO_SHARE = 65_000


class _Contenders(NamedTuple):
    """The detections within the largest cap whose group may have objects. They stay in row order, for the cache."""

    turn: Ints  # 0 for the first in rank
    group: Ints  # one number for each (image, class)
    shapes: Rectangles


def part_count(detections: int) -> int:
    """Into how many parts to cut so many detections: as many for each thread."""
    threads = thread_count() if detections >= FEWEST_TO_SHARE else 1
    return threads * (detections // (threads * PART_DETECTIONS) + 1)


def match_part(objects: Objects, detections: Detections, class_count: int, protocol: Protocol) -> Matching:
    group, object_group = (side.image * class_count + side.label for side in (detections, objects))
    order, contends = (
        rank(detections, protocol),
        _may_matter(group, object_group, _binding_cap(detections.image, protocol)),
    )
    class_start = np.searchsorted(detections.label, np.arange(class_count + 1), sorter=order)
    rank_of_turn = np.flatnonzero(contends[order])
    row_of_turn = order[rank_of_turn]
    place = _places(group[row_of_turn]) if protocol.caps else np.zeros_like(row_of_turn)
    if protocol.caps and (beyond := place >= max(protocol.caps)).any():
        class_start -= np.searchsorted(rank_of_turn[beyond], class_start)
        order, contends[row_of_turn[beyond]] = np.delete(order, rank_of_turn[beyond]), False
        rank_of_turn, row_of_turn, place = (
            own[~beyond] for own in (rank_of_turn - np.cumsum(beyond), row_of_turn, place)
        )

    shapes, rows, turn = protocol.overlap.rectangles(detections.boxes), np.flatnonzero(contends), np.empty_like(group)
    turn[row_of_turn] = np.arange(len(row_of_turn))
    counts = _in_bands(objects.area, protocol) & ~objects.ignored  # (bands, objects)
    grants = _grants(_Contenders(turn[rows], group[rows], shapes.take(rows)), objects, object_group, counts, protocol)
    taker, hit, excused = fates(grants, protocol)

    in_band = _in_bands(shapes.area, protocol)
    in_band = (in_band if detections.optional is None else in_band & ~detections.optional).take(order, axis=1)
    label, taker_rank = owners(np.diff(class_start)), rank_of_turn[taker]
    return Matching(
        protocol=protocol,
        row=order,
        label=label,
        in_band=in_band,
        objects=np.array([np.bincount(objects.label, band, class_count) for band in counts], dtype=np.int64),
        taker_rank=taker_rank,
        takers=Takers(label[taker_rank], place[taker], in_band.take(taker_rank, axis=1), hit, excused),
        grants=grants._replace(detection=rank_of_turn[grants.detection]),
    )


def _binding_cap(image: Ints, protocol: Protocol) -> int | None:
    """The largest cap, unless rows come image by image and no image has more."""
    cap = max(protocol.caps, default=None)
    return None if cap is None or ((image[1:] >= image[:-1]).all() and (image[cap:] != image[:-cap]).all()) else cap


def _may_matter(group: Ints, object_group: Ints, cap: int | None) -> Flags:
    """Whether each detection's group may have objects, or outgrow the cap. Most have none, and need no more work.

    Groups share the slots of a table that fits the cache, which only lets a few more through.
    """
    slots = 2 ** bits_for(len(group) + len(object_group) + 1)
    slot = group & (slots - 1)
    wanted = np.bincount(slot, minlength=slots) > cap if cap else np.zeros(slots, dtype=np.bool_)
    wanted[object_group & (slots - 1)] = True
    return np.asarray(wanted[slot])


def _places(group: Ints) -> Ints:
    """How many of its group come before each."""
    sorted_group, by_group = sort_with_order(index_key(group, int(group.max(initial=0)) + 1))
    place = np.empty_like(group)
    place[by_group] = places_in_runs(sorted_group)
    return place


def _grants(contenders: _Contenders, objects: Objects, object_group: Ints, counts: Flags, protocol: Protocol) -> Grants:
    """One class can outgrow a part. Its groups are independent too, and are then worked in blocks."""
    truth, least = protocol.overlap.rectangles(objects.boxes), min(protocol.thresholds)

    def among(rows: Ints | slice, own: Ints | slice, first_group: int = 0) -> Grants:
        found, groups = (
            contenders.shapes.take(rows),
            (contenders.group[rows] - first_group, object_group[own] - first_group),
        )
        pairs = protocol.overlap.pairs(found, groups[0], truth.take(own), groups[1], objects.region[own], least)
        pairs = pairs._replace(detection=contenders.turn[rows][pairs.detection])
        return match(pairs, counts[:, own], objects.reusable[own], protocol)

    if len(contenders.group) < 1.5 * PART_DETECTIONS:
        return among(slice(None), slice(None))
    blocks = part_count(len(contenders.group))
    width = int(max(contenders.group.max(), object_group.max(initial=0))) // blocks + 1
    rows, object_rows = (rows_by_part(side // width, blocks) for side in (contenders.group, object_group))

    def of_block(block: int) -> Grants:
        grants = among(rows[block], object_rows[block], block * width)
        return grants._replace(object=object_rows[block][grants.object])

    grants = join_grants(map_in_threads(of_block, range(blocks)))
    return grants.take(sort_with_order(index_key(grants.detection, len(contenders.group)))[1])


def _in_bands(area: Floats, protocol: Protocol) -> Flags:
    """(bands, boxes)"""
    return np.array([(area >= low) & (area <= high) for low, high in protocol.bands])
