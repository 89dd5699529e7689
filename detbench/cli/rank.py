"""Put several models in order, best first, and mark those within noise of the best."""

import argparse

import detbench
from detbench.cli.inputs import (
    add_bootstrap_arguments,
    add_measuring_arguments,
    add_report_arguments,
    read_intervals,
    read_side,
    with_flags,
)
from detbench.cli.output import print_with_gates, progress_bar

EXAMPLES = """
  detbench rank instances_val.json runs/*/predictions.json
  detbench rank data.yaml runs/*/labels -m ultralytics --sort-by mAP50-95 -o ranking.md
  detbench rank config.yaml a.json '{path: b.json, box_format: xyxy}' --names a b
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ground_truth", metavar="GROUND_TRUTH", help="a path, or a YAML config that has it")
    parser.add_argument(
        "detections", nargs="+", metavar="DETECTIONS",
        help="each model's detections; --set detections.KEY=VALUE sets options for all, '{path: P, KEY: V}' for one",
    )  # fmt: skip
    add_measuring_arguments(parser)
    parser.add_argument("--names", nargs="+", metavar="NAME", help="for the models, in the order of their paths")
    parser.add_argument("--sort-by", metavar="FIGURE", help="such as AP50 or coco.AP50 (default: the first figure)")
    add_bootstrap_arguments(parser)
    parser.add_argument(
        "--intervals", action=argparse.BooleanOptionalAction, default=True, help="test the differences for noise"
    )
    add_report_arguments(parser, with_matches=True)


def execute(args: argparse.Namespace) -> int:
    from detbench.api.rank import config_for

    intervals = args.intervals and read_intervals(args)
    with progress_bar() as progress:
        ranking = detbench.rank(
            with_flags(config_for(args.ground_truth, reports=None), args),
            [read_side(text, "DETECTIONS") for text in args.detections],
            names=args.names,
            sort_by=args.sort_by,
            intervals=intervals,
            json_path=args.json,
            matches_path=args.matches,
            progress=progress,
        )
    return print_with_gates(args, ranking)
