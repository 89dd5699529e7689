"""Keeps temporary arrays from costing more in page faults than in arithmetic."""

from functools import cache

LARGEST_HEAP_BLOCK = 31 * 2**20


@cache
def reuse_freed_memory() -> None:
    """glibc maps each large block afresh, up to the size of the largest that it has seen freed. This one is never
    written to, so it costs nothing."""
    bytes(LARGEST_HEAP_BLOCK)
