"""Masks, keypoints and rotated boxes, for plugins. They stand apart so that a run on boxes does not import them."""

from detbench.base.errors import RowError, rows_placed
from detbench.base.ragged import Ragged, reduce_rows
from detbench.schema.shapes.from_objects import boxes_around, keypoints_from, rotated_from, shapes_from
from detbench.schema.shapes.keypoints import Keypoints
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.masks.from_objects import masks_from
from detbench.schema.shapes.rotated import RotatedBoxes

__all__ = [
    "Keypoints",
    "Masks",
    "Ragged",
    "RotatedBoxes",
    "RowError",
    "boxes_around",
    "keypoints_from",
    "masks_from",
    "reduce_rows",
    "rotated_from",
    "rows_placed",
    "shapes_from",
]
