"""Synthetic ground truth and detections."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detbench.base.arrays import Floats
from detbench.schema.dataset import Dataset
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.shapes.from_objects import boxes_around
from detbench.schema.shapes.keypoints import COCO_POINTS, Keypoints
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.masks.from_objects import masks_from
from detbench.schema.shapes.rotated import RotatedBoxes

FRAME_CHANGE = np.array([10, 10, 10, 10])  # Leaves room for a shape's detail, and for a box to turn.
LETTER_L = [(0, 0), (0.5, 0), (0.5, 0.6), (1, 0.6), (1, 1), (0, 1)]
DOT = [(0.7, 0), (1, 0), (1, 0.3), (0.7, 0.3)]


def synthetic() -> tuple[Dataset, Dataset]:
    """The last image is empty; the last class has no objects, and the one before it no detections."""
    rng = np.random.default_rng(0)
    images = ["a 1.jpg", "b.2.jpg", "ç.jpg", "d.jpg", "empty.jpg"]
    shared: dict[str, Any] = {
        "box_format": "xywh",
        "classes": ["cat", "traffic light", "ünseen", "absent"],
        "all_images": images,
        "image_sizes": [(640 + 10 * number, 480) for number in range(len(images))],
    }
    image = rng.choice(images[:-1], 40)
    label = np.arange(40) % 3
    boxes = np.hstack([rng.integers(20, 1200, (40, 2)), rng.integers(40, 600, (40, 2))]) / 4
    truth = Dataset.from_arrays(
        image=image,
        label=label,
        boxes=boxes,
        area=boxes[:, 2] * boxes[:, 3] * 0.75,
        crowd=np.arange(40) % 11 == 0,
        difficult=np.arange(40) % 7 == 1,
        **shared,
    )
    source = rng.integers(40, size=80)
    detections = Dataset.from_arrays(
        image=image[source],
        label=np.where(label == 2, 3, label)[source],
        boxes=boxes[source] + rng.integers(-20, 20, (80, 4)) / 4,
        score=rng.permutation(80) / 100 + 0.1,
        **shared,
    )
    return truth, detections


def synthetic_with(claim: str) -> tuple[Dataset, Dataset]:
    """With one kind of shape, which is named as in `Format.stores`. Each box encloses its shape."""

    def shaped(dataset: Dataset) -> Dataset:
        frames = np.round(dataset.boxes.to("xywh")) + FRAME_CHANGE
        shapes = {claim.partition(".")[0]: _shapes_in(frames, claim, dataset)}
        boxes = Boxes(boxes_around(shapes, is_truth=True).to("xywh"), "xywh")
        area = None if dataset.area is None else boxes.areas() * 0.75
        return replace(dataset, boxes=boxes, shapes=shapes, area=area)

    truth, detections = synthetic()
    return shaped(truth), shaped(detections)


def _shapes_in(frames: Floats, claim: str, dataset: Dataset) -> Shapes:
    """`frames` are boxes as xywh. No shape is symmetric, so that swapped axes and mirrored angles show."""

    def placed(fractions: ArrayLike) -> Floats:
        """(rows, points, 2). On whole pixels, a mask stays the same if a format rounds its points."""
        return np.asarray(np.round(frames[:, None, :2] + frames[:, None, 2:] * np.asarray(fractions)))

    if claim == "keypoints":
        is_truth = dataset.score is None
        visibility = np.full((len(frames), COCO_POINTS, 1), 2.0 if is_truth else 1.0)
        points = np.concatenate([placed(np.random.default_rng(0).random((COCO_POINTS, 2))), visibility], axis=2)
        if is_truth:
            points[:, 3] = 0  # One is not labelled.
        return Keypoints(points)
    if claim == "rotated":
        numbers = np.column_stack([Boxes(frames, "xywh").to("cxcywh") * [1, 1, 0.75, 0.5], np.full(len(frames), 20)])
        return RotatedBoxes(RotatedBoxes.of_numbers(numbers, "degrees-cw").corners)
    if claim == "rotated.quadrilaterals":
        return RotatedBoxes(placed([(0.2, 0), (1, 0.1), (0.7, 1), (0, 0.6)]))
    parts = [placed(LETTER_L)] if claim == "mask" else [placed(LETTER_L), placed(DOT)]
    masks = masks_from([list(row) for row in zip(*parts, strict=True)])
    masks = masks.on_images(dataset.images.known_sizes()[dataset.image])
    return Masks.of_runs(masks.runs(), masks.size) if claim == "mask.rle" else masks
