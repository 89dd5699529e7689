"""Finds the images that Ultralytics' loader leaves out of a dataset."""

import numpy as np

from detbench.hooks.helpers import Ints
from detbench_formats.yolo.pairing import Entry
from detbench_formats.yolo.rows import Rows

LOADED_SUFFIXES = (
    ".avif", ".bmp", ".dng", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp",
)  # fmt: skip
LOWEST = np.float32(-0.01)
HIGHEST = np.float32(1.01)


def with_bad_labels(entries: list[Entry], image: Ints, rows: Rows) -> set[str]:
    """Images with a number out of range, or with both box and polygon rows. `image` is each row's entry."""
    with np.errstate(over="ignore"):
        boxes = rows.boxes.astype(np.float32)
    out_of_range = ((boxes < LOWEST) | (boxes > HIGHEST)).any(axis=1) | (boxes[:, 2:] < 0).any(axis=1)
    bad = set(image[out_of_range].tolist())
    if rows.is_polygon.any():
        bad |= set(image[rows.is_polygon].tolist()) & set(image[~rows.is_polygon].tolist())
    return {entries[position].name for position in bad}


def with_bad_files(entries: list[Entry]) -> set[str]:
    """Images of a type that it does not load, and listed ones that are missing."""
    if not any(entry.image for entry in entries):  # The labels were copied without the images.
        return set()
    return {entry.name for entry in entries if not entry.image or not entry.name.lower().endswith(LOADED_SUFFIXES)}
