"""Builds curves on the workers, from the takers and from counts of the other detections.

Classes are worked in spans. Only a span's takers are brought together. Each share counts its own detections
between them, and the curves are then built a few lanes at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import attrgetter, getitem, methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.sorting import split_by_weight
from detbench.cluster.parts import Columns, taken
from detbench.cluster.workers import Held, Workers
from detbench.engine import Curves, Protocol
from detbench.engine.counting import Ladder, count_between, ladder_of
from detbench.engine.curves import Takers, build_curves, count_so_far

SPAN_TAKERS = 1_000_000
BLOCK_CELLS = 4_000_000  # takers times lanes
SHARES_A_SUM = 8


@dataclass(frozen=True, eq=False)
class Block:
    """The curves of one span of classes, in one band, at a few thresholds."""

    band: int
    thresholds: range
    classes: range
    objects: Ints  # (1, classes)
    threshold_count: int
    caps: Sequence[int]
    epsilon: float

    def cells(self) -> tuple[slice, ...]:
        """Its place in a (bands, thresholds, classes) array."""
        return slice(self.band, self.band + 1), *(slice(own.start, own.stop) for own in (self.thresholds, self.classes))


class HeldCurves(Curves):
    """Curves that stay on the workers, which answer for them. A column comes here only if it is asked for."""

    _workers: Workers
    _blocks: list[tuple[Block, Held]]

    def __init__(self, workers: Workers, objects: Ints, blocks: list[tuple[Block, Held]]) -> None:
        vars(self).update(_workers=workers, objects=objects, _blocks=blocks)

    @cached_property
    def hits(self) -> Ints:
        return self._ask(attrgetter("hits"))

    @cached_property
    def hits_by_cap(self) -> Ints:
        return self._ask(attrgetter("hits_by_cap"), leading=1)

    @cached_property
    def start(self) -> Ints:
        start, earlier_hits = self._ask(attrgetter("start")), 0
        for block, _ in self._blocks:
            start[block.cells()] += earlier_hits
            earlier_hits += int(self.hits[block.cells()].sum())
        return start

    @cached_property
    def envelope(self) -> Floats:
        return np.concatenate(list(self._answers(attrgetter("envelope"))))

    def recall(self) -> Floats:
        return self._ask(methodcaller("recall"), leading=1)

    def precision_at(self, recalls: Floats) -> Floats:
        return self._ask(methodcaller("precision_at", recalls))

    def area(self) -> Floats:
        return self._ask(methodcaller("area"))

    def _answers(self, question: Callable[[Curves], NDArray[Any]]) -> Iterator[NDArray[Any]]:
        steps = (self._workers.submit(_answer, held, question) for _, held in self._blocks)
        return self._workers.fetch_each(steps, len(self._blocks), "the curves")

    def _ask(self, question: Callable[[Curves], NDArray[Any]], leading: int = 0) -> NDArray[Any]:
        """Each block's answer has the axes (bands, thresholds, classes), after so many leading ones."""
        whole = None
        for (block, _), part in zip(self._blocks, self._answers(question), strict=True):
            if whole is None:
                cells = (len(self.objects), block.threshold_count, self.objects.shape[1])
                whole = np.empty((*part.shape[:leading], *cells, *part.shape[leading + 3 :]), part.dtype)
            whole[(slice(None),) * leading + block.cells()] = part
        assert whole is not None
        return whole


def _answer(fields: dict[str, Any], question: Callable[[Curves], NDArray[Any]]) -> NDArray[Any]:
    return question(Curves(**fields))


