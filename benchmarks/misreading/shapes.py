"""Public masks, keypoints and rotated boxes: the mistakes that they invite, and synthetic poor detectors."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import detbench
from detbench import Dataset
from detbench.check.pairing import align
from detbench.schema.origin import Origin, ReadOptions
from detbench.schema.shapes.keypoints import Keypoints
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.masks.runs import runs_of_bitmaps
from detbench.schema.shapes.rotated import RotatedBoxes
from misreading.scenes import Scene

MOST_BITMAPS = 150  # Masks are changed as bitmaps, which is slow.


def shape_scenes(data: Path) -> dict[str, Scene]:
    sources: dict[str, tuple[str, str, str, dict[str, Any]]] = {
        "masks-pennfudan": ("mask", "gt.json", "predictions.json", {}),
        "masks-roboflow": ("mask", "gt.json", "predictions.json", {}),
        "coco-val2017-yolact-masks": ("mask", "gt.json", "yolact_base_segm.json", {}),
        "coco-val2014-100-fake": (
            "mask",
            "instances_val2014_100.json",
            "instances_val2014_fakesegm100_results.json",
            {},
        ),
        "keypoints-coco": ("keypoints", "gt.json", "predictions.json", {}),
        "keypoints-crowdpose": ("keypoints", "gt.json", "predictions.json", {}),
        "dota-4img": ("rotated", "xywha_gt.json", "xywha_predictions.json", {"angles": "degrees-ccw"}),
    }
    scenes = {
        name: _scene(*(detbench.load(data / name / file, geometry=geometry, **options) for file in files))
        for name, (geometry, *files, options) in sources.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        sides = [Path(folder, name) for name in ("labelTxt", "detections")]
        for side in sides:
            shutil.unpack_archive(data / "dota-val" / f"{side.name}.zip", side)
        scenes["dota-val"] = _scene(*(detbench.load(side, geometry="rotated") for side in sides))
    return scenes


def _scene(truth: Dataset, detections: Dataset) -> Scene:
    pair, _ = align(truth, detections, checks=False)
    sides = (pair.truth, pair.detections)
    options = ReadOptions(angles=truth.origin.options.angles, missing_shapes="drop")
    return Scene(*(replace(side, origin=Origin(options=options)) for side in sides))


def _with_shapes(dataset: Dataset, shapes: Any) -> Dataset:
    (name,) = dataset.shapes
    return replace(dataset, shapes={name: shapes}, boxes=shapes.enclosing() if dataset.boxes_derived else dataset.boxes)


def _detecting(scene: Scene, shapes: Any) -> Scene:
    return Scene(scene.truth, _with_shapes(scene.detections, shapes))


def _with_points(scene: Scene, xy: np.ndarray) -> Scene:
    return _detecting(scene, Keypoints(np.dstack([xy, scene.detections.shapes["keypoints"].values[:, :, 2]])))


def _with_angles(dataset: Dataset, change: Callable[[np.ndarray], np.ndarray], angles: Any = "radians-cw") -> Dataset:
    """`change` turns radians into the numbers that are then read as `angles`."""
    numbers = dataset.shapes["rotated"].to_numbers("radians-cw").copy()
    numbers[:, 4] = change((numbers[:, 4] + np.pi / 2) % np.pi - np.pi / 2)
    changed = _with_shapes(dataset, RotatedBoxes.of_numbers(numbers, angles))
    return replace(changed, origin=Origin(options=ReadOptions(angles=angles)))


def _with_bitmaps(scene: Scene, change: Callable[[np.ndarray], np.ndarray]) -> Scene:
    """On the first images only."""
    counts = np.cumsum(np.bincount(scene.detections.image, minlength=len(scene.truth.images)))
    scene = scene.on_images(np.arange(min(np.searchsorted(counts, MOST_BITMAPS) + 1, len(counts))))
    masks = scene.detections.shapes["mask"]
    changed = []
    for row, (width, height) in enumerate(masks.size):
        runs = masks.take(np.array([row])).runs()
        edges = np.column_stack([runs.start, runs.stop]).ravel()
        pixels = np.repeat(np.arange(len(edges) + 1) % 2 == 1, np.diff([0, *edges, width * height]))
        bitmap = change(pixels.reshape(width, height).T)
        changed.append(Masks.of_runs(runs_of_bitmaps(bitmap[None]), np.array([bitmap.shape[::-1]])))
    return _detecting(scene, changed[0].concat(changed[1:]))


def _resized(bitmap: np.ndarray, height: int, width: int) -> np.ndarray:
    return bitmap[np.arange(height) * bitmap.shape[0] // height][:, np.arange(width) * bitmap.shape[1] // width]


def _with_padding(bitmap: np.ndarray) -> np.ndarray:
    spare = (max(bitmap.shape) - np.array(bitmap.shape)) // 2
    return _resized(np.pad(bitmap, spare[:, None]), *bitmap.shape)


def shape_mistakes(scene: Scene) -> Iterator[tuple[str, str, Scene]]:
    """The kind of mistake, the code that names it, and the input that has it."""
    truth = scene.truth
    detections = scene.detections
    if not len(detections):
        return
    if "rotated" in detections.shapes:
        code = "misread-angles"
        yield "Angles mirrored", code, Scene(truth, _with_angles(detections, np.negative))
        yield "Angles mirrored", code, Scene(_with_angles(truth, np.negative), detections)
        for change, angles in ((np.degrees, "radians-cw"), (np.positive, "degrees-cw"), (np.negative, "degrees-cw")):
            wrong_truth, wrong_detections = (_with_angles(side, change, angles) for side in (truth, detections))
            yield "Angle unit", code, Scene(truth, wrong_detections)
            yield "Angle unit", code, Scene(wrong_truth, detections)
            yield "Angle unit, both sides", code, Scene(wrong_truth, wrong_detections)
    elif "keypoints" in detections.shapes:
        xy = detections.shapes["keypoints"].values[:, :, :2]
        sizes = detections.images.known_sizes()[detections.image, None]
        yield "Keypoints as fractions", "misread-keypoints", _with_points(scene, xy / sizes)
        yield "Keypoints' x and y exchanged", "misread-keypoints", _with_points(scene, xy[:, :, ::-1])
        yield "Keypoints at the input size", "misread-input-size", _with_points(scene, xy / sizes * 256)
        boxed = Scene(truth, replace(detections, boxes_derived=False))
        corner = detections.boxes.to("xywh")[:, None, :2]
        yield "Keypoints counted from the box", "misread-keypoints", _with_points(boxed, xy - corner)
    else:
        yield "Masks at the input size", "mask-size", _with_bitmaps(scene, lambda bitmap: _resized(bitmap, 160, 160))
        yield (
            "Masks along the rows",
            "misread-masks",
            _with_bitmaps(scene, lambda bitmap: bitmap.reshape(bitmap.shape[::-1]).T),
        )
        yield "Masks resized with padding", "misread-input-size", _with_bitmaps(scene, _with_padding)


def poor_shape_detectors(whole: Scene, rng: np.random.Generator, rounds: int) -> Iterator[tuple[str, Scene]]:
    """Input that is read rightly, and so must get its score."""
    yield "As published", whole
    for round_number in range(rounds):
        scene = whole.some_images([1, 1, 2, 3, 3, 5, 10, 20, 30, 60][round_number % 10], rng)
        if not (count := len(scene.detections)):
            continue
        yield "Subset", scene
        yield "Cautious", scene.detecting(scene.scores >= np.quantile(scene.scores, 1 - rng.random() ** 2))
        yield "Finds a random few", scene.detecting(rng.random(count) < rng.random() ** 2)
        (shapes,) = scene.detections.shapes.values()
        if isinstance(shapes, RotatedBoxes):
            noise = rng.normal(0, rng.choice([0.1, 0.3]), count)
            yield "Weak", Scene(scene.truth, _with_angles(scene.detections, noise.__add__))
            yield "Untrained", Scene(scene.truth, _with_angles(scene.detections, (10 * noise).__add__))
            yield "Untrained", Scene(scene.truth, _with_angles(scene.detections, (noise / 50).__mul__))
        elif isinstance(shapes, Keypoints):
            xy = shapes.values[:, :, :2]
            extent = np.ptp(xy, axis=1, keepdims=True)
            yield "Weak", _with_points(scene, xy + rng.normal(0, rng.choice([0.05, 0.15, 0.3]), xy.shape) * extent)
            yield "Points left at (0, 0)", _with_points(scene, xy * (rng.random(xy.shape[:2]) < 0.7)[:, :, None])
            yield "Untrained", _with_points(scene, xy.min(axis=1, keepdims=True) + rng.random(xy.shape) * extent)
        elif round_number % 3 == 0:
            yield "Weak", _with_bitmaps(scene, lambda bitmap: np.roll(bitmap, rng.integers(-30, 30, 2), axis=(0, 1)))
            yield "Some masks empty", _with_bitmaps(scene, lambda bitmap: bitmap & (rng.random() < 0.5))
        else:
            same_size = np.lexsort((rng.random(count), scene.detections.image))
            yield "Untrained", _detecting(scene, shapes.take(same_size[np.argsort(np.argsort(scene.detections.image))]))
