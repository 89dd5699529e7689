"""Writes a table with one row a box."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import CsvColumn
from detbench.plugin import BoxFormat, Dataset
from detbench_formats.shared.file_names import require_distinct
from detbench_formats.shared.table_layout import ANGLES, FURTHER_CORNERS, folded, role_of
from detbench_formats.shared.text_table import write_table

HEADERS = {"xyxy": ("xmin", "ymin", "xmax", "ymax"), "xywh": ("xmin", "ymin", "w", "h")}


def write(dataset: Dataset, path: Path) -> None:
    """Images without boxes follow the boxes, each in a row that is otherwise empty."""
    dataset = dataset.in_units(normalized=False)
    images = dataset.images
    classes = dataset.classes
    require_distinct(images.ids or images.keys, "images", dataset)
    empty_images = np.flatnonzero(np.bincount(dataset.image, minlength=len(images)) == 0)
    image = np.concatenate([dataset.image, empty_images])
    label = np.concatenate([dataset.label, np.full(len(empty_images), len(classes))])

    image_keys = {"image": images.names, "image_id": images.ids}
    columns: dict[str, CsvColumn] = {name: (keys, image) for name, keys in image_keys.items() if keys}
    columns = columns or {"image": image}
    if not np.isnan(images.known_sizes()).all():
        width, height = images.known_sizes()[image].T
        columns |= {"image_width": width, "image_height": height}
    class_keys = {"class": classes.names, "class_id" if classes.positional else "category_id": classes.ids}
    class_columns: dict[str, CsvColumn] = {name: ([*keys, None], label) for name, keys in class_keys.items() if keys}
    columns |= class_columns or {"class": ([None], label)}
    columns |= {name: _padded(column, len(empty_images)) for name, column in _box_columns(dataset).items()}
    write_table(path, columns)


def _box_columns(dataset: Dataset) -> dict[str, NDArray[Any]]:
    box_format: BoxFormat = "xywh" if dataset.boxes.format in ("xywh", "cxcywh") else "xyxy"  # Keeps every bit.
    box = dict(zip(HEADERS[box_format], dataset.boxes.to(box_format).T, strict=True))
    optional = {"score": dataset.score, **box, "area": dataset.area}
    columns: dict[str, NDArray[Any]] = {name: column for name, column in optional.items() if column is not None}
    columns |= {name: dataset.flags(name) for name in ("crowd", "difficult") if dataset.flags(name).any()}
    for name, column in dataset.extras.items():
        # Under its own name, an extra such as `x` would be read back as part of the box.
        is_reserved = role_of(name) or folded(name) in ANGLES + FURTHER_CORNERS
        columns[f"extra {name}" if is_reserved else name] = column
    return columns


def _padded(column: NDArray[Any], empty_cells: int) -> NDArray[Any]:
    """With flags as 0 and 1, and empty cells at the end."""
    column = column.astype(np.float64) if column.dtype.kind == "b" else column
    filler = np.nan if column.dtype.kind == "f" else None
    return np.concatenate([column, np.full(empty_cells, filler)]) if empty_cells else column
