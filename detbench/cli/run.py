"""Evaluate detections against ground truth."""

import argparse

import detbench
from detbench.cli.inputs import (
    add_bootstrap_arguments,
    add_input_arguments,
    add_report_arguments,
    read_config,
    read_intervals,
)
from detbench.cli.output import print_with_gates, progress_bar
from detbench.hooks.deferred import deferred

EXAMPLES = """
  detbench run instances_val.json predictions.json
  detbench run data.yaml runs/detect/predict/labels --split test -m voc12 --iou 0.7
  detbench run instances_val.json predictions.json -g box -g mask -o report.html
  detbench run config.yaml --min-score 0.25 --skip person --intervals
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_bootstrap_arguments(parser, optional=True)
    add_report_arguments(parser, with_matches=True)


def execute(args: argparse.Namespace) -> int:
    intervals = read_intervals(args)
    on_cluster = deferred("detbench.cluster:evaluate_on_cluster")
    with progress_bar() as progress:
        outcome = detbench.run(
            read_config(args),
            intervals=intervals,
            json_path=args.json,
            matches_path=args.matches,
            progress=progress,
            on_cluster=on_cluster,
        )
    return print_with_gates(args, outcome)
