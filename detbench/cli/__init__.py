"""The `detbench` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from detbench.cli import compare, convert, crosscheck, inspect, plugins, run
from detbench.cli.output import STANDARD_OUTPUT, tell
from detbench.errors import InputError, default_code, unknown

COMMANDS = {
    "run": run,
    "crosscheck": crosscheck,
    "compare": compare,
    "convert": convert,
    "inspect": inspect,
    "plugins": plugins,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0 done, 1 a requirement or a cross-check failed, 2 bad input or usage."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A log may not have the letters of a class name.
    try:
        args = _parse(words)
        args.stdout = sys.stdout
        # Whatever a plugin prints must not end up in the JSON.
        with redirect_stdout(sys.stderr if args.json == STANDARD_OUTPUT else sys.stdout), default_code(InputError.code):
            status: int = COMMANDS[words[0]].execute(args)
    except InputError as error:
        if "--traceback" in words:
            raise
        tell(f"error [{error.code}]: {error}")
        return 2
    except BrokenPipeError:  # As under `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status


@default_code("bad-setting")
def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="detbench", description="Scores object detectors.")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    commands = {}
    for name, module in COMMANDS.items():
        command = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="set a config key; the value is YAML",
        )
        command.add_argument("--json", metavar="PATH", help="write the outcome as JSON; - for standard output")
        command.add_argument("--traceback", action="store_true", help="show where an error arose")
        commands[name] = command

    if words and not words[0].startswith("-"):
        if words[0] not in commands:
            raise InputError(unknown("command", words[0], commands))
        args, unused = commands[words[0]].parse_known_intermixed_args(words[1:])
        if unused:
            flags = [word.strip("[]") for word in commands[words[0]].format_usage().split() if word.startswith("[-")]
            raise InputError(unknown("argument", unused[0], flags))
        return args
    if parser.parse_args(words).version:
        from importlib.metadata import version

        print(f"detbench {version('detbench')}")
        sys.exit(0)
    parser.print_help(sys.stderr)
    sys.exit(2)
