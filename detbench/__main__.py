"""The `detbench` process. What is set here suits a short run, and would not suit a program that imports detbench."""

import gc
import os
import sys
from importlib import import_module

from detbench.heap import reuse_freed_memory


def start() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and take a core from the reading.
    gc.disable()  # Importing makes many objects and no garbage.
    # Deep in a chain of imports, CPython can take twice as long over NumPy, mapping and unmapping its frame stack.
    import_module("numpy")
    reuse_freed_memory()
    from detbench.cli import main

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    try:
        return main()
    finally:
        gc.freeze()  # Spares the collections at exit.


if __name__ == "__main__":
    sys.exit(start())
