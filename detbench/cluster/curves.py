"""Builds curves on the workers, from the matched detections and from counts of the other detections.

Classes are worked in spans. Only a span's matched detections are brought together. Each share counts its own
detections between them, and the curves are then built a few lanes at a time.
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
from detbench.cluster.parts import Columns
from detbench.cluster.workers import Held, Workers
from detbench.engine import Curves, Protocol, rank_order
from detbench.engine.counting import RankIndex, count_between, rank_index
from detbench.engine.curves import MatchedDetections, build_curves, count_above

SPAN_MATCHED = 1_000_000
BLOCK_CELLS = 4_000_000  # matched detections times lanes
SHARES_A_SUM = 8


@dataclass(frozen=True, eq=False)
class Block:
    """The curves of one span of classes, in one range, at a few thresholds."""

    size_range: int
    thresholds: range
    classes: range
    objects: Ints  # (1, classes)
    threshold_count: int
    max_detections: Sequence[int]
    epsilon: float

    def cells(self) -> tuple[slice, ...]:
        """Its place in a (ranges, thresholds, classes) array."""
        spans = (range(self.size_range, self.size_range + 1), self.thresholds, self.classes)
        return tuple(slice(span.start, span.stop) for span in spans)


class HeldCurves(Curves):
    """Curves that stay on the workers, which answer for them. A column comes here only if it is asked for."""

    _workers: Workers
    _blocks: list[tuple[Block, Held]]

    def __init__(self, workers: Workers, objects: Ints, blocks: list[tuple[Block, Held]]) -> None:
        vars(self).update(_workers=workers, objects=objects, _blocks=blocks)

    @cached_property
    def tp(self) -> Ints:
        return self._ask(attrgetter("tp"))

    @cached_property
    def tp_by_limit(self) -> Ints:
        return self._ask(attrgetter("tp_by_limit"), leading=1)

    @cached_property
    def start(self) -> Ints:
        start = self._ask(attrgetter("start"))
        earlier_tp = 0
        for block, _ in self._blocks:
            start[block.cells()] += earlier_tp
            earlier_tp += int(self.tp[block.cells()].sum())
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
        """Each block's answer has the axes (ranges, thresholds, classes), after so many leading ones."""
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
    workers: Workers, shares: list[Held], objects: Ints, matched_by_class: Ints, protocol: Protocol
) -> HeldCurves:
    """`objects` is (ranges, classes). Empties `shares`, so that the workers can let each one go."""
    spans = split_by_weight(matched_by_class, SPAN_MATCHED) or [(0, 0)]
    edges = [*(first for first, _ in spans), len(matched_by_class)]
    pieces: dict[str, list[list[Held]]] = {kind: [[] for _ in spans] for kind in ("matched", "ranked")}
    while shares:
        share = shares.pop()
        for kind, by_span in pieces.items():
            cut = workers.submit(_cut_by_span, share, kind, edges)
            for number, span_pieces in enumerate(by_span):
                span_pieces.append(workers.submit(getitem, cut, number))

    blocks = []
    thresholds = range(len(protocol.thresholds))
    for first, stop in spans:
        matched = workers.submit(_merge_matched, *pieces["matched"].pop(0))
        index = workers.submit(_rank_index, matched)
        counts = [workers.submit(_count, index, ranked) for ranked in pieces["ranked"].pop(0)]
        matched_count = int(matched_by_class[first:stop].sum())
        thresholds_a_block = max(BLOCK_CELLS // max(matched_count, 1), 1)
        for size_range in range(len(objects)):
            between = None
            for start in range(0, len(counts), SHARES_A_SUM):
                some_counts = counts[start : start + SHARES_A_SUM]
                between = workers.submit(_add_counts, between, matched_count, size_range, *some_counts)
            detections_above = workers.submit(_detections_above, between, matched)
            for start in thresholds[::thresholds_a_block]:
                block = Block(
                    size_range=size_range,
                    thresholds=thresholds[start : start + thresholds_a_block],
                    classes=range(first, stop),
                    objects=objects[[size_range], first:stop],
                    threshold_count=len(thresholds),
                    max_detections=protocol.max_detections,
                    epsilon=protocol.epsilon,
                )
                blocks.append((block, workers.submit(_build, block, matched, detections_above)))
    return HeldCurves(workers, objects, blocks)


def packed_flags(matched: MatchedDetections, ranges: slice | Ints) -> NDArray[np.uint8]:
    """(matched, bytes): for each range, a bit for `in_range`, then one a threshold for `tp` and `matched_ignored`."""
    flags = [matched.in_range[ranges, None], matched.tp[ranges], matched.matched_ignored[ranges]]
    by_range = np.concatenate(flags, axis=1)
    return np.ascontiguousarray(np.packbits(np.concatenate(by_range), axis=0, bitorder="little").T)


def _unpacked(flags: NDArray[np.uint8], bits: Sequence[int]) -> Flags:
    """(1, bits, matched)"""
    return np.array([[flags[:, bit // 8] & (1 << bit % 8) != 0 for bit in bits]])


def _cut_by_span(share: dict[str, Columns], kind: str, edges: list[int]) -> list[Columns]:
    """Copies, so that each can be let go or moved on its own."""
    cuts = np.searchsorted(share[kind]["label"], edges)
    return [{name: column[start:stop].copy() for name, column in share[kind].items()} for start, stop in pairwise(cuts)]


def _merge_matched(*pieces: Columns) -> Columns:
    """The step that needs the most memory, so it copies one column at a time."""

    def column(name: str) -> NDArray[Any]:
        return np.concatenate([piece[name] for piece in pieces])

    by_tie = np.argsort(column("tie"), kind="stable")
    order = by_tie[rank_order(column("label")[by_tie], column("score")[by_tie])]
    return {name: column(name)[order] for name in pieces[0]}


def _rank_index(matched: Columns) -> RankIndex:
    return rank_index(matched["label"], matched["score"], matched["tie"])


def _count(index: RankIndex, ranked: Columns) -> tuple[Ints, NDArray[np.int32]]:
    return count_between(index, ranked["label"], ranked["score"], ranked["tie"], ranked["in_range"].T)


def _add_counts(before: Ints | None, length: int, size_range: int, *counts: tuple[Ints, NDArray[np.int32]]) -> Ints:
    total = np.zeros(length, dtype=np.int64) if before is None else before.copy()
    for positions, by_range in counts:
        total[positions] += by_range[size_range]
    return total


def _detections_above(between: Ints, matched: Columns) -> Ints:
    return count_above(between, matched["label"], np.arange(len(between)))


def _build(block: Block, matched: Columns, detections_above: Ints) -> dict[str, Any]:
    """The fields of the block's `Curves`, as a dict, which Dask can weigh."""
    first_bit = block.size_range * (1 + 2 * block.threshold_count)
    tp_bits = [first_bit + 1 + threshold for threshold in block.thresholds]
    tp = _unpacked(matched["flags"], tp_bits)
    matched_ignored = _unpacked(matched["flags"], [bit + block.threshold_count for bit in tp_bits])
    rows = np.flatnonzero((tp | matched_ignored).any(axis=(0, 1)))  # In these lanes the others matched nothing.
    in_block = MatchedDetections(
        label=matched["label"][rows].astype(np.int64) - block.classes.start,
        rank_in_image=matched["rank_in_image"][rows].astype(np.int64),
        in_range=_unpacked(matched["flags"][rows], [first_bit])[0],
        tp=tp.take(rows, axis=-1),
        matched_ignored=matched_ignored.take(rows, axis=-1),
    )
    curves = build_curves(in_block, detections_above[None, rows], block.objects, block.max_detections, block.epsilon)
    return vars(curves)
