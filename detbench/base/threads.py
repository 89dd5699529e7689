"""Shares array work between threads. NumPy lets go of the interpreter lock, so they run side by side."""

from collections.abc import Callable, Iterable
from threading import current_thread
from typing import TypeVar

from detbench.base.cpus import usable_cpus

Item = TypeVar("Item")
Answer = TypeVar("Answer")
MOST_THREADS = 4  # More would mostly wait for the lock.
WORKER_NAME = "detbench-worker"


def thread_count() -> int:
    """1 inside a worker, so that pools never nest."""
    return 1 if current_thread().name.startswith(WORKER_NAME) else min(usable_cpus(), MOST_THREADS)


def map_in_threads(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """As `list(map(...))`, with the error of the first item that fails. No thread outlives the call."""
    items = list(items)
    if len(items) < 2 or (threads := thread_count()) < 2:
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor  # It imports `logging`, which a small run can do without.

    with ThreadPoolExecutor(threads, WORKER_NAME) as pool:
        return list(pool.map(function, items))
