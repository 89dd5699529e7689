"""What the checks of readers, writers and metrics share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from typing import Any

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


def rows_of(dataset: Dataset) -> list[tuple[Any, ...]]:
    """(image, class, four corners, score, area, crowd, difficult) for each box, sorted."""
    dataset = replace(dataset, images=with_header_sizes(dataset.images))
    with suppress(InputError):
        dataset = dataset.in_units(normalized=False)
    images = [image_stem(str(dataset.images.keys[at])) for at in dataset.image]
    labels = [str(dataset.classes.keys[position]) for position in dataset.label]
    score = np.zeros(len(dataset)) if dataset.score is None else dataset.score
    numbers = np.column_stack(
        [dataset.boxes.to("xyxy"), score, dataset.areas(), dataset.flags("crowd"), dataset.flags("difficult")]
    )
    return sorted(
        (image, label, *row) for image, label, row in zip(images, labels, numbers.round(6).tolist(), strict=True)
    )
