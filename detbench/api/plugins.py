"""Lists the formats, metrics and reports, with their options and packages."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from detbench.api.config import RawConfig
from detbench.base.errors import InputError
from detbench.base.options import Options, describe_options
from detbench.base.wording import printable, unknown
from detbench.hooks.format import Format
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registered, registry_with
from detbench.report.json_output import write_json
from detbench.report.protection import OutputPath, protect_inputs
from detbench.schema.geometries import Geometry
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
            "common_metric_options": _options(Geometry),
            "failed": [note.message for note in self.notes],
        }

    @property
    def text(self) -> str:
        lines = [line for kind, entries in self.plugins.items() if entries for line in _section(kind, entries)]
        if self.plugins["formats"]:
            lines += ["Options of every format", *_option_lines(_options(ReadOptions)), ""]
        if any(entry["writes"] for entry in self.plugins["formats"]):
            lines += ["Options of every target of convert", *_option_lines(_options(WriteOptions), "target."), ""]
        if self.plugins["metrics"]:
            lines += ["Options of every metric", *_option_lines(_options(Geometry)), ""]
        return "".join(f"{printable(line)}\n" for line in lines[:-1])


def list_plugins(config: RawConfig, json_path: OutputPath = None, names: Sequence[str] = ()) -> PluginListing:
    """Those with these names, or all."""
    registry = config.registry()
    protect_inputs([json_path], [config.file], registry)
    tables = {kind: getattr(registry, kind) for kind in ("formats", "metrics", "reports")}
    known = sorted({name for table in tables.values() for name in table.by_name})
    for name in names:
        if name not in known:
            raise InputError(unknown("format, metric or report", name, known), "bad-setting")
    plugins = {
        kind: [_described(entry) for entry in table if entry.item.name in (names or known)]
        for kind, table in tables.items()
    }
    listing = PluginListing(plugins, registry.failures)
    write_json(listing, json_path)
    return listing


def metrics_in_brief() -> str:
    """Each installed metric's name and summary, for `--help`."""
    lines = (
        textwrap.fill(entry.item.summary, 79, initial_indent=f"  {entry.item.name:<14} ", subsequent_indent=" " * 17)
        for entry in registry_with(()).metrics
    )
    return "".join(f"{line}\n" for line in lines)


def _options(kind: type[Options]) -> list[dict[str, Any]]:
    return [option._asdict() for option in describe_options(kind)]


def _described(entry: Registered[Any]) -> dict[str, Any]:
    item = entry.item
    with entry.attribute_errors("listing its options"):
        options = _options(item.options)
        writing = _options(getattr(item, "write_options", None) or WriteOptions)
    described = {"name": item.name, "package": entry.package, "summary": item.summary, "options": options}
    if isinstance(item, Format):
        described["writes"] = item.write is not None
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
