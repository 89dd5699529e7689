"""Evaluate detections against ground truth."""

import argparse

from detbench.api.evaluate import read_pair
from detbench.base.errors import InputError
from detbench.cli.inputs import add_bootstrap_arguments, add_input_arguments, read_bootstrap, read_draft
from detbench.cli.output import files_read, progress_bar, protect_inputs, tell_notes
from detbench.cli.streams import tell
from detbench.measure.gates import judge
from detbench.measure.metrics import measure
from detbench.report.publishing import publish, report_paths, with_failures, with_wanted_metrics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_bootstrap_arguments(parser, optional=True)


def execute(args: argparse.Namespace) -> int:
    bootstrap = read_bootstrap(args)
    config = read_draft(args).finish(may_use_cluster=True)
    if config.cluster is not None and bootstrap is not None:
        message = "--intervals cannot be computed on a cluster. Leave it out, or add --set cluster=false."
        raise InputError(message, "not-on-cluster")
    with progress_bar() as progress:
        if config.cluster is None:
            pair, notes = read_pair(config.ground_truth, config.detections, config.registry, config.checks, progress)
        else:
            from detbench.cluster import evaluate_on_cluster

            pair, result = evaluate_on_cluster(config, progress)
    inputs = [*args.inputs, *files_read(pair, config.registry)]
    protect_inputs([args.json, *report_paths(config.reports)], inputs, config.registry)
    if config.cluster is None:
        result = measure(pair, config.metrics, notes)
    if bootstrap is not None:
        from detbench.measure.intervals import with_intervals

        result = with_intervals(result, pair, config.metrics, bootstrap)
    verdicts = judge(result, config.require)
    failures = [verdict.failure() for verdict in verdicts if not verdict.met]

    requirements = {"requirements": [verdict.to_dict() for verdict in verdicts]} if verdicts else {}
    complete = with_wanted_metrics(config, pair)
    publish(args, config.reports, with_failures(result, failures), result.to_dict() | requirements, complete)
    tell_notes(result.notes)
    for failure in failures:
        tell(failure)
    return 1 if failures else 0
