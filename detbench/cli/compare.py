"""Compare the detections (the candidate) with other models' (the baselines), and say what could be noise."""

import argparse
from typing import Any

import detbench
from detbench.base.errors import InputError
from detbench.base.text import parse_yaml
from detbench.cli.inputs import (
    add_bootstrap_arguments,
    add_input_arguments,
    add_report_arguments,
    read_config,
    read_intervals,
    read_side,
)
from detbench.cli.output import print_with_gates, progress_bar

PREFIX = "against."
EXAMPLES = """
  detbench compare instances_val.json new.json --against old.json
  detbench compare config.yaml --against old.json --fail-if-worse -o comment.md
  detbench compare config.yaml --against result.json --fail-if-worse --tolerance 0.005
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "--against", nargs="+", action="extend", required=True, metavar="PATH",
        help="after INPUTS: the baselines' detections, or results that `run --json` stored; "
        "--set against.KEY=VALUE sets options for all, '{path: P, KEY: V}' for one",
    )  # fmt: skip
    parser.add_argument("--names", nargs="+", metavar="NAME", help="for the candidate, then each baseline")
    parser.add_argument(
        "--fail-if-worse", action="store_true",
        help="exit 1 if the candidate is worse than a baseline, beyond noise, in a summary figure",
    )  # fmt: skip
    parser.add_argument(
        "--tolerance", type=float, metavar="X",
        help="--fail-if-worse lets a drop of up to X pass: 0.01 is one point of AP (default: 0)",
    )  # fmt: skip
    add_bootstrap_arguments(parser)
    add_report_arguments(parser, with_matches=True)


def execute(args: argparse.Namespace) -> int:
    intervals = read_intervals(args)
    baselines = _read_baselines(args)
    with progress_bar() as progress:
        comparison = detbench.compare(
            read_config(args),
            against=baselines,
            names=args.names,
            intervals=intervals,
            fail_if_worse=args.fail_if_worse,
            tolerance=args.tolerance,
            json_path=args.json,
            matches_path=args.matches,
            progress=progress,
        )
    return print_with_gates(args, comparison)


def _read_baselines(args: argparse.Namespace) -> list[dict[str, Any]]:
    """Each baseline's path and options. Takes the assignments to `against.KEY` out of `args.set`."""
    shared = {}
    for assignment in list(args.set):
        key, equals, text = assignment.partition("=")
        if key.startswith(PREFIX) and equals:
            shared[key.removeprefix(PREFIX)] = parse_yaml(text, f"--set {key}")
            args.set.remove(assignment)
    if "path" in shared:
        raise InputError("give the baselines' paths after --against.", place=f"--set {PREFIX}path")
    return [shared | read_side(text, "--against") for text in args.against]
