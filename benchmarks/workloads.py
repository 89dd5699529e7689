"""Seeded synthetic workloads, shaped like a real detector's output on well-known datasets."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

import detbench

WIDTH, HEIGHT = 640, 480
POLYGON_POINTS = 24
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Shape:
    images: int
    classes: int
    objects_per_image: float
    detections_per_image: int
    typical_side: float = 70
    limit: int = 100
    decimals: int | None = 3  # None keeps a network's float32, which takes 17 digits to write.

    @property
    def max_detections(self) -> list[int]:
        return [1, 10, self.limit]


SHAPES = {
    "small": Shape(100, 80, 7, 100),
    "coco": Shape(5_000, 80, 7, 100),
    "large": Shape(50_000, 365, 15, 100),
    "many-classes": Shape(5_000, 1_203, 12, 300),
    "dense": Shape(1_000, 1, 150, 300, typical_side=25, limit=300),
}
SHAPES |= {f"{name}-17": replace(shape, decimals=None) for name, shape in SHAPES.items()}


@dataclass(frozen=True)
class Workload:
    shape: Shape
    image_ids: np.ndarray
    class_ids: np.ndarray
    truth: Columns  # image, label, boxes (xywh), area, crowd
    detections: Columns  # image, label, boxes (xywh), score

    def datasets(self) -> tuple[detbench.Dataset, detbench.Dataset]:
        truth = detbench.Dataset.from_arrays(**self.truth, box_format="xywh", all_images=self.image_ids)
        return truth, detbench.Dataset.from_arrays(**self.detections, box_format="xywh")

    def table(self) -> np.ndarray:
        """(detections, 7), as the peers take them."""
        return np.column_stack([self.detections[key] for key in ("image", "boxes", "score", "label")])

    def images(self) -> list[dict[str, object]]:
        ids = self.image_ids.tolist()
        return [{"id": key, "file_name": f"{key:012}.jpg", "width": WIDTH, "height": HEIGHT} for key in ids]

    def categories(self) -> list[dict[str, object]]:
        return [{"id": key, "name": f"class_{key}"} for key in self.class_ids.tolist()]

    def annotations(self) -> Columns:
        """Under COCO's keys."""
        numbers = np.arange(1, len(self.truth["area"]) + 1)
        return {"area": self.truth["area"], "iscrowd": self.truth["crowd"] * 1, **_shared(self.truth), "id": numbers}

    def write_truth(self, path: Path) -> None:
        lists = _json({"images": self.images(), "categories": self.categories()})
        _write_records(path, lists[:-1] + b', "annotations": [', self.annotations(), b"]}", polygons=True)

    def write_results(self, path: Path) -> None:
        _write_records(path, b"[", _shared(self.detections) | {"score": self.detections["score"]}, b"]")


def generate(shape: Shape, seed: int, model: int = 0) -> Workload:
    """Each `model` is another detector on the same ground truth."""
    rng = np.random.default_rng(seed)
    image_ids = np.sort(rng.choice(shape.images * 116, shape.images, replace=False)) + 1
    popularity = 1 / np.arange(1, shape.classes + 1)
    popularity /= popularity.sum()
    spread = 2 if shape.objects_per_image < 100 else shape.objects_per_image**2 / 750  # Crowded scenes vary less.
    per_image = rng.negative_binomial(spread, spread / (spread + shape.objects_per_image - 1), shape.images) + 1
    image = np.repeat(np.arange(shape.images), per_image)
    label = rng.choice(shape.classes, (shape.images, 4), p=popularity)[image, rng.integers(4, size=len(image))]
    boxes = _random_boxes(rng, len(image), shape.typical_side).round(2)
    truth = {
        "image": image_ids[image],
        "label": label + 1,
        "boxes": boxes,
        "area": (boxes[:, 2] * boxes[:, 3] * rng.uniform(0.4, 0.9, len(image))).round(2),
        "crowd": rng.random(len(image)) < 0.01,
    }
    detections = _detections(np.random.default_rng([seed, model + 1]), shape, per_image, truth, popularity)
    return Workload(
        shape, image_ids, np.arange(1, shape.classes + 1), truth, detections | {"image": image_ids[detections["image"]]}
    )


def _detections(
    rng: np.random.Generator, shape: Shape, per_image: np.ndarray, truth: Columns, popularity: np.ndarray
) -> Columns:
    """A good guess at most objects. Of the rest, three in four are looser boxes around objects, and one is clutter."""
    image, turn = np.divmod(np.arange(shape.images * shape.detections_per_image), shape.detections_per_image)
    count = len(image)
    source = (np.cumsum(per_image) - per_image)[image] + turn % per_image[image]
    good = (turn < per_image[image]) & (rng.random(count) < 0.85)
    clutter = ~good & (rng.random(count) < 0.25)
    confused = rng.random(count) < np.where(good, 0.08, 0.5)

    error = np.where(good, rng.lognormal(-2.1, 0.6, count), rng.lognormal(-0.7, 0.5, count))[:, None]
    boxes = truth["boxes"][source]
    boxes[:, :2] += rng.normal(size=(count, 2)) * error * boxes[:, 2:] / 2
    boxes[:, 2:] *= np.exp(rng.normal(size=(count, 2)) * np.minimum(error, 1) / 2)
    boxes[clutter] = _random_boxes(rng, int(clutter.sum()), shape.typical_side)
    label = np.where(confused, rng.choice(shape.classes, count, p=popularity) + 1, truth["label"][source])
    logit = 1.3 * rng.normal(size=count) - np.log(error[:, 0]) - 2 - 2 * ~good - clutter - confused
    order = np.lexsort((-logit, image))

    def as_written(numbers: np.ndarray) -> np.ndarray:
        return numbers.astype(np.float32).astype(float) if shape.decimals is None else numbers.round(shape.decimals)

    score = as_written(1 / (1 + np.exp(-logit[order])))
    return {"image": image[order], "label": label[order], "boxes": as_written(boxes[order]), "score": score}


def _random_boxes(rng: np.random.Generator, count: int, typical_side: float) -> np.ndarray:
    side = rng.lognormal(np.log(typical_side), 0.8, (count, 1))
    size = np.clip(side * rng.lognormal(0, 0.3, (count, 2)), 1, (WIDTH, HEIGHT))
    return np.hstack([rng.random((count, 2)) * ((WIDTH, HEIGHT) - size), size])


def _shared(side: Columns) -> Columns:
    return {"image_id": side["image"], "category_id": side["label"], "bbox": side["boxes"]}


def records(columns: Columns) -> list[dict[str, object]]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _json(value: object) -> bytes:
    """Spaced as by the standard library, which writes most such files."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0)


def _write_records(path: Path, opening: bytes, columns: Columns, closing: bytes, polygons: bool = False) -> None:
    angles = np.linspace(0, 2 * np.pi, POLYGON_POINTS, endpoint=False)
    outline = (np.column_stack([np.cos(angles), np.sin(angles)]) + 1) / 2  # (points, 2): an ellipse in a unit box
    with path.open("wb") as file:
        file.write(opening)
        for start in range(0, len(columns["bbox"]), 2_000):
            batch = {key: column[start : start + 2_000] for key, column in columns.items()}
            if polygons:
                points = batch["bbox"][:, None, :2] + batch["bbox"][:, None, 2:] * outline
                batch = {"segmentation": points.reshape(len(points), 1, -1).round(2), **batch}
            file.write(b", " * bool(start) + _json(records(batch))[1:-1])
        file.write(closing)
