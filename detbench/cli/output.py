"""Where the commands' words go: results to standard output or files, the rest to standard error."""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from detbench.errors import InputError, printable
from detbench.reading.source import Progress
from detbench.registry import Registry
from detbench.schema.pair import Pair
from detbench.schema.result import Note
from detbench.writing import write_text

STANDARD_OUTPUT = "-"
PATIENCE = 0.5  # seconds of reading before a progress bar appears


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def tell_notes(notes: Iterable[Note]) -> None:
    for note in notes:
        tell(f"note [{note.code}]: {note.message}")


def emit(args: argparse.Namespace, text: str, outcome: dict[str, Any]) -> None:
    """Prints the text and writes the JSON, as `--json` asks."""
    if args.json:
        as_json = json.dumps(outcome, indent=2) + "\n"
        if args.json == STANDARD_OUTPUT:
            text = as_json
        else:
            write_text(Path(args.json), as_json)
    print(text, end="", file=args.stdout, flush=True)


def protect_inputs(outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuses to write over a file that this run has read, or to write two things to one file."""
    targets = [os.path.realpath(own) for own in outputs if own and str(own) != STANDARD_OUTPUT]
    for target in targets:
        if targets.count(target) > 1 and target != os.devnull:
            raise InputError(f"{target}: is the path of two outputs. Give each its own.")
    existing = [target for target in targets if os.path.isfile(target)]
    for read, target in product(filter(None, inputs), existing):
        if os.path.isfile(read) and os.path.samefile(read, target):
            raise InputError(f"{read}: is among this run's input, and would be overwritten. Choose another path.")


def files_read(pair: Pair, registry: Registry) -> list[str | Path | None]:
    data = [file for side in (pair.truth, pair.detections) for file in (side.origin.path, *side.origin.files_read)]
    return [*data, *(pair.truth.images.files or ()), *registry.plugin_files]


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A bar that appears only on a terminal, and only once reading has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + PATIENCE
    bar = None

    def show(what: str, done: int, total: int) -> None:
        nonlocal due, bar
        if time.monotonic() < due:
            return
        due = time.monotonic() + 0.1
        if bar is None:
            from rich import progress
            from rich.console import Console

            columns = (
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
            )
            bar = stack.enter_context(progress.Progress(*columns, console=Console(stderr=True), transient=True))
            bar.add_task("")
        bar.update(
            bar.task_ids[0],
            description=f"Reading {printable(what)[-40:]}",
            completed=done,
            total=total,
            refresh=True,
        )

    with ExitStack() as stack:
        yield show
