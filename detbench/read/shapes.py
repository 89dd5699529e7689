"""Readers skip the shapes and attributes that nobody has asked for. This reads them once they are needed."""

from collections.abc import Collection
from dataclasses import replace

from detbench.base.errors import InputError
from detbench.hooks.registry import Registry
from detbench.read.load import read_dataset
from detbench.schema.dataset import Dataset
from detbench.schema.origin import Origin


def with_shapes(dataset: Dataset, wanted: Collection[str], registry: Registry, is_fresh: bool = False) -> Dataset:
    """A dataset that `is_fresh` has not been in a user's hands, and so is what its files hold."""
    origin = dataset.origin
    if not origin.has_reader or {*dataset.shapes, *origin.shapes}.issuperset(wanted):
        return dataset
    return _read_again(dataset, replace(origin, shapes=origin.shapes.union(wanted)), registry, is_fresh)


def with_attributes(dataset: Dataset, names: Collection[str], registry: Registry) -> Dataset:
    """With the attributes that its files hold, if it lacks one of these."""
    origin = dataset.origin
    if not origin.has_reader or origin.attributes or {*dataset.extras, *dataset.images.attributes}.issuperset(names):
        return dataset
    return _read_again(dataset, replace(origin, attributes=True), registry, is_fresh=False)


def _read_again(dataset: Dataset, origin: Origin, registry: Registry, is_fresh: bool) -> Dataset:
    if not is_fresh and not dataset.has_rows_of(read_dataset(dataset.origin, registry)):
        cause = "the dataset was loaded without its shapes or attributes, and it or its files have changed since."
        raise InputError(cause, "missing-shapes", place=origin, remedy="Pass `geometry` or `attributes` to load().")
    return read_dataset(origin, registry)
