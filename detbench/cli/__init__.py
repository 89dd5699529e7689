"""The `detbench` command."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import Any

from detbench.base.errors import InputError, default_code
from detbench.base.processes import helpers_kept
from detbench.base.text import pipes_kept
from detbench.base.wording import unknown
from detbench.cli import compare, convert, crosscheck, inspect, plugins, rank, run
from detbench.cli.streams import prepare_streams, show, tell
from detbench.report.protection import STANDARD_OUTPUT

COMMANDS = {
    "run": run,
    "crosscheck": crosscheck,
    "compare": compare,
    "rank": rank,
    "convert": convert,
    "inspect": inspect,
    "plugins": plugins,
}
AMBIGUOUS_FLAGS = ("--confidence", "--conf")


@pipes_kept()
@helpers_kept()
def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0 done, 1 a requirement or a cross-check failed, 2 bad input or usage."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        prepare_streams()
        args = _parse(words)
        args.stdout = sys.stdout
        # Whatever a plugin prints must not end up in the JSON.
        with redirect_stdout(sys.stderr if args.json == STANDARD_OUTPUT else sys.stdout), default_code(InputError.code):
            status: int = COMMANDS[words[0]].execute(args)
    except InputError as error:
        if "--traceback" in words:
            raise
        with suppress(InputError, BrokenPipeError):  # With standard error unwritable, only the status can tell.
            tell(f"error [{error.code}]: {error}")
        return 2
    except BrokenPipeError:  # As under `| head`.
        return 141
    except KeyboardInterrupt:
        return 130
    return status


class _Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        """The metrics are listed only now, since that loads every plugin."""
        text = super().format_help()
        if "--metric" not in self.flags():
            return text
        from detbench.api.plugins import metrics_in_brief

        return f"{text}\nmetrics (`detbench plugins NAME` shows the options of one):\n{metrics_in_brief()}"

    def flags(self) -> list[str]:
        return [flag for action in self._actions for flag in action.option_strings]

    def print_help(self, file: Any = None) -> None:
        """argparse itself passes over a failure to write."""
        if file is None:
            show(self.format_help(), sys.stdout)
        else:
            super().print_help(file)


@default_code("bad-setting")
def _parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="detbench", description="Scores object detectors.")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    commands = {}
    for name, module in COMMANDS.items():
        command = subparsers.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            epilog=f"examples:{module.EXAMPLES}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="set a config key, in YAML"
        )
        command.add_argument("--json", metavar="PATH", help="write the outcome as JSON; - for standard output")
        command.add_argument("--traceback", action="store_true", help="show where an error arose")
        commands[name] = command

    if words and not words[0].startswith("-"):
        if words[0] not in commands:
            raise InputError(unknown("command", words[0], commands))
        args, unused = commands[words[0]].parse_known_intermixed_args(words[1:])
        if unused:
            raise _unknown_argument_error(unused[0], commands[words[0]].flags())
        return args
    if parser.parse_args(words).version:
        from importlib.metadata import version

        show(f"detbench {version('detbench')}\n", sys.stdout)
        sys.exit(0)
    parser.print_help(sys.stderr)
    sys.exit(2)


def _unknown_argument_error(word: str, flags: list[str]) -> InputError:
    flag = word.partition("=")[0]
    if flag in AMBIGUOUS_FLAGS and "--level" in flags:
        remedy = "To drop detections below a confidence score, use --min-score. For the intervals' level, use --level."
        return InputError(f"there is no {flag}, since it could mean two things.", remedy=remedy)
    return InputError(unknown("argument", flag, flags))
