"""List formats, metrics and reports, with their options and packages."""

import argparse
from pathlib import Path

from detbench.api.config import CONFIG_SUFFIXES, RawConfig
from detbench.base.errors import InputError
from detbench.cli.output import print_outcome

EXAMPLES = """
  detbench plugins
  detbench plugins yolo
  detbench plugins config.yaml
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="NAME|CONFIG",
        help="a format, metric or report to show alone, or a YAML config whose local plugins to include",
    )  # fmt: skip


def execute(args: argparse.Namespace) -> int:
    from detbench.api.plugins import list_plugins

    files = [word for word in args.words if word.lower().endswith(CONFIG_SUFFIXES)]
    if len(files) > 1:
        raise InputError(f"expected one config at most, but got: {' '.join(files)}", "bad-setting")
    config = RawConfig.read(Path(files[0])) if files else RawConfig({})
    for assignment in args.set:
        config.set(assignment)
    listing = list_plugins(config, args.json, [word for word in args.words if word not in files])
    print_outcome(args, listing, lambda: listing.text, listing.notes)
    return 0
