"""Where the commands' words go: results to standard output or files, the rest to standard error."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from detbench.base.wording import printable
from detbench.cli.streams import show, tell
from detbench.hooks.source import Progress
from detbench.read.announcing import Announcer
from detbench.report.json_output import HasJson, as_json
from detbench.report.protection import STANDARD_OUTPUT
from detbench.schema.notes import Note

if TYPE_CHECKING:
    from detbench import Comparison, Ranking, Run

PATIENCE = 0.5  # seconds of reading before a progress bar appears


def print_outcome(args: argparse.Namespace, outcome: HasJson, text: Callable[[], str], notes: Iterable[Note]) -> None:
    """Under `--json -` the JSON takes the place of the text, which is then never drawn."""
    show(as_json(outcome) if args.json == STANDARD_OUTPUT else text(), args.stdout)
    for note in notes:
        tell(f"note [{note.code}]: {note.message}")


def print_with_gates(args: argparse.Namespace, outcome: "Run | Comparison | Ranking") -> int:
    """Returns the exit status."""
    print_outcome(args, outcome, lambda: outcome.text, [*outcome.report_notes, *outcome.notes])
    for failure in outcome.failures:
        tell(failure)
    return 0 if outcome.passed else 1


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
            bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            stack.enter_context(bar)
            bar.add_task("")
        description = f"Reading {printable(what)[-40:]}"
        bar.update(bar.task_ids[0], description=description, completed=done, total=total, refresh=True)

    def tell_without_bar(line: str) -> None:
        nonlocal bar
        stack.close()
        bar = None
        tell(line)

    with ExitStack() as stack:
        yield Announcer(tell_without_bar, advance)
