"""The metrics and reports that a user asks for, with their options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic

from detbench.base.errors import InputError, default_code
from detbench.base.options import FolderOf, Options, parse_options, reject_unknown, working_folder
from detbench.base.wording import quoted
from detbench.hooks.registry import DescriptionT, PluginTable, Registered, Registry
from detbench.schema.filters import Filter
from detbench.schema.geometries import Geometry
from detbench.schema.slices import Slicing

DEFAULT_METRIC = "coco"
DEFAULT_REPORT = "table"

Stated = str | Mapping[str, Mapping[str, Any] | None]
"""A name, or `{name: options}`."""


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Generic[DescriptionT]):
    """A metric or report, under the user's name for it."""

    label: str
    registered: Registered[DescriptionT]
    options: Options
    alternatives: Sequence[DescriptionT] = ()
    """Where it is only the default: those that the user might have chosen instead."""
    geometry: Geometry = field(default_factory=Geometry)
    filter: Filter = field(default_factory=Filter)
    slices: tuple[Slicing, ...] = ()
    """These three are for a metric."""


def split_entries(requested: object, where: str) -> list[tuple[str, dict[str, Any]]]:
    """(name, options) for each entry of a `metrics` or `reports` list."""
    entries: list[Any] = [requested]
    if isinstance(requested, Mapping):
        entries = [{name: options} for name, options in requested.items()]
    elif isinstance(requested, Iterable) and not isinstance(requested, str):
        entries = list(requested)
    split = []
    for entry in entries:
        single = isinstance(entry, Mapping) and len(entry) == 1
        name, options = next(iter(entry.items())) if single else (entry, None)
        if not isinstance(name, str) or not isinstance(options, Mapping | None):
            remedy = "Write each as a name, or as `name: {option: value}` with the options indented below it."
            raise InputError(f"one entry is {quoted(entry)}.", place=where, remedy=remedy, setting=where)
        split.append((name, dict(options or {})))
    return split


@default_code("bad-setting")
def choose(
    requested: object,
    table: PluginTable[DescriptionT],
    folder_of: FolderOf = working_folder,
    common: Sequence[str] = (),
) -> list[Choice[DescriptionT]]:
    """`common` are further keys that every entry may have, and that the caller reads."""
    where = f"{table.kind.__name__.lower()}s"
    choices = []
    for name, given in split_entries(requested, where):
        registered = table.get(name)
        label = str(given.get("name") or name)
        reject_unknown(given, [*registered.item.options.__struct_fields__, "name", *common], f"{where}.{label}")
        with registered.attribute_errors("reading its options"):
            options = parse_options(registered.item.options, given, f"{where}.{label}", folder_of)
        choices.append(Choice(label, registered, options))
    return choices


def report_for(path: str | os.PathLike[str], registry: Registry) -> str:
    """The name of the report that a path's suffix stands for."""
    by_suffix = {suffix: entry.item.name for entry in registry.reports for suffix in entry.item.suffixes}
    suffix = Path(path).suffix.lower()
    if suffix not in by_suffix:
        remedy = f"End the path with one of: {', '.join(by_suffix)}."
        raise InputError("its suffix names no report.", "bad-setting", place=path, remedy=remedy, setting="reports")
    return by_suffix[suffix]
