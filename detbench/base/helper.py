"""The script that a helper process runs: see processes.py. It imports nothing of detbench, so as to start quickly."""

import gc
import os
import pickle
import signal
import sys
from contextlib import suppress


def claim(folder: str, start: int) -> int:
    """The first job from `start` on that no process has taken. It may be past the last one."""
    number = start
    while True:
        try:
            os.close(os.open(os.path.join(folder, f"claim{number}"), os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            number += 1
        else:
            return number


def work(folder: str, parent: int) -> None:
    job_file = os.path.join(folder, "jobs")
    with open(job_file, "rb") as listing:
        sys.path[:] = pickle.load(listing)
        function, jobs = pickle.load(listing)
    number = 0
    while os.path.exists(job_file) and os.getppid() == parent and (number := claim(folder, number)) < len(jobs):
        draft = os.path.join(folder, f"draft{number}")
        with open(draft, "wb") as file:
            pickle.dump(function(jobs[number]), file, pickle.HIGHEST_PROTOCOL)
        os.replace(draft, os.path.join(folder, str(number)))


if __name__ == "__main__":
    gc.disable()  # It lives briefly, and decoding makes no cycles.
    for stop in signal.Signals:
        if stop.name in ("SIGINT", "SIGTERM", "SIGHUP"):  # The main process ends it, or leaves it to clear up.
            signal.signal(stop, signal.SIG_IGN)
    parent = os.getppid()
    for order in sys.stdin:
        with suppress(Exception):  # The main process meets the same fault, and reports it.
            work(os.path.join(sys.argv[1], order.strip()), parent)

    from shutil import rmtree

    rmtree(sys.argv[1], ignore_errors=True)  # The orders end only when the main process has been killed.
