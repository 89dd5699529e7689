"""Public datasets with their real detections, and synthetic poor detectors made from those."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import detbench
from detbench import Dataset
from detbench.check.pairing import align
from detbench.schema.catalogs import Classes
from detbench.schema.origin import Origin
from detbench.schema.shapes.boxes import Boxes

MOST_IMAGES = 500  # For the variations of a dataset.


@dataclass(frozen=True)
class Scene:
    """Both sides with the same images and classes, and boxes as xywh."""

    truth: Dataset
    detections: Dataset

    @classmethod
    def of(cls, truth: Dataset, detections: Dataset) -> "Scene":
        pair, _ = align(truth, detections, checks=False)
        sides = (pair.truth, pair.detections)
        boxes = (Boxes(side.boxes.to("xywh"), "xywh", side.boxes.normalized) for side in sides)
        return cls(*(replace(side, boxes=box, origin=Origin()) for side, box in zip(sides, boxes, strict=True)))

    @property
    def scores(self) -> np.ndarray:
        return np.asarray(self.detections.score)

    def score(self) -> float:
        return detbench.evaluate(self.truth, self.detections, checks=False)["coco"]["AP"] or 0.0

    def on_images(self, kept: np.ndarray) -> "Scene":
        kept = np.sort(kept)
        position = np.full(len(self.truth.images), -1)
        position[kept] = np.arange(len(kept))
        images = self.truth.images.take(kept.tolist())
        return Scene(*(side.reindexed("image", position, images=images) for side in (self.truth, self.detections)))

    def truth_without_spare_classes(self) -> Dataset:
        """As VOC files have it: a class without objects is unknown."""
        kept = np.unique(self.truth.label)
        position = np.full(len(self.truth.classes), -1)
        position[kept] = np.arange(len(kept))
        names = [str(self.truth.classes.keys[label]) for label in kept]
        return self.truth.reindexed("label", position, classes=Classes(names=names))

    def some_images(self, count: int, rng: np.random.Generator) -> "Scene":
        return self.on_images(rng.permutation(len(self.truth.images))[:count])

    def detecting(self, kept: np.ndarray | None = None, values: np.ndarray | None = None, **columns: Any) -> "Scene":
        detections = replace(self.detections, **columns)
        detections = (
            detections if values is None else replace(detections, boxes=replace(detections.boxes, values=values))
        )
        return Scene(self.truth, detections if kept is None else detections.take(np.flatnonzero(kept)))

    def jittered(self, noise: float, rng: np.random.Generator) -> "Scene":
        return self.detecting(values=_jittered(self.detections.boxes.values, noise, rng))

    def commonest_two_swapped(self) -> np.ndarray:
        order = np.arange(len(self.truth.classes))
        two = np.argsort(-np.bincount(self.truth.label, minlength=len(order)))[:2]
        order[two] = two[::-1]
        return order


def _jittered(xywh: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    return xywh + rng.normal(0, noise, xywh.shape) * xywh[:, [2, 3, 2, 3]]


def real_scenes(data: Path) -> dict[str, Scene]:
    coco = "coco-val2017-500-yolov8n"
    fake = "coco-val2014-100-fake"
    yolact = "coco-val2017-yolact-masks"
    review = "padilla-review/data/database"
    toy = "padilla-review/toyexample"
    sources: dict[str, tuple[str, str, dict[str, Any]]] = {
        "voc-yolov2": ("voc2007-test/VOC2007", "voc2007-test/detections/yolov2", {}),
        "voc-yolov3": ("voc2007-test/VOC2007", "voc2007-test/detections/yolov3", {}),
        "coco-640": (f"{coco}/instances_val2017_subset.json", f"{coco}/yolov8n_pytorch_640.json", {}),
        "coco-320": (f"{coco}/instances_val2017_subset.json", f"{coco}/yolov8n_onnx_320.json", {}),
        "coco-fake": (f"{fake}/instances_val2014_100.json", f"{fake}/instances_val2014_fakebbox100_results.json", {}),
        "yolact": (f"{yolact}/gt.json", f"{yolact}/yolact_base_bbox.json", {}),
        "masks": (
            "yolo-masks/Annotations",
            "yolo-masks/predictions/labels",
            {"classes": data / "yolo-masks/mask.yaml"},
        ),
        "cells": ("yolo-txl-pbc/data.yaml", "yolo-txl-pbc/predictions/val", {"first_class": 1}),
        "review": (f"{review}/gts/pascalvoc_format", f"{review}/dets/coco_format", {}),
        "toy": (f"{toy}/gts_vocpascal_format", f"{toy}/dets_coco_format", {}),
    }
    scenes = {
        name: Scene.of(detbench.load(data / truth), detbench.load(data / detections, **options))
        for name, (truth, detections, options) in sources.items()
    }
    # That run was itself cut short: the last 158 images have no detections.
    return scenes | {"voc-yolov3": scenes["voc-yolov3"].on_images(np.arange(4_794))}


def federated_scenes(data: Path, rng: np.random.Generator) -> dict[str, Scene]:
    """LVIS and Open Images come without detections, so theirs are synthetic."""
    open_images = detbench.load(
        data / "openimages-5k/detection_validation_5k_bbox.csv",
        labels=data / "openimages-5k/detection_validation_labels_5k.csv",
    )
    truths = {"lvis": detbench.load(data / "lvis-val-100/lvis_val_100.json"), "open-images": open_images}
    return {name: Scene.of(truth, _open_vocabulary_detections(truth, rng)) for name, truth in truths.items()}


def _open_vocabulary_detections(truth: Dataset, rng: np.random.Generator) -> Dataset:
    """Four boxes an object: its class, a broader one, a lookalike, and something unlabelled elsewhere."""
    names = np.array(truth.classes.keys)
    label = truth.label
    broader = np.char.add("kind ", (label % 12).astype(str))
    elsewhere = np.char.add("thing ", rng.integers(300, size=len(label)).astype(str))
    lookalike = names[rng.permutation(len(names))[label]]
    boxes = np.tile(truth.boxes.to("xywh"), (4, 1))
    boxes[-len(label) :] = rng.permutation(boxes[-len(label) :])
    boxes[np.tile(truth.flags("crowd"), 4), 2:] /= 3  # One member of a group.
    kept = rng.random(len(boxes)) < np.repeat([0.7, 0.7, 0.3, 1], len(label))
    return Dataset.from_arrays(
        image=np.tile(np.array(truth.images.keys)[truth.image], 4)[kept],
        label=np.concatenate([names[label], broader, lookalike, elsewhere])[kept],
        boxes=_jittered(boxes, 0.05, rng)[kept],
        box_format="xywh",
        normalized=truth.boxes.normalized,
        score=rng.random(len(boxes))[kept],
    )


def conditions(whole: Scene, rng: np.random.Generator) -> Iterator[tuple[str, Scene]]:
    """The dataset as it is, and with less evidence for the checks."""
    yield "Whole", whole
    some = whole.some_images(MOST_IMAGES, rng)
    yield "Scores halved", some.detecting(score=some.scores / 2)
    yield "Loose boxes", some.jittered(0.1, rng)
    yield "20 images", whole.some_images(20, rng)
    yield "5 images", whole.some_images(5, rng)


def poor_detectors(whole: Scene, rng: np.random.Generator, rounds: int) -> Iterator[tuple[str, Scene]]:
    """Input that is read rightly, and so must get its score."""
    yield "As published", whole
    for share in (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.997):
        yield "Cautious", whole.detecting(whole.scores >= np.quantile(whole.scores, share))
    for round_number in range(rounds):
        scene = whole.some_images([1, 3, 3, 5, 10, 20, 30, 60, 150, MOST_IMAGES][round_number % 10], rng)
        if not (count := len(scene.detections)):
            continue
        label = scene.detections.label
        classes = len(scene.detections.classes)
        yield "Subset", scene
        cautious = scene.detecting(scene.scores >= np.quantile(scene.scores, 1 - rng.random() ** 2))
        yield "Cautious", cautious
        some_twice = np.append(np.arange(count), rng.integers(count, size=count // 50))
        yield "A few rows twice", Scene(scene.truth, scene.detections.take(some_twice))
        yield "Finds a random few", scene.detecting(rng.random(count) < rng.random() ** 2)
        area = scene.detections.boxes.areas()
        yield (
            "Large or small boxes only",
            scene.detecting((area >= np.quantile(area, rng.random())) == round_number % 2),
        )
        shifted = scene.scores * rng.uniform(0.4, 1, len(scene.truth.images))[scene.detections.image]
        yield "Scores shift by image", scene.detecting(shifted >= np.quantile(shifted, rng.random()), score=shifted)
        yield "Knows some classes", scene.detecting((rng.random(classes) < rng.random())[label])
        yield "Weak", scene.jittered(rng.choice([0.1, 0.2, 0.4]), rng)
        yield (
            "Boxes in fractions",
            Scene(scene.truth, _in_fractions(scene.jittered(rng.choice([0, 0.2]), rng).detections)),
        )
        yield "Untrained", _untrained(scene, rng)
        yield "Random classes", scene.detecting(label=rng.integers(classes, size=count))
        yield "One class for all", scene.detecting(label=np.full(count, rng.integers(classes)))
        mixed_up = rng.random(count) < rng.choice([0.3, 0.4, 0.5])
        yield "Confuses two", scene.detecting(label=np.where(mixed_up, scene.commonest_two_swapped()[label], label))
        # A new class head on trained boxes: each class gets some one answer, and no score is high.
        answers = rng.choice(classes, classes, p=rng.dirichlet(np.full(classes, 0.3)))
        yield "New class head", scene.detecting(label=answers[label], score=scene.scores * 0.3)


def _in_fractions(detections: Dataset) -> Dataset:
    """The ground truth's image sizes then scale them."""
    return detections.in_units(normalized=True)


def _untrained(scene: Scene, rng: np.random.Generator) -> Scene:
    detections = scene.detections
    sizes = (
        np.ones((len(detections), 2))
        if detections.boxes.normalized
        else detections.images.known_sizes()[detections.image]
    )
    extent = rng.random(sizes.shape) * sizes * rng.choice([0.1, 0.5, 1])
    return scene.detecting(
        values=np.hstack([rng.random(sizes.shape) * (sizes - extent), extent]),
        label=rng.integers(len(detections.classes), size=len(detections)),
        score=rng.random(len(detections)),
    )
