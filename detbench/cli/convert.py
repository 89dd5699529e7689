"""Convert ground truth or detections to another format."""

import argparse
import os
from pathlib import Path

from detbench.base.errors import InputError
from detbench.base.wording import printable
from detbench.cli.output import STANDARD_OUTPUT, emit, progress_bar, protect_inputs, tell_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SRC", help="the file or folder to read; its options are source.KEY")
    parser.add_argument("target", metavar="DST", help="the file or folder to write; its options are target.KEY")
    parser.add_argument("--to", metavar="FORMAT", help="the format to write; `detbench plugins` lists them")
    parser.add_argument("--force", action="store_true", help="replace the annotation files of an existing DST")


def execute(args: argparse.Namespace) -> int:
    from detbench.api.convert.job import prepare
    from detbench.cli.settings import read_settings

    sides, checks, registry = read_settings(
        args.set, source={"path": args.source}, target={"path": args.target, "format": args.to}
    )
    with progress_bar() as progress:
        job = prepare(sides["source"], sides["target"], registry, args.force, checks, progress)
    if args.json and args.json != STANDARD_OUTPUT:
        protect_inputs([args.json], job.inputs, registry)
        if Path(os.path.realpath(args.json)).is_relative_to(os.path.realpath(job.target.path)):
            raise InputError(f"{args.json}: is in the destination, among the annotations. Give --json another path.")
    conversion = job.run()
    emit(args, f"{printable(str(conversion))}\n", conversion.to_dict())
    tell_notes(conversion.notes)
    return 0
