"""Convert ground truth or detections to another format."""

import argparse

from detbench.base.wording import printable
from detbench.cli.output import print_outcome, progress_bar
from detbench.cli.settings import read_settings

EXAMPLES = """
  detbench convert Annotations instances.json --to coco
  detbench convert instances.json dataset --to yolo --set source.images=images
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SRC", help="the file or folder to read; its options are source.KEY")
    parser.add_argument("target", metavar="DST", help="the file or folder to write; its options are target.KEY")
    parser.add_argument("--to", metavar="FORMAT", help="the format to write; `detbench plugins` lists them")
    parser.add_argument("--force", action="store_true", help="replace the annotation files of an existing DST")


def execute(args: argparse.Namespace) -> int:
    from detbench.api.convert.job import prepare

    sides, checks, registry = read_settings(
        args.set, source={"path": args.source}, target={"path": args.target, "format": args.to}
    )
    with progress_bar() as progress:
        conversion = prepare(sides["source"], sides["target"], registry, args.force, checks, progress).run(args.json)
    print_outcome(args, conversion, lambda: f"{printable(str(conversion))}\n", conversion.notes)
    return 0
