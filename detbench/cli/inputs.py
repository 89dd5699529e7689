"""The arguments that say what to evaluate."""

import argparse
import os
from typing import Any

from detbench.api.config import CONFIG_SUFFIXES, EXPECTED_INPUTS, RawConfig
from detbench.base.errors import InputError
from detbench.base.options import parse_value
from detbench.base.text import parse_yaml
from detbench.measure.interval_settings import Bootstrap, Intervals
from detbench.schema.geometries import GEOMETRIES

BOOTSTRAP_FLAGS = {
    "resamples": ("resamples", "how many times to resample the images"),
    "level": ("confidence", "the level of the intervals, as a fraction"),
    "seed": ("seed", "the same seed gives the same intervals"),
}
KEY_OF_FLAG = {
    "split": "ground_truth.split",
    "min_score": "filter.min_score",
    "nms": "filter.nms",
    "only": "filter.only",
    "skip": "filter.skip",
}


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUTS", help=EXPECTED_INPUTS)
    add_measuring_arguments(parser)


def add_measuring_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(quiet=False, per_class=False, output=[], by=None)
    parser.add_argument(
        "-m", "--metric", action="append", default=[], metavar="METRIC",
        help="a metric to compute, in place of the config's; may be repeated (default: coco)",
    )  # fmt: skip
    parser.add_argument(
        "-g", "--geometry", action="append", metavar="GEOMETRY",
        help=f"what to compare: {', '.join(GEOMETRIES)}; may be repeated (default: box, or what the detections hold)",
    )  # fmt: skip
    parser.add_argument("--iou", type=float, metavar="X", help="the IoU threshold of every metric that has one")
    parser.add_argument("--split", metavar="NAME", help="the ground truth's split (default: val)")
    filters = parser.add_argument_group("filters, applied before any metric")
    filters.add_argument("--min-score", type=float, metavar="X", help="drop detections with a lower confidence score")
    filters.add_argument("--nms", type=float, metavar="X", help="non-maximum suppression in each class, above this IoU")
    filters.add_argument("--only", action="append", metavar="CLASS", help="keep only this class; may be repeated")
    filters.add_argument("--skip", action="append", metavar="CLASS", help="leave this class out; may be repeated")


def add_bootstrap_arguments(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    """With `optional`, intervals are computed only under --intervals, which each of their settings implies."""
    group = parser.add_argument_group("intervals")
    if optional:
        group.add_argument("--intervals", action="store_true", help="add bootstrap intervals to the figures")
    else:
        parser.set_defaults(intervals=True)
    for flag, (name, meaning) in BOOTSTRAP_FLAGS.items():
        group.add_argument(f"--{flag}", metavar="N", help=f"{meaning} (default: {getattr(Bootstrap(), name)})")


def add_report_arguments(parser: argparse.ArgumentParser, with_matches: bool = False) -> None:
    group = parser.add_argument_group("reports")
    group.add_argument(
        "--by", action="append", metavar="ATTRIBUTE",
        help="add figures for each value of an image or object attribute, or bins as in 'area: [0, 99]'; repeatable",
    )  # fmt: skip
    group.add_argument(
        "-o", "--output", action="append", default=[], metavar="PATH",
        help="also write the report that the suffix names: .html, .md, .csv, .json or .txt; may be repeated",
    )  # fmt: skip
    if with_matches:
        group.add_argument(
            "--matches", metavar="PATH",
            help="write a row for each detection and missed object, as the first metric counts them: .csv or .parquet",
        )  # fmt: skip
    flags = group.add_mutually_exclusive_group()
    flags.add_argument("--per-class", action="store_true", help="list every class, even if there are over 30")
    flags.add_argument("-q", "--quiet", action="store_true", help="print the summary tables alone")


def read_intervals(args: argparse.Namespace) -> Intervals:
    settings = {
        name: parse_value(text, Bootstrap.__annotations__[name], f"--{flag}")
        for flag, (name, _) in BOOTSTRAP_FLAGS.items()
        if (text := getattr(args, flag)) is not None
    }
    return settings or bool(args.intervals)


def read_config(args: argparse.Namespace) -> RawConfig:
    first, *others = args.inputs
    if len(others) > 1 or not (others or first.lower().endswith(CONFIG_SUFFIXES)):
        raise InputError(f"expected {EXPECTED_INPUTS}, but got: {' '.join(args.inputs)}")
    return with_flags(RawConfig.of(first, *others), args)


def read_side(text: str, argument: str) -> dict[str, Any]:
    """A path, or a mapping with a path and its options."""
    is_mapping = text.startswith("{") and not os.path.lexists(text)
    side: dict[str, Any] = parse_yaml(text, argument) if is_mapping else {"path": text}
    return side


def with_flags(config: RawConfig, args: argparse.Namespace) -> RawConfig:
    config = RawConfig.of(config, geometry=args.geometry)
    if args.metric:
        config.use_metrics(args.metric)
    for assignment in args.set:
        if assignment.startswith("plugins"):  # The other arguments may name what a plugin provides.
            config.set(assignment)
    for path in args.output:
        config.add_output(path)
    for assignment in args.set:
        config.set(assignment)
    for flag, key in KEY_OF_FLAG.items():
        if (value := getattr(args, flag)) is not None:
            config.put(key, value)
    if args.by:
        config.put("slices", [parse_yaml(text, "--by") if ": " in text else text for text in args.by])
    if args.iou is not None:
        config.set_on_metrics("iou", args.iou, "--iou")
    for report in config.values["reports"]:
        if "table" in report and (args.quiet or args.per_class):
            report["table"].update(summary_only=args.quiet, per_class=True)
    return config
