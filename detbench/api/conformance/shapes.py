"""Compares the masks, keypoints and rotated boxes of two datasets."""

from typing import cast

import numpy as np

from detbench.api.conformance.common import require, row_keys
from detbench.base.arrays import Floats
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import IN_WORDS
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.keypoints import Keypoints
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.rotated import RotatedBoxes


def require_same_shapes(before: Dataset, after: Dataset, name: str) -> None:
    """Both are in pixels, with image sizes. Rows may be in another order, and a mask in another encoding."""
    words = IN_WORDS[name]
    require(name in after.shapes and not after.shapes[name].missing().any(), f"{words} did not come back")
    require(len(before) == len(after), f"{len(before)} {words} went in and {len(after)} came back")
    candidates = _described(after, name)
    for row, (key, numbers) in enumerate(_described(before, name)):
        same = any(
            key == other_key and numbers.shape == other.shape and np.allclose(numbers, other, rtol=0, atol=1e-2)
            for other_key, other in candidates
        )
        require(same, f"{words} came back changed, as that of the box {before.boxes.to('xyxy')[row].tolist()} did")


def _described(dataset: Dataset, name: str) -> list[tuple[tuple[str, str], Floats]]:
    """Each row's image and class, and its shape's numbers."""
    shapes = dataset.shapes[name]
    if isinstance(shapes, Masks):
        shapes = shapes.on_images(dataset.images.known_sizes()[dataset.image])
    return list(zip(row_keys(dataset), _numbers(shapes), strict=True))


def _numbers(shapes: Shapes) -> list[Floats]:
    if isinstance(shapes, Keypoints):  # Formats have scales of visibility of their own.
        return list(np.where(shapes.labelled[:, :, None], shapes.values[:, :, :2], -1))
    if isinstance(shapes, RotatedBoxes):  # Any corner may come first.
        return [corners[np.argsort(corners @ [1, np.pi])] for corners in shapes.corners]
    runs = cast(Masks, shapes).runs()
    return np.split(np.column_stack([runs.start, runs.stop]).astype(np.float64), np.cumsum(runs.count)[:-1])
