"""Shares array work between threads. NumPy lets go of the interpreter lock, so they run side by side."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Thread, local
from typing import TypeVar

from detbench.base.cpus import usable_cpus

Item = TypeVar("Item")
Answer = TypeVar("Answer")
MOST_THREADS = 4  # More would mostly wait for the lock.


_here = local()


def thread_count() -> int:
    """1 inside work that is shared out already."""
    return 1 if getattr(_here, "sharing", False) else min(usable_cpus(), MOST_THREADS)


def map_in_threads(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """As `list(map(...))`, with the error of the first item that fails. No thread outlives the call."""
    waiting = deque(enumerate(items))
    if len(waiting) < 2 or (threads := min(thread_count(), len(waiting))) < 2:
        return [function(item) for _, item in waiting]
    answers: dict[int, Answer] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        _here.sharing = True
        with suppress(IndexError):  # Nothing is waiting.
            while not errors:
                number, item = waiting.popleft()
                try:
                    answers[number] = function(item)
                except BaseException as error:
                    errors[number] = error

    others = [Thread(target=work) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    try:
        work()
    finally:
        _here.sharing = False
        waiting.clear()
        for thread in others:
            thread.join()
    if errors:
        raise errors[min(errors)]
    return [answers[number] for number in range(len(answers))]
