"""Gives a dataset as another library's table."""

from typing import Any

from detbench.base.errors import PluginError
from detbench.hooks.registry import registry_with
from detbench.schema.dataset import Dataset

FORMAT = "dataframe"


def as_frame(dataset: Dataset, library: str) -> Any:
    entry = registry_with(()).formats.get(FORMAT)
    in_memory = entry.item.in_memory
    if in_memory is None or in_memory.write is None:
        raise PluginError(f"{entry} writes no objects.")
    return in_memory.write(dataset, library)
