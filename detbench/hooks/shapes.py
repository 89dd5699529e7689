"""Masks, keypoints and rotated boxes, for plugins. They stand apart so that a run on boxes does not import them."""

from detbench.base.errors import rows_placed
from detbench.base.ragged import Ragged
from detbench.schema.shapes.keypoints import Keypoints
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.rotated import RotatedBoxes

__all__ = ["Keypoints", "Masks", "Ragged", "RotatedBoxes", "rows_placed"]
