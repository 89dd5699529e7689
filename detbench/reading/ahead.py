"""Sets helpers to work on large files while this process is still importing, which leaves the other cores idle."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from detbench.reading.processes import Helpers

ENTRY_POINTS = "detbench.read_ahead"
"""Each names a function that, given a file, returns the arguments with which its reader will call `Source.map`."""
LARGE = 10_000_000  # bytes


def read_ahead(words: Iterable[str], helpers: Helpers) -> None:
    """A guess: what no reader asks for is thrown away, and whatever is wrong is met again by the reader."""
    with suppress(Exception):
        files = [str(Path(word)) for word in words if os.path.isfile(word) and os.path.getsize(word) > LARGE]
        if not files:
            return
        helpers.start(1)
        from importlib.metadata import entry_points

        for entry_point in entry_points(group=ENTRY_POINTS):
            for file in files:
                function, jobs, seconds = entry_point.load()(file)
                helpers.hand_out(function, jobs, seconds, ahead=True)
