"""The arguments that say what to evaluate."""

import argparse

from detbench.api.config import CONFIG_SUFFIXES, EXPECTED_INPUTS, RawConfig
from detbench.base.errors import InputError
from detbench.base.options import parse_value
from detbench.measure.interval_settings import Bootstrap, Intervals
from detbench.schema.geometries import GEOMETRIES

BOOTSTRAP_FLAGS = {
    "resamples": "how many times to resample the images",
    "confidence": "the level of the intervals, as a fraction",
    "seed": "the same seed gives the same intervals",
}


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(quiet=False, per_class=False)
    parser.add_argument("inputs", nargs="+", metavar="INPUTS", help=EXPECTED_INPUTS)
    parser.add_argument(
        "-m", "--metric", action="append", default=[], metavar="METRIC",
        help="a metric to compute, in place of the config's; may be repeated (default: coco)",
    )  # fmt: skip
    parser.add_argument(
        "-g", "--geometry", action="append", metavar="GEOMETRY",
        help=f"what to compare: {', '.join(GEOMETRIES)}; may be repeated (default: box, or what the detections hold)",
    )  # fmt: skip


def add_bootstrap_arguments(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    """With `optional`, intervals are computed only under --intervals, which each of their settings implies."""
    if optional:
        parser.add_argument("--intervals", action="store_true", help="add bootstrap intervals to the figures")
    else:
        parser.set_defaults(intervals=True)
    for name, meaning in BOOTSTRAP_FLAGS.items():
        parser.add_argument(f"--{name}", metavar="N", help=f"{meaning} (default: {getattr(Bootstrap(), name)})")


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_mutually_exclusive_group()
    flags.add_argument("--per-class", action="store_true", help="list every class, even if there are over 30")
    flags.add_argument("-q", "--quiet", action="store_true", help="print the summary tables alone")


def read_intervals(args: argparse.Namespace) -> Intervals:
    settings = {
        name: parse_value(text, Bootstrap.__annotations__[name], f"--{name}")
        for name in BOOTSTRAP_FLAGS
        if (text := getattr(args, name)) is not None
    }
    return settings or bool(args.intervals)


def read_config(args: argparse.Namespace) -> RawConfig:
    first, *others = args.inputs
    if len(others) > 1 or not (others or first.lower().endswith(CONFIG_SUFFIXES)):
        raise InputError(f"expected {EXPECTED_INPUTS}, but got: {' '.join(args.inputs)}")
    config = RawConfig.of(first, *others, geometry=args.geometry)
    if args.metric:
        config.use_metrics(args.metric)
    for assignment in args.set:
        config.set(assignment)
    for report in config.values["reports"]:
        if "table" in report and (args.quiet or args.per_class):
            report["table"].update(summary_only=args.quiet, per_class=True)
    return config
