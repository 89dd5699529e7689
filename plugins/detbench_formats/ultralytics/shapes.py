"""The masks, keypoints and rotated boxes of a `Results`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detbench.hooks.helpers import Floats, as_array
from detbench.hooks.shapes import Masks, RotatedBoxes, counts_of, keypoints_from, masks_from


def shapes_of(results: Any, rows: Floats) -> dict[str, Any]:
    """Masks stay at the size of the model's input."""
    shapes: dict[str, Any] = {}
    if results.obb is not None:
        shapes["rotated"] = RotatedBoxes.of_numbers(rows[:, :5], "radians-cw")
    if results.masks is not None:
        shapes["mask"] = masks_from(results.masks.data[:, None])
    if results.keypoints is not None:
        points = as_array(results.keypoints.data, "keypoints")
        has_scores = points.shape[2] == 3
        shapes["keypoints"] = keypoints_from(points if has_scores else np.insert(points, 2, 1, axis=2))
    return shapes


def at_image_size(masks: Masks, image_sizes: Floats) -> Masks:
    """Without `retina_masks`, a mask covers the letterboxed input, and so has to be cropped and scaled."""
    differs = masks.is_rle & (masks.size != image_sizes).any(axis=1)
    rows = np.flatnonzero(differs)
    if not len(rows):
        return masks
    scaled = [masks_from(_scaled(masks, row, *map(int, image_sizes[row]))[None, None]) for row in rows.tolist()]
    order = np.arange(len(masks))
    order[rows] = len(masks) + np.arange(len(rows))
    return masks.concat(scaled).take(order)


def _scaled(masks: Masks, row: int, width: int, height: int) -> NDArray[np.bool_]:
    """(height, width). The work is done on the transposed mask, which is how RLE has its pixels."""
    input_width, input_height = map(int, masks.size[row])
    counts = counts_of(masks.take(np.array([row])).runs(), np.array([input_width * input_height])).flat()
    values = (np.arange(len(counts)) % 2 * 255).astype(np.uint8)
    pixels = np.repeat(values, counts).reshape(input_width, input_height)
    gain = min(input_width / width, input_height / height)
    content = pixels[_content(input_width, width * gain), _content(input_height, height * gain)]
    scaled = Image.fromarray(content).resize((height, width), Image.Resampling.BILINEAR)
    return np.asarray(scaled).T > 127


def _content(input_length: int, scaled_length: float) -> slice:
    """The picture lies in the middle. An odd pixel of padding goes after it."""
    length = max(round(scaled_length), 1)
    start = (input_length - length) // 2
    return slice(start, start + length)
