"""Writes the metadata.jsonl of an image folder."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detbench.plugin import Dataset, Written
from detbench_formats.shared.file_names import extension_notes, require_distinct


def write(dataset: Dataset, path: Path) -> Written:
    """Classes are written by name, since the file has no place for a list of them."""
    dataset = dataset.in_units(normalized=False)
    require_distinct(dataset.images.keys, "images", dataset)
    require_distinct(dataset.classes.keys, "classes", dataset)
    columns = {
        "bbox": dataset.boxes.to("xywh"),
        "category": np.array(dataset.classes.keys, dtype=object)[dataset.label],
        "area": None if dataset.area is None else dataset.areas(),
        "score": dataset.score,
        "iscrowd": dataset.crowd,
        "difficult": dataset.difficult,
    }
    key = "image_id" if dataset.images.names is None else "file_name"
    sizes = dataset.images.known_sizes().tolist()
    records = []
    for name, size, rows in zip(dataset.images.keys, sizes, dataset.rows_by_image(), strict=True):
        record: dict[str, Any] = {key: name}
        if dataset.images.sizes is not None:
            record["width"], record["height"] = (int(side) if side.is_integer() else side for side in size)
        record["box_format"] = "xywh"
        record["objects"] = {field: column[rows].tolist() for field, column in columns.items() if column is not None}
        records.append(record)
    path.write_bytes(msgspec.json.Encoder().encode_lines(records))
    return Written(extension_notes(dataset))
