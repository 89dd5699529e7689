"""Reads one dataset on its own, as `convert` and `inspect` do, with a ground truth to supply what it lacks."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from detbench.base.errors import InputError
from detbench.base.text import pipes_kept
from detbench.hooks.registry import Registry
from detbench.hooks.source import Progress, Source
from detbench.read.announcing import announce, unannounced
from detbench.read.load import call_reader, read_dataset
from detbench.read.spec import as_side, parse_source
from detbench.schema.dataset import Dataset
from detbench.schema.origin import Role


def split_source(stated: object) -> tuple[Dataset | dict[str, Any], object]:
    """The source itself, and its `ground_truth` or None."""
    source = as_side(stated)
    truth = source.pop("ground_truth", None)
    if isinstance(dataset := source.get("path"), Dataset):
        if len(source) > 1:
            extra = next(key for key in source if key != "path")
            cause = f"`{extra}` is for reading files, and this dataset has been read."
            raise InputError(cause, remedy="Pass it to load().")
        return dataset, truth
    return source, truth


def read_stated(
    stated: object,
    key: str,
    role: Role | None,
    registry: Registry,
    progress: Progress | None,
    shapes: frozenset[str] = frozenset(),
    attributes: bool = False,
) -> Dataset:
    """`stated` is a dataset, a path or a mapping, and `key` is where the user stated it."""
    if isinstance(stated, Dataset):
        return stated
    origin = parse_source(stated, role, registry, key=key)
    dataset = read_dataset(replace(origin, shapes=shapes, attributes=attributes), registry, progress)
    is_truth = role == "ground_truth" or dataset.images.complete or (role is None and dataset.origin.split is not None)
    nothing_detected = not len(dataset) and not is_truth
    return replace(dataset, score=np.empty(0)) if nothing_detected else dataset


@pipes_kept()
def read_source(
    stated: object,
    has_truth: bool,
    registry: Registry,
    progress: Progress | None,
    shapes: frozenset[str] = frozenset(),
    attributes: bool = False,
) -> Dataset:
    """Beside a ground truth, the source is most often detections. Without scores it is not, and has more to read."""
    if isinstance(stated, Dataset) or not has_truth:
        return read_stated(stated, "source", None, registry, progress, shapes, attributes)
    dataset = read_stated(stated, "source", "detections", registry, unannounced(progress), shapes, attributes)
    if dataset.score is None:
        return read_stated(stated, "source", "ground_truth", registry, progress, shapes, attributes)
    announce(progress, dataset)
    return dataset


class _SplitsOffered(Exception):
    """Ends a reading as soon as the reader has named its splits."""


class _SplitLister(Source):
    def choose_split(self, available: Iterable[str]) -> NoReturn:
        self.splits = tuple(available)
        raise _SplitsOffered


def declared_splits(stated: object, has_truth: bool, registry: Registry) -> list[str]:
    """Unlike `origin.splits`, these include splits with dead paths, and are known when `val` is unreadable."""
    origin = parse_source(stated, "detections" if has_truth else None, registry, key="source")
    lister = _SplitLister(origin)
    with suppress(Exception):  # A fault of the reader is reported by the reading proper.
        lister.read_plain(lambda: call_reader(registry.formats.get(origin.format).item, lister))
    return list(lister.splits)