def build_curves_on(
    workers: Workers, matched: list[Held], objects: Ints, takers: Ints, protocol: Protocol
) -> HeldCurves:
    """`takers` is their count in each class. Empties `matched`, so that the workers can let each share go."""
    spans = split_by_weight(takers, SPAN_TAKERS) or [(0, 0)]
    edges = [*(first for first, _ in spans), len(takers)]
    pieces: dict[str, list[list[Held]]] = {kind: [[] for _ in spans] for kind in ("takers", "ranked")}
    while matched:
        share = matched.pop()
        for kind, by_span in pieces.items():
            cut = workers.submit(_cut_by_span, share, kind, edges)
            for number, own in enumerate(by_span):
                own.append(workers.submit(getitem, cut, number))

    blocks, threshold_count = [], len(protocol.thresholds)
    for first, stop in spans:
        merged = workers.submit(_merge_takers, *pieces["takers"].pop(0))
        ladder = workers.submit(_ladder, merged)
        counts = [workers.submit(_count, ladder, ranked) for ranked in pieces["ranked"].pop(0)]
        taker_count = int(takers[first:stop].sum())
        at_once = max(BLOCK_CELLS // max(taker_count, 1), 1)
        for band in range(len(objects)):
            between = None
            for start in range(0, len(counts), SHARES_A_SUM):
                between = workers.submit(_add_counts, between, taker_count, band, *counts[start : start + SHARES_A_SUM])
            so_far = workers.submit(_so_far, between, merged)
            for start in range(0, threshold_count, at_once):
                lanes = band, range(threshold_count)[start : start + at_once]
                own_objects = objects[[band], first:stop]
                block = Block(*lanes, range(first, stop), own_objects, threshold_count, protocol.caps, protocol.epsilon)
                blocks.append((block, workers.submit(_build, block, merged, so_far)))
    return HeldCurves(workers, objects, blocks)


def packed_flags(takers: Takers) -> NDArray[np.uint8]:
    """(takers, bytes): for each band, a bit for `in_band`, then one a threshold for `hit` and for `excused`."""
    by_band = np.concatenate([takers.in_band[:, None], takers.hit, takers.excused], axis=1)
    return np.ascontiguousarray(np.packbits(np.concatenate(by_band), axis=0, bitorder="little").T)


def _unpacked(flags: NDArray[np.uint8], bits: Sequence[int]) -> Flags:
    """(1, bits, takers)"""
    return np.array([[flags[:, bit // 8] & (1 << bit % 8) != 0 for bit in bits]])


def _cut_by_span(share: dict[str, Columns], kind: str, edges: list[int]) -> list[Columns]:
    """Copies, so that each can be let go or moved on its own."""
    cuts = np.searchsorted(share[kind]["label"], edges)
    return [taken(share[kind], np.arange(start, stop)) for start, stop in pairwise(cuts)]


def _merge_takers(*pieces: Columns) -> Columns:
    """The step that needs the most memory, so it sorts frugally and copies one column at a time."""

    def column(name: str) -> NDArray[Any]:
        return np.concatenate([piece[name] for piece in pieces])

    order = np.lexsort((column("tie"), -column("score"), column("label")))
    return {name: column(name)[order] for name in pieces[0]}


def _ladder(takers: Columns) -> Ladder:
    return ladder_of(takers["label"], takers["score"], takers["tie"])


def _count(ladder: Ladder, ranked: Columns) -> tuple[Ints, NDArray[np.int32]]:
    return count_between(ladder, ranked["label"], ranked["score"], ranked["tie"], ranked["in_band"].T)


def _add_counts(before: Ints | None, taker_count: int, band: int, *counts: tuple[Ints, NDArray[np.int32]]) -> Ints:
    total = np.zeros(taker_count, dtype=np.int64) if before is None else before.copy()
    for taker, by_band in counts:
        total[taker] += by_band[band]
    return total


def _so_far(between: Ints, takers: Columns) -> Ints:
    return count_so_far(between, takers["label"], np.arange(len(between)))


def _build(block: Block, takers: Columns, so_far: Ints) -> dict[str, Any]:
    """The fields of the block's `Curves`, as a dict, which Dask can weigh."""
    first_bit = block.band * (1 + 2 * block.threshold_count)
    hit_bits = [first_bit + 1 + threshold for threshold in block.thresholds]
    hit = _unpacked(takers["flags"], hit_bits)
    excused = _unpacked(takers["flags"], [bit + block.threshold_count for bit in hit_bits])
    rows = np.flatnonzero((hit | excused).any(axis=(0, 1)))  # In these lanes the others are like any detection.
    own = Takers(
        label=takers["label"][rows].astype(np.int64) - block.classes.start,
        place=takers["place"][rows].astype(np.int64),
        in_band=_unpacked(takers["flags"][rows], [first_bit])[0],
        hit=hit.take(rows, axis=-1),
        excused=excused.take(rows, axis=-1),
    )
    return vars(build_curves(own, so_far[None, rows], block.objects, block.caps, block.epsilon))
