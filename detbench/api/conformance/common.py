"""What the checks of readers, writers and metrics share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detbench.base.errors import InputError
from detbench.base.image_names import image_stem
from detbench.hooks.registry import DescriptionT, PluginTable, Registered
from detbench.read.image_sizes import with_header_sizes
from detbench.schema.dataset import Dataset


def require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def under_test(item: DescriptionT | str, table: PluginTable[DescriptionT]) -> Registered[DescriptionT]:
    if not isinstance(item, str):
        table.by_name.pop(item.name, None)  # It may well be installed too.
        table.add(item, "the plugin under test")
    return table.get(item if isinstance(item, str) else item.name)


@contextmanager
def must_work(doing: str) -> Iterator[None]:
    try:
        with redirect_stdout(io.StringIO()) as printed:
            yield
    except InputError as error:
        raise AssertionError(f"{doing} failed: {error}") from error
    require(not printed.getvalue(), f"it printed while {doing}, which would spoil `--json -`")


class Row(NamedTuple):
    image: str
    label: str
    box: list[float]  # xyxy
    score: float
    area: float
    crowd: bool
    difficult: bool


def image_stems(dataset: Dataset) -> list[str]:
    return [image_stem(str(key)) for key in dataset.images.keys]


def row_keys(dataset: Dataset) -> list[tuple[str, str]]:
    """Each row's image and class."""
    images = image_stems(dataset)
    classes = list(map(str, dataset.classes.keys))
    return [(images[image], classes[label]) for image, label in zip(dataset.image, dataset.label, strict=True)]


def rows_of(dataset: Dataset) -> list[Row]:
    """Sorted, rounded and, where image sizes are known, in pixels."""
    dataset = replace(dataset, images=with_header_sizes(dataset.images))
    with suppress(InputError):
        dataset = dataset.in_units(normalized=False)
    score = np.zeros(len(dataset)) if dataset.score is None else dataset.score
    numbers = [column.round(6).tolist() for column in (dataset.boxes.to("xyxy"), score, dataset.areas())]
    flags = [dataset.flags(name).tolist() for name in ("crowd", "difficult")]
    return sorted(Row(*key, *values) for key, *values in zip(row_keys(dataset), *numbers, *flags, strict=True))
