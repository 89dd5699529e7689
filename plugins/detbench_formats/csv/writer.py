"""Writes a table with one row a box."""

from collections.abc import Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np

from detbench.hooks.helpers import Floats
from detbench.plugin import BoxFormat, Dataset
from detbench_formats.csv.columns import ANGLES, FURTHER_CORNERS, folded, role_of
from detbench_formats.shared.file_names import require_distinct
from detbench_formats.shared.table import extra_cells, text_cells, write_table

HEADERS = {"xyxy": ("xmin", "ymin", "xmax", "ymax"), "xywh": ("xmin", "ymin", "w", "h")}


def write_file(dataset: Dataset, path: Path) -> None:
    """Images without boxes follow the boxes, each in a row that is otherwise empty."""
    dataset = dataset.in_units(normalized=False)
    images = dataset.images
    require_distinct(images.ids or images.keys, "images", dataset)
    image = np.concatenate([dataset.image, np.setdiff1d(np.arange(len(images)), dataset.image)])
    of_image = {
        name: text_cells(keys, image) for name, keys in (("image", images.names), ("image_id", images.ids)) if keys
    }
    if images.sizes is not None and not np.isnan(images.sizes).all():
        width, height = images.sizes.T
        of_image |= {"image_width": _cells(width[image]), "image_height": _cells(height[image])}
    padding = len(image) - len(dataset)
    of_box = {name: chain(cells, repeat("", padding)) for name, cells in _box_columns(dataset).items()}
    write_table(path, {**(of_image or {"image": []}), **of_box})


def _box_columns(dataset: Dataset) -> dict[str, Sequence[Any]]:
    classes = dataset.classes
    keys = {"class": classes.names, "class_id" if classes.positional else "category_id": classes.ids}
    columns: dict[str, Sequence[Any]] = {name: text_cells(own, dataset.label) for name, own in keys.items() if own}
    columns = columns or {"class": []}
    if dataset.score is not None:
        columns["score"] = dataset.score.tolist()
    box_format: BoxFormat = "xywh" if dataset.boxes.format in ("xywh", "cxcywh") else "xyxy"  # Keeps every bit.
    columns |= dict(zip(HEADERS[box_format], map(_cells, dataset.boxes.to(box_format).T), strict=True))
    if dataset.area is not None:
        columns["area"] = _cells(dataset.area)
    for name in ("crowd", "difficult"):
        if dataset.flags(name).any():
            columns[name] = extra_cells(dataset.flags(name))
    for name, column in dataset.extras.items():
        # Under its own name, an extra such as `x` would be read back as part of the box.
        columns[f"extra {name}" if role_of(name) or folded(name) in ANGLES + FURTHER_CORNERS else name] = extra_cells(
            column
        )
    return columns


def _cells(numbers: Floats) -> list[Any]:
    if (np.abs(numbers) < 2**53).all() and (numbers == np.floor(numbers)).all():
        return list(numbers.astype(np.int64).tolist())
    return list(np.where(np.isnan(numbers), "", numbers.astype(object)).tolist())
