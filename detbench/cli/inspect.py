"""Show what one dataset holds, and what looks wrong in it."""

import argparse

from detbench.cli.output import STANDARD_OUTPUT, emit, progress_bar, protect_inputs, tell_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="PATH", help="the file or folder to read; its options are source.KEY")


def execute(args: argparse.Namespace) -> int:
    from detbench.api.inspect.reading import read_and_survey
    from detbench.cli.settings import read_settings
    from detbench.report.tables import draw

    sides, checks, registry = read_settings(args.set, source={"path": args.source})
    with progress_bar() as progress:
        inspection, inputs = read_and_survey(sides["source"], registry, checks, progress)
    protect_inputs([args.json], inputs, registry)
    lines = [] if args.json == STANDARD_OUTPUT else [draw(inspection.tables()), *inspection.verdict()]
    emit(args, "".join(f"{line}\n" for line in lines), inspection.to_dict())
    tell_notes(inspection.notes)
    return 0
