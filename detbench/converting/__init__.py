"""Writes a dataset in another format."""

from pathlib import Path

from detbench.api import PathLike
from detbench.errors import InputError, quoted
from detbench.registry import Plugins, registry_with
from detbench.schema.dataset import Dataset
from detbench.schema.result import Note
from detbench.writing import write_dataset


def save(dataset: Dataset, path: PathLike, *, format: str, plugins: Plugins = ()) -> list[Note]:
    """Writes a dataset to a new file or folder. Returns a note for whatever the format cannot hold."""
    if not isinstance(dataset, Dataset):
        raise InputError(f"save takes a Dataset first, not {quoted(dataset)}. Read files with load().")
    return write_dataset(dataset, Path(path), registry_with(plugins).formats.get(format))
