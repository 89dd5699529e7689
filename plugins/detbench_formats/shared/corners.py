"""Rotated boxes, for writers."""

import numpy as np

from detbench.hooks.helpers import Flags, Floats
from detbench.hooks.shapes import RotatedBoxes
from detbench.plugin import Dataset


def corner_rows(dataset: Dataset) -> Floats:
    """(rows, 8) in pixels. A row without a rotated box has its upright one."""
    dataset = dataset.in_units(normalized=False)
    corners = RotatedBoxes.of_boxes(dataset.boxes).corners
    if isinstance(rotated := dataset.shapes.get("rotated"), RotatedBoxes):
        corners = np.where(rotated.missing()[:, None, None], corners, rotated.corners)
    return corners.reshape(-1, 8)


def is_turned(dataset: Dataset) -> Flags:
    """Whether each row has a rotated box that is not simply its upright one."""
    if not isinstance(rotated := dataset.shapes.get("rotated"), RotatedBoxes):
        return np.zeros(len(dataset), dtype=np.bool_)
    gap = np.abs(rotated.corners - RotatedBoxes.of_boxes(dataset.boxes).corners)
    return np.asarray((gap > 1e-9).any(axis=(1, 2)))
