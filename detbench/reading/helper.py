"""The script that a helper process runs: see processes.py. It imports nothing of detbench, so as to start quickly."""

import gc
import os
import pickle
import sys


def main(folder: str, turn: int, helper_count: int) -> None:
    gc.disable()  # It lives briefly, and decoding makes no cycles.
    job_file, draft = os.path.join(folder, "jobs"), os.path.join(folder, f"draft{turn}")
    with open(job_file, "rb") as listing:
        sys.path[:] = pickle.load(listing)
        function, jobs = pickle.load(listing)
    for number in range(len(jobs) - 1 - turn, 0, -helper_count):
        if not os.path.exists(job_file):
            return
        with open(draft, "wb") as file:
            pickle.dump(function(jobs[number]), file, pickle.HIGHEST_PROTOCOL)
        os.replace(draft, os.path.join(folder, str(number)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
