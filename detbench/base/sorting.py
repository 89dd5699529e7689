"""Sorting and run-length steps that the engine's stages share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Ints

KEY_BITS = 63


class SortKey(NamedTuple):
    values: Ints  # each at least 0 and below 2 ** bits
    bits: int


def bits_for(count: int) -> int:
    """The bits that hold any number below `count`."""
    return max(count - 1, 0).bit_length()


def index_key(values: Ints, count: int) -> SortKey:
    return SortKey(values, bits_for(count))


def shifted(values: Ints, bits: int) -> Ints:
    """`values << bits`, in 64 bits even where the platform's default integer has 32."""
    return np.left_shift(values, bits, dtype=np.int64)


def sort_with_order(key: SortKey) -> tuple[Ints, Ints]:
    """The sorted values and their old positions, with ties in their old order.

    Sorting values that carry their position in the low bits is several times quicker than a stable argsort.
    """
    position_bits = bits_for(len(key.values))
    if key.bits + position_bits > KEY_BITS:
        raise OverflowError(f"{len(key.values)} keys of {key.bits} bits do not fit one sort")
    packed = shifted(key.values, position_bits)
    packed |= np.arange(len(packed))
    packed.sort()
    order = packed & (2**position_bits - 1)
    packed >>= position_bits
    return packed, order


def run_begins(values: Ints) -> Flags:
    """Whether each value begins a run of equal ones."""
    begins = np.ones(len(values), dtype=np.bool_)
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return begins


def run_starts(values: Ints) -> Ints:
    """For [7, 7, 7, 9, 9], gives [0, 3]."""
    return np.flatnonzero(run_begins(values))


def run_numbers(values: Ints) -> Ints:
    """For [7, 7, 7, 9, 9], gives [0, 0, 0, 1, 1]."""
    numbers = run_begins(values).astype(np.int64)
    numbers[:1] = 0
    return np.cumsum(numbers)


def places_in_runs(values: Ints) -> Ints:
    """For [7, 7, 7, 9, 9], gives [0, 1, 2, 0, 1]."""
    return np.arange(len(values)) - run_starts(values)[run_numbers(values)]


def repeat_indices(length: Ints) -> Ints:
    """For [2, 0, 1], gives [0, 0, 2]. Unlike `np.repeat`, it lets other threads run."""
    filled = np.flatnonzero(length != 0)
    ends = np.cumsum(length[filled])
    step = np.zeros(ends[-1] if len(ends) else 0, dtype=np.int64)
    step[:1] = filled[:1]
    step[ends[:-1]] = filled[1:] - filled[:-1]
    return np.cumsum(step)


def expand_ranges(start: Ints, length: Ints) -> tuple[Ints, Ints]:
    """Lists each range's members, as (index of the range, member)."""
    range_index = repeat_indices(length)
    member = (start - (np.cumsum(length) - length))[range_index]
    member += np.arange(len(range_index))
    return range_index, member


def split_by_weight(weights: Ints, limit: int) -> list[tuple[int, int]]:
    """Cuts items into consecutive (start, stop) spans that each weigh about `limit`."""
    span_of_item = (np.cumsum(weights) - weights) // limit
    edges = [*run_starts(span_of_item).tolist(), len(weights)]
    return [(edges[span], edges[span + 1]) for span in range(len(edges) - 1)]


def rows_by_part(part: NDArray[np.integer], part_count: int) -> list[Ints]:
    """The rows of each part, in their old order."""
    numbers = np.arange(1, part_count, dtype=np.min_scalar_type(part_count))  # Small integers get a radix sort.
    part = part.astype(numbers.dtype, copy=False)
    order = np.argsort(part, kind="stable")
    return np.split(order, np.searchsorted(part, numbers, sorter=order))
