"""The arguments that say what to evaluate."""

import argparse
from pathlib import Path

from detbench.api.config import RawConfig
from detbench.base.errors import InputError
from detbench.base.options import parse_value
from detbench.measure.interval_settings import Bootstrap

BOOTSTRAP_FLAGS = {
    "resamples": "how many times to resample the images",
    "confidence": "the level of the intervals, as a fraction",
    "seed": "the same seed gives the same intervals",
}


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


def add_bootstrap_arguments(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    """With `optional`, intervals are computed only under --intervals, which each of their settings implies."""
    if optional:
        parser.add_argument("--intervals", action="store_true", help="add bootstrap intervals to the figures")
    else:
        parser.set_defaults(intervals=True)
    for name, meaning in BOOTSTRAP_FLAGS.items():
        parser.add_argument(f"--{name}", metavar="N", help=f"{meaning} (default: {getattr(Bootstrap(), name)})")


def read_bootstrap(args: argparse.Namespace) -> Bootstrap | None:
    stated = {
        name: parse_value(text, Bootstrap.__annotations__[name], f"--{name}")
        for name in BOOTSTRAP_FLAGS
        if (text := getattr(args, name)) is not None
    }
    return Bootstrap(**stated) if stated or args.intervals else None


def read_draft(args: argparse.Namespace) -> RawConfig:
    inputs: list[str] = args.inputs
    if len(inputs) == 2:
        draft = RawConfig({"ground_truth": inputs[0], "detections": inputs[1]})
    elif len(inputs) == 1 and inputs[0].lower().endswith((".yaml", ".yml")):
        draft = RawConfig.read(Path(inputs[0]))
    else:
        raise InputError(
            f"expected one YAML config, or two paths (ground truth, then detections), but got: {' '.join(inputs)}"
        )
    if args.metric:
        draft.use_metrics(args.metric)
    for assignment in args.set:
        draft.set(assignment)
    return draft
