"""Makes masks of the polygons, ellipses and painted patches that labelling tools draw."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain

import numpy as np

from detbench.hooks.helpers import Floats
from detbench.hooks.shapes import MASK_BITS, Masks, require_image_sizes, rows_placed, union
from detbench.plugin import Dataset, InputError
from detbench_formats.shared.figures import Drawing, Ellipse
from detbench_formats.shared.patches import image_runs

ELLIPSE_GAP = 0.02  # pixels between an ellipse and the polygon that stands for it, at most
MOST_ELLIPSE_POINTS = 2_000  # enough for a radius of 16,000 pixels
Outlines = Mapping[int, Sequence[Drawing]]
"""The parts of each row that has any, in the order of the rows."""


def masks_of(outlines: Outlines, dataset: Dataset, place_of: Callable[[Drawing], str]) -> Masks:
    polygons = {row: [_polygon(part) for part in parts if not callable(part.figure)] for row, parts in outlines.items()}
    part_count = np.zeros(len(dataset), dtype=np.int64)
    part_count[list(polygons)] = list(map(len, polygons.values()))
    parts = list(chain.from_iterable(polygons.values()))
    points = np.fromiter(chain.from_iterable(parts), np.float64).reshape(-1, 2)
    masks = Masks.of_polygons(points, np.array(list(map(len, parts)), dtype=np.int64) // 2, part_count)

    rows = np.array([row for row in outlines if len(polygons[row]) < len(outlines[row])], dtype=np.int64)
    if not len(rows):
        return masks
    painted = dataset.take(rows)
    with rows_placed(painted.place):
        encoded = _with_patches(masks.take(rows), [outlines[row] for row in rows], _image_sizes(painted), place_of)
    source = np.arange(len(masks))
    source[rows] = len(masks) + np.arange(len(rows))
    return masks.concat([encoded]).take(source)


def _polygon(part: Drawing) -> list[float]:
    if not isinstance(part.figure, Ellipse):
        return part.coordinates
    x, y, radius_x, radius_y, turn = part.figure
    # A chord over the angle a lies up to r a^2 / 8 inside a circle.
    count = math.pi * math.sqrt(max(abs(radius_x), abs(radius_y), 1) / (2 * ELLIPSE_GAP))
    angle = np.linspace(0, 2 * np.pi, 4 * math.ceil(min(count, MOST_ELLIPSE_POINTS) / 4), endpoint=False)
    offset = (radius_x * np.cos(angle) + 1j * radius_y * np.sin(angle)) * np.exp(1j * turn)
    coordinates: list[float] = np.column_stack([x + offset.real, y + offset.imag]).round(4).ravel().tolist()
    return coordinates


def _image_sizes(dataset: Dataset) -> Floats:
    sizes = dataset.images.known_sizes()[dataset.image]
    if (is_unknown := np.isnan(sizes).any(axis=1)).any():
        cause = "a mask needs the width and height of its image, which the file does not state."
        raise InputError(cause, place=dataset.place(int(is_unknown.argmax())), remedy="Add them.")
    require_image_sizes(sizes)
    return sizes


def _with_patches(
    polygons: Masks, outlines: Sequence[Sequence[Drawing]], sizes: Floats, place_of: Callable[[Drawing], str]
) -> Masks:
    """Each row as the RLE of its patches and polygons together."""
    whole_sizes = sizes.astype(np.int64)
    runs = [polygons.on_images(sizes).runs().end_to_end()]
    for row, parts in enumerate(outlines):
        for part in parts:
            if callable(part.figure):
                try:
                    start, stop = image_runs(part.figure(), *whole_sizes[row].tolist())
                except InputError as error:
                    raise error.within(place_of(part)) from None
                runs.append((start + (row << MASK_BITS), stop + (row << MASK_BITS)))
    start, stop = map(np.concatenate, zip(*runs, strict=True))
    return Masks.of_runs(union(start, stop, len(outlines)), whole_sizes)
