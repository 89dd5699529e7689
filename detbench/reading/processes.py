"""Shares decoding with helper processes, since decoders hold the interpreter lock.

Helpers are fresh interpreters that never import the user's script, so they are safe in notebooks, in daemon processes
and without a main guard. They work from the last job backwards and leave their answers in a private folder. This
process works forwards and never waits: a helper that is slow, fails or dies costs nothing but its help.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import TypeVar

from detbench.cpus import usable_cpus

Job = TypeVar("Job")
Answer = TypeVar("Answer")
SECONDS_A_HELPER = 0.06  # Less work than this is done before a helper has started.
MOST_HELPERS = 7
HELPER_SCRIPT = os.path.join(os.path.dirname(__file__), "helper.py")


def map_in_processes(function: Callable[[Job], Answer], jobs: Sequence[Job], seconds: float) -> Iterator[Answer]:
    """As `map`. `seconds` is a guess at how long all the jobs would take one core."""
    with ExitStack() as stack:
        folder = None
        if count := _helper_count(len(jobs), seconds):
            with suppress(OSError):  # No room for a folder, or no right to start a process.
                folder = stack.enter_context(
                    tempfile.TemporaryDirectory(prefix="detbench-", ignore_cleanup_errors=True)
                )
                _start_helpers(stack, folder, count, function, jobs)
        for number, job in enumerate(jobs):
            if folder and os.path.exists(answer := os.path.join(folder, str(number))):
                _stop_helpers(folder)
                with open(answer, "rb") as file:
                    yield pickle.load(file)
                os.remove(answer)
            else:
                yield function(job)


def _helper_count(jobs: int, seconds: float) -> int:
    # In a frozen or embedding application, sys.executable would start the application again.
    is_python = os.path.basename(sys.executable or "").lower().startswith("python") and not hasattr(sys, "frozen")
    wanted = min(jobs - 1, int(seconds / SECONDS_A_HELPER), MOST_HELPERS)
    return min(wanted, usable_cpus() - 1) if wanted > 0 and is_python else 0


def _start_helpers(stack: ExitStack, folder: str, count: int, function: object, jobs: object) -> None:
    with open(os.path.join(folder, "jobs"), "wb") as file:
        pickle.dump(list(map(str, sys.path)), file)
        pickle.dump((function, jobs), file)
    flags = ["-I", "-S", *["-B"] * sys.dont_write_bytecode]  # Isolated: nothing is imported from the working folder.
    for turn in range(count):
        command = [sys.executable, *flags, HELPER_SCRIPT, folder, str(turn), str(count)]
        null = subprocess.DEVNULL
        helper = stack.enter_context(subprocess.Popen(command, stdin=null, stdout=null, stderr=null))
        stack.callback(helper.kill)


def _stop_helpers(folder: str) -> None:
    """Once the two ends have met, helpers would only repeat what is done."""
    with suppress(OSError):
        os.remove(os.path.join(folder, "jobs"))
