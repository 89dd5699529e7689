"""For formats in which every object has four corners."""

import numpy as np

from detbench.hooks.helpers import Floats
from detbench.hooks.shapes import RotatedBoxes
from detbench.plugin import Dataset


def corner_rows(dataset: Dataset) -> Floats:
    """(rows, 8) in pixels. A row without a rotated box has its upright one."""
    dataset = dataset.in_units(normalized=False)
    corners = RotatedBoxes.of_boxes(dataset.boxes).corners
    if isinstance(rotated := dataset.shapes.get("rotated"), RotatedBoxes):
        corners = np.where(rotated.missing()[:, None, None], corners, rotated.corners)
    return corners.reshape(-1, 8)
