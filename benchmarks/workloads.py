"""Seeded synthetic workloads, shaped like well-known datasets."""

from dataclasses import dataclass

import numpy as np

WIDTH, HEIGHT = 640, 480


@dataclass(frozen=True)
class Shape:
    images: int
    classes: int
    objects_per_image: float
    detections_per_image: int
    typical_side: float = 70


SHAPES = {
    "small": Shape(100, 80, 7.3, 100),
    "coco": Shape(5_000, 80, 7.3, 100),
    "coco-x10": Shape(50_000, 80, 7.3, 100),
    "lvis": Shape(5_000, 1_203, 12, 300),
    "dense": Shape(1_000, 1, 160, 100, typical_side=25),
}


@dataclass(frozen=True)
class Workload:
    image_ids: np.ndarray
    class_ids: np.ndarray
    truth: dict[str, np.ndarray]  # image, label, boxes (xywh), area, crowd
    found: dict[str, np.ndarray]  # image, label, boxes (xywh), score


def generate(shape: Shape, seed: int) -> Workload:
    """A fair detector: some boxes on objects, some near them or of the wrong class, and clutter."""
    rng = np.random.default_rng(seed)
    image_ids = np.sort(rng.choice(shape.images * 116, shape.images, replace=False)) + 1
    popularity = 1 / np.arange(1, shape.classes + 1)
    popularity /= popularity.sum()

    per_image = np.maximum(rng.negative_binomial(2, 2 / (2 + shape.objects_per_image), shape.images), 1)
    truth_image = np.repeat(np.arange(shape.images), per_image)
    scene_classes = rng.choice(shape.classes, (shape.images, 4), p=popularity)
    truth_label = scene_classes[truth_image, rng.integers(4, size=len(truth_image))]
    truth_boxes = _random_boxes(rng, len(truth_image), shape.typical_side)

    image = np.repeat(np.arange(shape.images), shape.detections_per_image)
    count = len(image)
    source = (np.cumsum(per_image) - per_image)[image] + rng.integers(per_image[image])
    error = rng.lognormal(-1.3, 1.0, count)
    boxes = truth_boxes[source]
    boxes[:, :2] += rng.normal(size=(count, 2)) * error[:, None] * boxes[:, 2:] / 2
    boxes[:, 2:] *= np.exp(rng.normal(size=(count, 2)) * np.minimum(error, 1)[:, None] / 2)
    clutter, confused = rng.random(count) < 0.5, rng.random(count) < 0.45
    boxes[clutter] = _random_boxes(rng, int(clutter.sum()), shape.typical_side)
    label = np.where(confused, rng.choice(shape.classes, count, p=popularity), truth_label[source])
    logit = rng.normal(size=count) - np.log(error) - 2 - 2.5 * clutter - 2 * confused
    score = 1 / (1 + np.exp(-logit))
    order = np.lexsort((-score, image))

    truth = {
        "image": image_ids[truth_image],
        "label": truth_label + 1,
        "boxes": truth_boxes.round(2),
        "area": (truth_boxes[:, 2] * truth_boxes[:, 3] * rng.uniform(0.4, 0.9, len(truth_image))).round(2),
        "crowd": rng.random(len(truth_image)) < 0.012,
    }
    found = {
        "image": image_ids[image[order]],
        "label": label[order] + 1,
        "boxes": boxes[order].round(2),
        "score": score[order].round(5),
    }
    return Workload(image_ids, np.arange(1, shape.classes + 1), truth, found)


def _random_boxes(rng: np.random.Generator, count: int, typical_side: float) -> np.ndarray:
    side = rng.lognormal(np.log(typical_side), 0.8, (count, 1))
    size = np.clip(side * rng.lognormal(0, 0.3, (count, 2)), 2, (WIDTH, HEIGHT))
    return np.hstack([rng.random((count, 2)) * ((WIDTH, HEIGHT) - size), size])
