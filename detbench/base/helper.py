"""The script that a helper process runs: see processes.py. It imports nothing of detbench, so as to start quickly."""

import gc
import os
import pickle
import signal
import sys
from contextlib import suppress


def work(folder: str, turn: int, helper_count: int, parent: int) -> None:
    job_file = os.path.join(folder, "jobs")
    draft = os.path.join(folder, f"draft{turn}")
    with open(job_file, "rb") as listing:
        sys.path[:] = pickle.load(listing)
        function, jobs = pickle.load(listing)
    for number in range(len(jobs) - 1 - turn, 0, -helper_count):
        if not os.path.exists(job_file) or os.getppid() != parent:
            return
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
        name, turn, count = order.split()
        with suppress(Exception):  # The main process meets the same fault, and reports it.
            work(os.path.join(sys.argv[1], name), int(turn), int(count), parent)

    from shutil import rmtree

    rmtree(sys.argv[1], ignore_errors=True)  # The orders end only when the main process has been killed.
