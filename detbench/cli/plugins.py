"""List formats, metrics and reports, with their options and packages."""

import argparse
from pathlib import Path

from detbench.api.config import RawConfig
from detbench.cli.output import print_outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="a config whose local plugins to include")


def execute(args: argparse.Namespace) -> int:
    from detbench.api.plugins import list_plugins

    config = RawConfig.read(Path(args.config)) if args.config else RawConfig({})
    for assignment in args.set:
        config.set(assignment)
    listing = list_plugins(config, args.json)
    print_outcome(args, listing, lambda: listing.text, listing.notes)
    return 0
