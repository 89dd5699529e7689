"""The arguments that say what to evaluate."""

import argparse
from pathlib import Path

from detbench.config import Draft
from detbench.errors import InputError


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUTS",
        help="a YAML config, or two paths: ground truth, then detections",
    )
    parser.add_argument(
        "-m", "--metric", action="append", default=[], metavar="METRIC",
        help="a metric to compute, in place of the config's; may be repeated (default: coco)",
    )  # fmt: skip


def read_draft(args: argparse.Namespace) -> Draft:
    inputs: list[str] = args.inputs
    if len(inputs) == 2:
        draft = Draft({"ground_truth": inputs[0], "detections": inputs[1]})
    elif len(inputs) == 1 and inputs[0].lower().endswith((".yaml", ".yml")):
        draft = Draft.read(Path(inputs[0]))
    else:
        raise InputError(
            f"expected one YAML config, or two paths (ground truth, then detections), but got: {' '.join(inputs)}"
        )
    if args.metric:
        draft.use_metrics(args.metric)
    for assignment in args.set:
        draft.set(assignment)
    return draft
