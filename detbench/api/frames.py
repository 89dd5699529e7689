"""Gives a dataset as another library's table."""

from typing import Any

from detbench.hooks.registry import registry_with
from detbench.schema.dataset import Dataset


def as_frame(dataset: Dataset, library: str) -> Any:
    in_memory = registry_with(()).formats.get("dataframe").item.in_memory
    assert in_memory is not None
    assert in_memory.write is not None
    return in_memory.write(dataset, library)
