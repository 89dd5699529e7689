"""Reads a dataset of the `datasets` library, or any other table in memory that has `objects`."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from detbench.plugin import Dataset, Options, Source
from detbench_formats.shared.frames import as_arrow, placed
from detbench_formats.shared.objects import objects_dataset


def snapshot(value: Any) -> pa.Table | dict[str, pa.Table]:
    if isinstance(value, Mapping):
        return {str(split): as_arrow(rows) for split, rows in value.items()}
    return as_arrow(value)


def read(tables: pa.Table | dict[str, pa.Table], source: Source, options: Options) -> Dataset:
    arrow = tables[source.choose_split(tables)] if isinstance(tables, dict) else tables
    return objects_dataset(placed(arrow, source.origin))
