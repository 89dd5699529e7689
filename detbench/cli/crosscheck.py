"""Compute the same figures with the reference implementation, and show both."""

import argparse

import detbench
from detbench.cli.inputs import add_input_arguments, read_config
from detbench.cli.output import print_outcome, progress_bar

EXAMPLES = """
  detbench crosscheck instances_val.json predictions.json
  detbench crosscheck config.yaml -m coco -g mask
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    with progress_bar() as progress:
        outcome = detbench.crosscheck(read_config(args), json_path=args.json, progress=progress)
    print_outcome(args, outcome, lambda: outcome.text, outcome.notes)
    return 0 if outcome.agrees else 1
