"""Show what one dataset holds, and what looks wrong in it."""

import argparse

from detbench.cli.output import print_outcome, progress_bar
from detbench.cli.settings import read_settings
from detbench.report.json_output import write_json
from detbench.report.protection import protect_inputs

EXAMPLES = """
  detbench inspect instances_val.json
  detbench inspect predictions.json --set source.ground_truth=instances_val.json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="PATH", help="the file or folder to read; its options are source.KEY")


def execute(args: argparse.Namespace) -> int:
    from detbench.api.inspect.reading import read_and_survey
    from detbench.report.tables import draw

    sides, checks, registry = read_settings(args.set, source={"path": args.source})
    with progress_bar() as progress:
        inspection, inputs = read_and_survey(sides["source"], registry, checks, progress)
    protect_inputs([args.json], inputs, registry)
    write_json(inspection, args.json)
    print_outcome(
        args, inspection, lambda: "\n".join([draw(inspection.tables()), *inspection.verdict(), ""]), inspection.notes
    )
    return 0
