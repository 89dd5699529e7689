"""Shares decoding with helper processes, since decoders hold the interpreter lock.

Helpers are fresh interpreters that never import the user's script, so they are safe in notebooks, in daemon processes
and without a main guard. Every process claims the next free job, and helpers leave their answers in a private folder.
This process never waits: a helper that is slow, fails or dies costs nothing but its help.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import IO, Any, TypeVar

from detbench.base.cpus import usable_cpus
from detbench.base.helper import claim

Job = TypeVar("Job")
Answer = TypeVar("Answer")
Jobs = tuple[Callable[[Any], Any], Sequence[Any], float]
"""The arguments of `map_in_processes`."""
SECONDS_A_HELPER = 0.05  # Less work than this is done before a helper has started.
MOST_HELPERS = 7
MOST_AHEAD = 3  # jobs that this process does while a helper is late with one
HELPER_SCRIPT = os.path.join(os.path.dirname(__file__), "helper.py")


class Helpers(ExitStack):
    """Closing it ends the processes. They start only when there is work enough."""

    def __init__(self) -> None:
        super().__init__()
        self._root = ""
        self._orders: list[IO[bytes]] = []
        self._round_count = 0
        self.under_way: dict[bytes, str] = {}
        """The folder of each round that no reader has taken up yet, by its pickled jobs."""

    def _start(self, wanted: int) -> None:
        # In a frozen or embedding application, sys.executable would start the application again.
        is_python = os.path.basename(sys.executable or "").lower().startswith("python") and not hasattr(sys, "frozen")
        count = min(wanted, MOST_HELPERS, usable_cpus() - 1) if wanted > 0 and is_python else 0
        with suppress(OSError):  # No room for a folder, or no right to start a process.
            while len(self._orders) < count:
                self._start_one()

    def hand_out(self, function: object, jobs: Sequence[object], seconds: float) -> bytes:
        """Returns a key, which is in `under_way` if any helper has got the jobs."""
        self._start(min(len(jobs) - 1, int(seconds / SECONDS_A_HELPER)))
        if not (self._orders and seconds and len(jobs) > 1):
            return b""
        try:
            key = pickle.dumps((function, jobs))
        except (pickle.PicklingError, AttributeError, TypeError):  # Such as a lambda, which only this process can run.
            return b""
        if key not in self.under_way:
            self._round_count += 1
            folder = os.path.join(self._root, str(self._round_count))
            with suppress(OSError):  # No room for the jobs, or a helper that has died.
                os.mkdir(folder)
                with open(os.path.join(folder, "jobs"), "wb") as file:
                    file.write(pickle.dumps(list(map(str, sys.path))) + key)
                for orders in self._orders:
                    orders.write(f"{self._round_count}\n".encode())
                self.under_way[key] = folder
        return key

    def _start_one(self) -> None:
        from subprocess import DEVNULL, PIPE, Popen
        from tempfile import TemporaryDirectory

        enter = self.enter_context
        self._root = self._root or enter(TemporaryDirectory(prefix="detbench-", ignore_cleanup_errors=True))
        flags = ["-I", "-S", *["-B"] * sys.dont_write_bytecode]  # Isolated: nothing comes from the working folder.
        command = [sys.executable, *flags, HELPER_SCRIPT, self._root]
        # In a session of its own, it outlives a signal to our process group, and then removes the folder.
        helper = enter(Popen(command, bufsize=0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True))
        self.callback(helper.kill)
        assert helper.stdin
        self._orders.append(helper.stdin)


_kept: ContextVar[Helpers | None] = ContextVar("helpers", default=None)


@contextmanager
def helpers_kept() -> Iterator[None]:
    """Within the outermost such block, a helper that has started for one file stays for the next. None outlives it."""
    with ExitStack() as stack:
        if _kept.get() is None:
            stack.callback(_kept.reset, _kept.set(stack.enter_context(Helpers())))
        yield


def hand_out(jobs: Jobs) -> bool:
    """Within `helpers_kept`, lets helpers begin on what will be passed to `map_in_processes`, if they are worth it."""
    helpers = _kept.get()
    return helpers is not None and helpers.hand_out(*jobs) in helpers.under_way


def map_in_processes(function: Callable[[Job], Answer], jobs: Sequence[Job], seconds: float) -> Iterator[Answer]:
    """As `map`. `seconds` is a guess at how long all the jobs would take one core."""
    with ExitStack() as stack:
        helpers = _kept.get() or stack.enter_context(Helpers())
        if folder := helpers.under_way.pop(helpers.hand_out(function, jobs, seconds), None):
            stack.callback(_call_off, folder)
            yield from _answers(function, jobs, folder)
        else:
            yield from map(function, jobs)


def _answers(function: Callable[[Job], Answer], jobs: Sequence[Job], folder: str) -> Iterator[Answer]:
    done: dict[int, Answer] = {}
    claimed = -1
    for number, job in enumerate(jobs):
        answer = os.path.join(folder, str(number))
        with suppress(Exception):  # A job that fails is done again in its turn, so that the first fault is reported.
            while number not in done and len(done) < MOST_AHEAD and not os.path.exists(answer):
                claimed = claim(folder, max(claimed + 1, number))
                if claimed >= len(jobs):
                    break
                done[claimed] = function(jobs[claimed])
        if number in done:
            yield done.pop(number)
        elif os.path.exists(answer):
            with open(answer, "rb") as file:
                yield pickle.load(file)
            os.remove(answer)
        else:
            yield function(job)


def _call_off(folder: str) -> None:
    with suppress(OSError):
        os.remove(os.path.join(folder, "jobs"))
