"""What the html and markdown reports share: how names are spelt, their tables, and relative paths."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from detbench.hooks.helpers import Cell, cell_text, printable
from detbench.plugin import MetricResult, Result, Table

PER_CLASS = "Per class"
# Control characters, line breaks, changes of direction and lone surrogates. Joiners stay: some scripts need them.
UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(cell: Cell) -> str:
    """A cell as one line of text."""
    return UNSEEN.sub(lambda match: printable(match[0]), cell) if isinstance(cell, str) else cell_text(cell)


def text_columns(table: Table) -> list[bool]:
    return [any(isinstance(row[column], str) for row in table.rows) for column in range(len(table.columns))]


def detail_tables(label: str, metric: MetricResult) -> Iterator[Table]:
    """Every table of a metric that has rows, but for the summary."""
    slices = [replace(table, title=f"Figures {table.title.rpartition('; ')[2]}") for table in metric.slice_tables()]
    tables = [*slices, *metric.tables, replace(metric.class_table(), title=PER_CLASS)]
    return (replace(table, title=table.title.removeprefix(f"{label}: ")) for table in tables if table.rows)


def settings_table(result: Result) -> Table:
    """Each setting under its config key, with its value as it could be typed there."""
    groups = [*result.inputs.items(), *((f"metrics.{label}", metric.settings) for label, metric in result.items())]
    rows = [
        (f"{group}.{key}", value if isinstance(value, str) else json.dumps(_as_typed(value), ensure_ascii=False))
        for group, settings in groups
        for key, value in settings.items()
    ]
    return Table("Inputs and options", ["setting", "value"], rows)


def _as_typed(value: Any) -> Any:
    """Without the last digits of floats, which turn 0.9 into 0.8999999999999999."""
    return _with_leaves(value, lambda leaf: float(f"{leaf:.12g}") if isinstance(leaf, float) else leaf)


def _with_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_leaves(part, change) for key, part in value.items()}
    return [_with_leaves(part, change) for part in value] if isinstance(value, list | tuple) else change(value)


def _base_folders(result: Result) -> list[Path]:
    """The working directory and, for inputs outside it, the folder that they share, or else the folder of each."""
    paths = [
        Path(value)
        for stated in result.inputs.values()
        for key, value in stated.items()
        # Open Images' classes look like paths: /m/01g317.
        if isinstance(value, str) and os.path.isabs(value) and (key == "path" or os.path.exists(value))
    ]
    outside = [path for path in paths if Path.cwd() not in path.parents]
    shared = (folder for path in outside[:1] for folder in path.parents if all(folder in p.parents for p in outside))
    deepest = next(shared, Path())
    return [Path.cwd(), *([deepest] if deepest.name else [path.parent for path in outside])]


def with_relative_paths(result: Result) -> Result:
    """For a report that is shared."""
    prefixes = {f"{folder}{os.sep}" for folder in _base_folders(result) if folder.name}
    if not prefixes:
        return result
    longest_first = "|".join(map(re.escape, sorted(prefixes, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w.])(?:{longest_first})")

    def relative(leaf: Any) -> Any:
        return pattern.sub("", leaf) if isinstance(leaf, str) else leaf

    metrics = {
        label: replace(metric, settings=_with_leaves(metric.settings, relative)) for label, metric in result.items()
    }
    return replace(
        result,
        metrics=metrics,
        notes=[replace(note, message=relative(note.message)) for note in result.notes],
        inputs=_with_leaves(result.inputs, relative),
    )
