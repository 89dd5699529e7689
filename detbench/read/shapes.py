"""Readers skip the shapes that nobody has asked for. This reads them once it is known that they are needed."""

from collections.abc import Collection
from dataclasses import replace

from detbench.base.errors import InputError
from detbench.hooks.registry import Registry
from detbench.read.load import read_dataset
from detbench.schema.dataset import Dataset


def with_shapes(dataset: Dataset, wanted: Collection[str], registry: Registry, is_fresh: bool = False) -> Dataset:
    """A dataset that `is_fresh` has not been in a user's hands, and so is what its files hold."""
    origin = dataset.origin
    if origin.path is None or {*dataset.shapes, *origin.shapes}.issuperset(wanted):
        return dataset
    if not is_fresh and not dataset.has_rows_of(read_dataset(origin, registry)):
        raise InputError(
            "the dataset was loaded without its shapes, and it or its files have changed since.",
            "missing-shapes",
            place=origin,
            remedy="Pass `geometry` to load().",
        )
    return read_dataset(replace(origin, shapes=origin.shapes.union(wanted)), registry)
