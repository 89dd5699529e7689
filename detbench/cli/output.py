"""Where the commands' words go: results to standard output or files, the rest to standard error."""

import argparse
import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from detbench.base.wording import printable
from detbench.base.writing import write_text
from detbench.cli.streams import show, tell
from detbench.hooks.registry import Registry
from detbench.hooks.source import Progress
from detbench.read.announcing import Announcer
from detbench.report.protection import STANDARD_OUTPUT as STANDARD_OUTPUT
from detbench.report.protection import protect_inputs as protect_inputs
from detbench.schema.notes import Note
from detbench.schema.pair import Pair

PATIENCE = 0.5  # seconds of reading before a progress bar appears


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
    show(text, args.stdout)


def files_read(pair: Pair, registry: Registry) -> list[str | Path | None]:
    data = [file for side in (pair.truth, pair.detections) for file in (side.origin.path, *side.origin.files_read)]
    return [*data, *(pair.truth.images.files or ()), *registry.plugin_files]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A line for each dataset that is read and, on a terminal, a bar once reading has taken a while."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield Announcer(tell)
        return
    due = time.monotonic() + PATIENCE
    bar = None

    def advance(what: str, done: int, total: int) -> None:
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

    def tell_without_bar(line: str) -> None:
        nonlocal bar
        stack.close()
        bar = None
        tell(line)

    with ExitStack() as stack:
        yield Announcer(tell_without_bar, advance)
