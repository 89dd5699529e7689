"""Puts detections in the order in which they are visited."""

from typing import NamedTuple

import numpy as np

from detbench.engine.arrays import (
    SortKey,
    falling_keys,
    index_key,
    places_in_runs,
    sort_with_order,
    stable_order,
)
from detbench.engine.protocol import Protocol
from detbench.schema.arrays import Floats, Ints


class Ranking(NamedTuple):
    """The detections within the largest cap, by class and then by falling score."""

    order: Ints  # positions in the input
    label: Ints
    group: Ints  # one number for each (class, image)
    place: Ints  # 0 for the best detection of its group


def group_of(label: Ints, image: Ints, image_count: int) -> Ints:
    return label * image_count + image


def rank(label: SortKey, image: Ints, score: Floats, image_count: int, protocol: Protocol) -> Ranking:
    image_key = index_key(image, image_count)
    tie_break = [image_key] if protocol.equal_scores == "image" else []
    order = stable_order([label, *falling_keys(score), *tie_break])
    ranked_label = label.values[order]
    group = group_of(ranked_label, image[order], image_count)
    place = np.zeros(len(order), dtype=np.int64)
    if protocol.caps:
        sorted_group, by_group = sort_with_order(SortKey(group, label.bits + image_key.bits))
        place[by_group] = places_in_runs(sorted_group)
        if place.max(initial=0) >= max(protocol.caps):
            kept = np.flatnonzero(place < max(protocol.caps))
            return Ranking(order[kept], ranked_label[kept], group[kept], place[kept])
    return Ranking(order, ranked_label, group, place)


def rank_order(group: Ints, score: Floats) -> Ints:
    """The order by group (a class or an image, numbered from 0), then by falling score. Ties keep their order."""
    return stable_order([index_key(group, int(group.max(initial=0)) + 1), *falling_keys(score)])
