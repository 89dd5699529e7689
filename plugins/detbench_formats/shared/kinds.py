"""Tells what an object in memory is, without importing its library. Light enough to import on every run."""

from collections.abc import Mapping
from typing import Any


def is_instance(value: object, package: str, *names: str) -> bool:
    """As `isinstance`, for classes that are given by name."""
    return any(kind.__name__ in names and kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)


def first_item(value: object) -> Any:
    """Of a list, or of a mapping's values. None if there is none."""
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
    return next(iter(items), None)


def column_names(value: Any) -> list[str] | None:
    """The header of a table of any library, and None for what is no table."""
    if is_instance(value, "pandas", "DataFrame") or is_instance(value, "polars", "DataFrame"):
        return list(map(str, value.columns))
    if is_instance(value, "pyarrow", "Table", "RecordBatch"):
        return list(value.schema.names)
    if is_instance(value, "datasets", "Dataset", "IterableDataset"):
        return list(value.column_names or ())
    return None
