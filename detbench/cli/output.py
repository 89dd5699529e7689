"""Where the commands' words go: results to standard output or files, the rest to standard error."""

import argparse
import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from detbench.config import Config
from detbench.errors import InputError, printable
from detbench.reading.source import Progress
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


def protect_inputs(outputs: Iterable[str | Path | None], inputs: Iterable[object]) -> None:
    """Refuses to write over a file that this run reads, or over any but an earlier result in a folder that it reads."""
    read = [Path(path).resolve() for path in inputs if isinstance(path, str | Path)]
    for output in outputs:
        if not output or not Path(output).is_file():
            continue
        target = Path(output).resolve()
        if any(path.exists() and target.samefile(path) for path in read) or (
            any(path in target.parents for path in read) and not _is_result(target)
        ):
            raise InputError(f"{output}: is among this run's input, and would be overwritten. Choose another path.")


def _is_result(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(64).replace(b" ", b"").replace(b"\n", b"").startswith(b'{"schema":')


def paths_read(config: Config) -> list[object]:
    sides = (config.ground_truth, config.detections)
    return [path for side in sides for path in (side.path, side.options.classes, side.options.image_set)]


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
