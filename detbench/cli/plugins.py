"""List formats, metrics and reports, with their options and packages."""

import argparse
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from detbench.api.config import RawConfig
from detbench.base.options import Options, describe_options
from detbench.base.wording import printable
from detbench.cli.output import emit, protect_inputs, tell_notes
from detbench.hooks.format import Format
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registered
from detbench.schema.origin import ReadOptions
from detbench.schema.result import SCHEMA_VERSION
from detbench.schema.target import WriteOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="a config whose local plugins to include")


def execute(args: argparse.Namespace) -> int:
    draft = RawConfig.read(Path(args.config)) if args.config else RawConfig({})
    for assignment in args.set:
        draft.set(assignment)
    registry = draft.registry()
    protect_inputs([args.json], [args.config, *registry.plugin_files], registry)
    listing = {
        "formats": list(map(_described, registry.formats)),
        "metrics": list(map(_described, registry.metrics)),
        "reports": list(map(_described, registry.reports)),
    }
    common = _options(ReadOptions)
    lines = [line for kind, entries in listing.items() for line in _section(kind, entries)]
    lines += ["Options of every format", *_option_lines(common)]
    common_target = _options(WriteOptions)
    lines += ["", "Options of every target of convert", *_option_lines(common_target, "target.")]
    failed = [note.message for note in registry.failures]
    outcome = {
        "schema": SCHEMA_VERSION,
        **listing,
        "common_options": common,
        "common_write_options": common_target,
        "failed": failed,
    }
    emit(args, "".join(f"{printable(line)}\n" for line in lines), outcome)
    tell_notes(registry.failures)
    return 0


def _options(kind: type[Options]) -> list[dict[str, Any]]:
    return [option._asdict() for option in describe_options(kind)]


def _described(entry: Registered[Any]) -> dict[str, Any]:
    item = entry.item
    with entry.attribute_errors("listing its options"):
        options = _options(item.options)
    described = {"name": item.name, "package": entry.package, "summary": item.summary, "options": options}
    if isinstance(item, Format):
        described["writes"] = item.write is not None
        with entry.attribute_errors("listing its options"):
            own = _options(item.write_options or WriteOptions)
        described["write_options"] = [option for option in own if option["name"] not in WriteOptions.__struct_fields__]
    if isinstance(item, Metric):
        described["reference"] = item.reference and item.reference.name
    return described


def _section(kind: str, entries: list[dict[str, Any]]) -> Iterator[str]:
    yield kind.capitalize()
    for entry in entries:
        traits = [entry["package"]]
        if "writes" in entry:
            traits.append("reads and writes" if entry["writes"] else "reads")
        if entry.get("reference"):
            traits.append(f"cross-checks with {entry['reference']}")
        yield f"  {entry['name']} ({'; '.join(traits)})"
        yield from _wrapped(entry["summary"], 4)
        yield from _option_lines(entry["options"])
        yield from _option_lines(entry.get("write_options", []), "target.")
    yield ""


def _option_lines(options: list[dict[str, Any]], prefix: str = "") -> Iterator[str]:
    for option in options:
        default = "" if option["default"] is None else f" = {json.dumps(option['default'])}"
        ending = " (required)" if option["required"] else default
        yield from _wrapped(f"{prefix}{option['name']}: {option['type']}{ending}", 4)
        yield from _wrapped(option["description"], 8)


def _wrapped(text: str, indent: int) -> list[str]:
    return textwrap.wrap(text, 80, initial_indent=" " * indent, subsequent_indent=" " * 8 if indent > 4 else " " * 6)
