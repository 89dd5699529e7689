"""Evaluate detections against ground truth."""

import argparse

from detbench.api import read_pair
from detbench.cli.inputs import add_input_arguments, read_draft
from detbench.cli.output import (
    files_read,
    progress_bar,
    protect_inputs,
    tell,
    tell_notes,
)
from detbench.cli.reporting import publish, report_paths
from detbench.measuring import measure
from detbench.requirements import judge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    config = read_draft(args).finish(may_use_cluster=True)
    paths = report_paths(config.reports)
    with progress_bar() as progress:
        if config.cluster is None:
            pair, notes = read_pair(config.ground_truth, config.detections, config.registry, config.checks, progress)
        else:
            from detbench.cluster import evaluate_on_cluster

            pair, result = evaluate_on_cluster(config, progress)
    protect_inputs([args.json, *paths], [*args.inputs, *files_read(pair, config.registry)])
    if config.cluster is None:
        result = measure(pair, config.metrics, notes)
    verdicts = judge(result, config.require)

    requirements = {"requirements": [verdict._asdict() for verdict in verdicts]} if verdicts else {}
    publish(args, config.reports, result, result.to_dict() | requirements)

    tell_notes(result.notes)
    for figure, minimum, value, met in verdicts:
        if not met:
            shown = "undefined" if value is None else value
            tell(f"requirement failed: {figure} is {shown}, and must be at least {minimum}")
    return 0 if all(verdict.met for verdict in verdicts) else 1
