"""The `detbench` process. What is set here suits a short run, and would not suit a program that imports detbench."""

import gc
import os
import sys


def start() -> int:
    try:
        return _run()
    except KeyboardInterrupt:  # While importing; later ones are the command's.
        return 130


def _run() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and take a core from the reading.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # Fresh huge pages are slow to get in virtual machines.
    gc.disable()  # Importing makes many objects and no garbage.
    from detbench.cli import main

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    status = main()
    gc.freeze()  # Spares the collections at exit.
    return status


if __name__ == "__main__":
    sys.exit(start())
