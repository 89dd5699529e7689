"""Masks, keypoints and rotated boxes, for plugins. They stand apart so that a run on boxes does not import them."""

from detbench.base.errors import RowError, rows_placed
from detbench.base.ragged import Ragged, reduce_rows
from detbench.base.sorting import expand_ranges
from detbench.geometry.areas import touching_pairs
from detbench.geometry.boxes import Rectangles
from detbench.geometry.keypoints import BODY_SHARE, KeypointOverlap, Poses
from detbench.geometry.masks import MaskOverlap
from detbench.schema.shapes.from_objects import boxes_around, keypoints_from, rotated_from, shapes_from
from detbench.schema.shapes.keypoints import COCO_POINTS, Keypoints
from detbench.schema.shapes.masks import Masks, require_image_sizes
from detbench.schema.shapes.masks.from_objects import masks_from
from detbench.schema.shapes.masks.rle import counts_of
from detbench.schema.shapes.masks.runs import MASK_BITS, Runs, union
from detbench.schema.shapes.rotated import RotatedBoxes

__all__ = [
    "BODY_SHARE",
    "COCO_POINTS",
    "MASK_BITS",
    "KeypointOverlap",
    "Keypoints",
    "MaskOverlap",
    "Masks",
    "Poses",
    "Ragged",
    "Rectangles",
    "RotatedBoxes",
    "RowError",
    "Runs",
    "boxes_around",
    "counts_of",
    "expand_ranges",
    "keypoints_from",
    "masks_from",
    "reduce_rows",
    "require_image_sizes",
    "rotated_from",
    "rows_placed",
    "shapes_from",
    "touching_pairs",
    "union",
]
