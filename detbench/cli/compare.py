"""Compare the detections (the candidate) with other models' (the baselines), and say what could be noise."""

import argparse

from detbench.cli.inputs import add_bootstrap_arguments, add_input_arguments, read_bootstrap, read_draft
from detbench.cli.output import files_read, progress_bar, protect_inputs, tell_notes
from detbench.cli.streams import tell
from detbench.measure.gates import judge
from detbench.report.publishing import publish, report_paths, with_failures, with_wanted_metrics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "--against", nargs="+", action="extend", required=True, metavar="PATH",
        help="the baselines' detections; --set against.KEY=VALUE sets options for all, '{path: P, KEY: V}' for one",
    )  # fmt: skip
    parser.add_argument("--names", nargs="+", metavar="NAME", help="for the candidate, then each baseline")
    parser.add_argument(
        "--fail-if-worse", action="store_true",
        help="exit 1 if the candidate is worse than a baseline, beyond noise, in a summary figure",
    )  # fmt: skip
    add_bootstrap_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    from detbench.api.compare.baselines import parse_baselines, split_assignments
    from detbench.api.compare.models import align_models, name_models
    from detbench.api.compare.pairing import compare_models

    bootstrap = read_bootstrap(args)
    args.set, shared = split_assignments(args.set)
    draft = read_draft(args)
    config = draft.finish()
    baselines, notes = parse_baselines(args.against, shared, draft, config)
    named = name_models([config.detections, *baselines], args.names)
    with progress_bar() as progress:
        models = align_models(config.ground_truth, named, config.registry, config.checks, progress)
    read = [file for pair, _ in models.values() for file in files_read(pair, config.registry)]
    protect_inputs([args.json, *report_paths(config.reports)], [*args.inputs, *read], config.registry)

    comparison = compare_models(models, config.metrics, bootstrap, notes)
    verdicts = judge(comparison.results[comparison.candidate], config.require)
    failures = [verdict.failure() for verdict in verdicts if not verdict.met]
    if args.fail_if_worse:
        failures += [drop.failure(comparison.candidate) for drop in comparison.drops()]

    requirements = {"requirements": [verdict.to_dict() for verdict in verdicts]} if verdicts else {}
    complete = with_wanted_metrics(config, models[comparison.candidate].pair, comparison.candidate)
    shown = with_failures(comparison.as_result(), failures)
    publish(args, config.reports, shown, comparison.to_dict() | requirements, complete)
    tell_notes(comparison.notes)
    for failure in failures:
        tell(failure)
    return 1 if failures else 0
