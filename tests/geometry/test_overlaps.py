"""Each overlap against an independent computation, on every pair of seeded random shapes."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from pycocotools import mask as reference

from detbench.geometry.boundary import BoundaryOverlap
from detbench.geometry.masks import MaskOverlap
from detbench.geometry.rotated import RotatedOverlap
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.masks.runs import runs_of_bitmaps
from detbench.schema.shapes.rotated import RotatedBoxes
from detbench.schema.task import Objects

MIN_IOU = 1e-4


def overlaps(overlap, detections, objects, crowd=None):
    """(detections, objects), through the same search for candidates as in an evaluation."""
    crowd = np.zeros(len(objects), dtype=bool) if crowd is None else crowd
    group = np.zeros(len(objects), dtype=np.int64)
    truth = Objects(group, group, objects, np.ones(len(objects)), crowd, crowd, crowd)
    pairs = overlap.pairs(detections, np.zeros(len(detections), dtype=np.int64), truth, group, MIN_IOU)
    table = np.zeros((len(detections), len(objects)))
    table[pairs.detection, pairs.object] = pairs.overlap
    return table


def blobs(rng, height, width):
    y, x = np.indices((height, width))
    discs = [
        np.hypot((x - cx) / width, (y - cy) / height) < radius
        for cx, cy, radius in rng.random((36, 3)) * (width, height, 0.7)
    ]
    first, second, hole = np.reshape(discs, (3, 12, height, width))
    return (first | second) & ~(hole & (rng.random((12, 1, 1)) < 0.4)) & (np.arange(12) > 0)[:, None, None]


def as_masks(bitmaps):
    return Masks.of_runs(runs_of_bitmaps(bitmaps), np.tile(bitmaps.shape[:0:-1], (len(bitmaps), 1)))


def pycocotools_iou(detections, objects, crowd):
    encoded = (reference.encode(np.asfortranarray(side.transpose(1, 2, 0), np.uint8)) for side in (detections, objects))
    table = reference.iou(*encoded, crowd.tolist())
    return np.where(table >= MIN_IOU, table, 0)


def rims(bitmaps):
    """By the definition: erode with a 3 x 3 square, as often as 2% of the diagonal."""
    inside = bitmaps
    _, height, width = bitmaps.shape
    for _ in range(max(1, round(0.02 * np.hypot(height, width)))):
        padded = np.pad(inside, [(0, 0), (1, 1), (1, 1)])
        inside = np.all([padded[:, y : y + height, x : x + width] for y in range(3) for x in range(3)], axis=0)
    return bitmaps & ~inside


@pytest.mark.parametrize("seed", range(25))
def test_masks_and_boundaries(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([1, 3, 30, 75, 100, 260], 2)
    detections = blobs(rng, height, width)
    objects = blobs(rng, height, width)
    crowd = rng.random(12) < 0.2
    of_masks = pycocotools_iou(detections, objects, crowd)
    assert (overlaps(MaskOverlap(), as_masks(detections), as_masks(objects), crowd) == of_masks).all()
    expected = np.where(crowd, of_masks, np.minimum(of_masks, pycocotools_iou(rims(detections), rims(objects), crowd)))
    assert (overlaps(BoundaryOverlap(), as_masks(detections), as_masks(objects), crowd) == expected).all()


def quadrilaterals(rng, kind):
    if kind == "rectangles":
        numbers = rng.random((60, 5)) * (20, 20, 30, 8, 360)
        numbers[:20, 4] = rng.choice([0, 90, 45, 1e-7], 20)
        return RotatedBoxes.of_numbers(numbers, "degrees-cw").corners
    corners = rng.integers(5, size=(150, 4, 2)).astype(float) if kind == "on a grid" else rng.random((150, 4, 2)) * 30
    polygons = shapely.polygons(corners)
    is_flat = shapely.area(shapely.convex_hull(polygons)) == 0
    return corners[shapely.is_valid(polygons) | is_flat]


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("kind", ["rectangles", "on a grid", "concave too"])
@pytest.mark.parametrize("seed", range(4))
def test_rotated_iou_is_within_1e_9_of_shapely(seed, kind, offset):
    corners = quadrilaterals(np.random.default_rng(seed), kind) + offset
    polygons = shapely.make_valid(shapely.polygons(corners - offset))
    shared = shapely.area(shapely.intersection(polygons[:, None], polygons))
    union = shapely.area(polygons)[:, None] + shapely.area(polygons) - shared
    expected = shared / np.where(union > 0, union, 1)
    boxes = RotatedBoxes(corners)
    assert overlaps(RotatedOverlap(), boxes, boxes) == pytest.approx(
        np.where(expected >= MIN_IOU, expected, 0), abs=1e-9
    )


@pytest.mark.parametrize("angles", ["degrees-cw", "radians-ccw"])
def test_five_numbers_come_back_from_their_corners(angles):
    numbers = np.random.default_rng(0).uniform(0.1, 3, (50, 5))
    corners_only = replace(RotatedBoxes.of_numbers(numbers, angles), numbers=None)
    assert corners_only.to_numbers(angles) == pytest.approx(numbers)


def test_clockwise_is_as_seen_on_the_screen():
    """Turned by a quarter, the top left corner of a 4 x 2 box comes to the top right."""
    rotated = RotatedBoxes.of_numbers(np.array([[0, 0, 4, 2, 90.0]]), "degrees-cw")
    assert rotated.corners[0, 0] == pytest.approx([1, -2])
