"""Lists the formats, metrics and reports, with their options and packages."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

from detbench.api.config import RawConfig
from detbench.base.options import Options, describe_options
from detbench.base.wording import printable
from detbench.hooks.format import Format
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registered
from detbench.report.protection import OutputPath, protect_inputs
from detbench.report.publishing import write_json
from detbench.schema.notes import Note
from detbench.schema.origin import ReadOptions
from detbench.schema.result import SCHEMA_VERSION
from detbench.schema.target import WriteOptions


class PluginListing(NamedTuple):
    plugins: dict[str, list[dict[str, Any]]]
    """Under `formats`, `metrics` and `reports`."""
    notes: list[Note]
    """One for each plugin that failed to load."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA_VERSION,
            **self.plugins,
            "common_options": _options(ReadOptions),
            "common_write_options": _options(WriteOptions),
            "failed": [note.message for note in self.notes],
        }

    @property
    def text(self) -> str:
        lines = [line for kind, entries in self.plugins.items() for line in _section(kind, entries)]
        lines += ["Options of every format", *_option_lines(_options(ReadOptions))]
        lines += ["", "Options of every target of convert", *_option_lines(_options(WriteOptions), "target.")]
        return "".join(f"{printable(line)}\n" for line in lines)


def list_plugins(config: RawConfig, json_path: OutputPath = None) -> PluginListing:
    registry = config.registry()
    protect_inputs([json_path], [config.file], registry)
    plugins = {kind: list(map(_described, getattr(registry, kind))) for kind in ("formats", "metrics", "reports")}
    listing = PluginListing(plugins, registry.failures)
    write_json(listing, json_path)
    return listing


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
            writing = _options(item.write_options or WriteOptions)
        common = WriteOptions.__struct_fields__
        described["write_options"] = [option for option in writing if option["name"] not in common]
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
