"""Finds the images that Ultralytics' loader leaves out of a dataset."""

import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints
from detbench.plugin import Source
from detbench_formats.yolo.pairing import Entry, ImageListing
from detbench_formats.yolo.rows import Rows

LOADED_SUFFIXES = (
    ".avif", ".bmp", ".dng", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp",
)  # fmt: skip
LOWEST = np.float32(-0.01)
HIGHEST = np.float32(1.01)


def rejected_images(source: Source, listing: ImageListing, image: Ints, rows: Rows) -> set[str]:
    """Only labels in Ultralytics' own form are judged by its rules. `image` is each row's entry."""
    options = source.origin.options
    is_ground_truth = rows.score is None and source.origin.role != "detections"
    if not is_ground_truth or options.normalized is False or options.box_format not in (None, "cxcywh"):
        return set()
    bad_files = _with_bad_files(listing.entries) if listing.from_yaml else set()
    return _with_bad_labels(listing.entries, image, rows, "keypoints" in source.origin.shapes) | bad_files


def out_of_range(boxes: Floats, keypoints: Floats | None) -> Flags:
    """Whether each row has a number for which its image is skipped. In pose labels, the keypoints count too."""
    with np.errstate(over="ignore"):
        boxes = boxes.astype(np.float32)
        points = boxes[:, None] if keypoints is None else keypoints[:, :, :2].astype(np.float32)
    is_low = (boxes < LOWEST).any(axis=1) | (boxes[:, 2:] < 0).any(axis=1)
    return np.asarray(is_low | ((points < LOWEST) | (points > HIGHEST)).any(axis=(1, 2)))


def _with_bad_labels(entries: list[Entry], image: Ints, rows: Rows, as_poses: bool) -> set[str]:
    """Images with a number out of range, or with both box and polygon rows."""
    bad = set(image[out_of_range(rows.boxes, rows.keypoints if as_poses else None)].tolist())
    if rows.is_polygon.any():
        bad |= set(image[rows.is_polygon].tolist()) & set(image[~rows.is_polygon].tolist())
    return {entries[position].name for position in bad}


def _with_bad_files(entries: list[Entry]) -> set[str]:
    """Images of a type that it does not load, and listed ones that are missing."""
    if not any(entry.image for entry in entries):  # The labels were copied without the images.
        return set()
    return {entry.name for entry in entries if not entry.image or not entry.name.lower().endswith(LOADED_SUFFIXES)}
