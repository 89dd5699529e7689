"""Shares array work between threads. NumPy lets go of the interpreter lock, so they run side by side."""

from collections.abc import Callable, Iterable
from functools import partial
from threading import local
from typing import TypeVar

from detbench.base.cpus import usable_cpus

Item = TypeVar("Item")
Answer = TypeVar("Answer")
MOST_THREADS = 4  # More would mostly wait for the lock.
_worker = local()  # A worker's `pool` is the one that it belongs to.


def thread_count() -> int:
    """1 inside a worker, whose neighbours are usually busy."""
    return 1 if hasattr(_worker, "pool") else min(usable_cpus(), MOST_THREADS)


def map_in_threads(function: Callable[[Item], Answer], items: Iterable[Item], share: bool = True) -> list[Answer]:
    """As `list(map(...))`, with the error of the first item that fails. No thread outlives the outermost call.

    Pass `share=False` where the work is too small to pay for the threads.
    """
    items = list(items)
    if len(items) < 2 or not share:
        return list(map(function, items))
    if hasattr(_worker, "pool"):
        return _map_with_idle_workers(function, items)
    if (threads := thread_count()) < 2:
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor  # It imports `logging`, which a small run can do without.

    def join() -> None:
        _worker.pool = pool

    with ThreadPoolExecutor(threads, "detbench-worker", initializer=join) as pool:
        return list(pool.map(function, items))


def _map_with_idle_workers(function: Callable[[Item], Answer], items: list[Item]) -> list[Answer]:
    """Workers that fall idle take items from the back, while this one works from the front."""
    calls = {number: partial(function, item) for number, item in enumerate(items)}

    def call(number: int) -> Answer:
        return calls.pop(number)()  # A cancelled offer stays in the pool's queue, and must not keep arrays alive.

    offers = [(number, _worker.pool.submit(call, number)) for number in reversed(range(len(items)))]
    try:
        return [call(number) if offer.cancel() else offer.result() for number, offer in reversed(offers)]
    finally:
        for _, offer in offers:
            offer.cancel()
