"""Shares decoding with helper processes, since decoders hold the interpreter lock.

Helpers are fresh interpreters that never import the user's script, so they are safe in notebooks, in daemon processes
and without a main guard. They work from the last job backwards and leave their answers in a private folder. This
process works forwards and never waits: a helper that is slow, fails or dies costs nothing but its help.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import IO, TypeVar

from detbench.base.cpus import usable_cpus

Job = TypeVar("Job")
Answer = TypeVar("Answer")
SECONDS_A_HELPER = 0.05  # Less work than this is done before a helper has started.
MOST_HELPERS = 7
HELPER_SCRIPT = os.path.join(os.path.dirname(__file__), "helper.py")


class Helpers(ExitStack):
    """Closing it ends the processes. They start only when there is work enough."""

    def __init__(self) -> None:
        super().__init__()
        self._root = ""
        self._orders: list[IO[bytes]] = []
        self._round_count = 0

    def _start(self, wanted: int) -> int:
        """Returns how many are at hand."""
        # In a frozen or embedding application, sys.executable would start the application again.
        is_python = os.path.basename(sys.executable or "").lower().startswith("python") and not hasattr(sys, "frozen")
        count = min(wanted, MOST_HELPERS, usable_cpus() - 1) if wanted > 0 and is_python else 0
        with suppress(OSError):  # No room for a folder, or no right to start a process.
            while len(self._orders) < count:
                self._start_one()
        return min(count, len(self._orders))

    def hand_out(self, function: object, jobs: Sequence[object], seconds: float) -> str | None:
        """The folder in which answers will appear, if there is any help."""
        if not (count := self._start(min(len(jobs) - 1, int(seconds / SECONDS_A_HELPER)))):
            return None
        try:
            self._round_count += 1
            os.mkdir(folder := os.path.join(self._root, str(self._round_count)))
            with open(os.path.join(folder, "jobs"), "wb") as file:
                pickle.dump(list(map(str, sys.path)), file)
                pickle.dump((function, jobs), file)
            for turn, orders in enumerate(self._orders[:count]):
                orders.write(f"{self._round_count} {turn} {count}\n".encode())
        except OSError:  # No room for the jobs, or a helper that has died.
            return None
        return folder

    def _start_one(self) -> None:
        from subprocess import DEVNULL, PIPE, Popen
        from tempfile import TemporaryDirectory

        enter = self.enter_context
        self._root = self._root or enter(TemporaryDirectory(prefix="detbench-", ignore_cleanup_errors=True))
        flags = ["-I", "-S", *["-B"] * sys.dont_write_bytecode]  # Isolated: nothing comes from the working folder.
        command = [sys.executable, *flags, HELPER_SCRIPT, self._root]
        helper = enter(Popen(command, bufsize=0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL))
        self.callback(helper.kill)
        assert helper.stdin
        self._orders.append(helper.stdin)


_kept: ContextVar[Helpers | None] = ContextVar("helpers", default=None)


@contextmanager
def helpers_kept() -> Iterator[None]:
    """Within the block, a helper that has started for one file stays for the next. None outlives it."""
    with Helpers() as helpers:
        token = _kept.set(helpers)
        try:
            yield
        finally:
            _kept.reset(token)


def map_in_processes(function: Callable[[Job], Answer], jobs: Sequence[Job], seconds: float) -> Iterator[Answer]:
    """As `map`. `seconds` is a guess at how long all the jobs would take one core."""
    with ExitStack() as stack:
        if folder := (_kept.get() or stack.enter_context(Helpers())).hand_out(function, jobs, seconds):
            stack.callback(_call_off, folder)
        for number, job in enumerate(jobs):
            if folder and os.path.exists(answer := os.path.join(folder, str(number))):
                _call_off(folder)  # The two ends have met, so helpers would only repeat what is done.
                with open(answer, "rb") as file:
                    yield pickle.load(file)
                os.remove(answer)
            else:
                yield function(job)


def _call_off(folder: str) -> None:
    with suppress(OSError):
        os.remove(os.path.join(folder, "jobs"))
