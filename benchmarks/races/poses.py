"""The ten keypoint figures from arrays, on synthetic people: as many as COCO's validation set has."""

import importlib
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import detbench
import peers
from racing import Bench, Contestant, Figures, Race
from workloads import Columns, records

IMAGES, PEOPLE_AN_IMAGE, DETECTIONS_A_PERSON, POINTS = 2_700, 4, 10, 17


def races(bench: Bench) -> Iterator[Race]:
    yield Race("keypoints from arrays", "poses", partial(from_arrays, bench), 2)


def synthetic_poses(image_count: int, seed: int) -> tuple[Columns, Columns]:
    rng = np.random.default_rng(seed)
    count = image_count * PEOPLE_AN_IMAGE
    size = rng.lognormal(4.3, 0.7, (count, 1)) * (0.5, 1)
    corner = rng.uniform(0, 450, (count, 2))
    points = corner[:, None] + rng.random((count, POINTS, 2)) * size[:, None]
    visibility = 2 * (rng.random((count, POINTS, 1)) < rng.choice([0, 0.7], (count, 1, 1), p=[0.4, 0.6]))
    truth = {
        "image_id": np.sort(rng.integers(1, image_count + 1, count)),
        "bbox": np.hstack([corner, size]).round(2),
        "keypoints": np.dstack([points.round() * (visibility > 0), visibility]).reshape(count, -1),
        "num_keypoints": np.count_nonzero(visibility, axis=(1, 2)),
        "area": size.prod(axis=1) / 2,
    }
    person = np.repeat(np.arange(count), DETECTIONS_A_PERSON)
    spread = rng.lognormal(-2, 1.2, (len(person), 1, 1))
    guesses = points[person] + rng.normal(0, spread, (len(person), POINTS, 2)) * size[person, None]
    detections = {
        "image_id": truth["image_id"][person],
        "keypoints": np.dstack([guesses.round(2), np.ones((len(person), POINTS))]).reshape(len(person), -1),
        "score": (rng.random(len(person)) / (1 + 10 * spread.ravel())).round(4),
    }
    return truth, detections


def from_arrays(bench: Bench) -> dict[str, Contestant]:
    """The peers get their ground truth loaded and their records made beforehand; ours is built within the time."""
    image_ids = range(1, (30 if bench.smoke else IMAGES) + 1)
    truth, detections = synthetic_poses(len(image_ids), bench.seed)

    def dataset(side: Columns, **more: object) -> detbench.Dataset:
        keypoints = side["keypoints"].reshape(-1, POINTS, 3)
        label = np.ones(len(keypoints), dtype=np.int64)
        return detbench.Dataset.from_arrays(image=side["image_id"], label=label, keypoints=keypoints, **more)

    def ours() -> Figures:
        objects = dataset(truth, boxes=truth["bbox"], box_format="xywh", area=truth["area"], all_images=image_ids)
        detected = dataset(detections, score=detections["score"])
        return list(detbench.evaluate(objects, detected, geometry="keypoints")["coco"].values())

    def write_truth(path: Path) -> None:
        rows = enumerate(records(truth), 1)
        document = {
            "images": [{"id": key, "width": 640, "height": 640} for key in image_ids],
            "categories": [{"id": 1, "name": "person"}],
            "annotations": [row | {"id": number, "category_id": 1, "iscrowd": 0} for number, row in rows],
        }
        path.write_text(json.dumps(document))

    def theirs(name: str, objects) -> Figures:
        _, module, evaluator = peers.LIKE_PYCOCOTOOLS[name]
        loaded = objects.loadRes(list(map(dict, results)))  # It may add keys.
        return peers.finish(getattr(importlib.import_module(module), evaluator)(objects, loaded, "keypoints"), 100)

    truth_file = bench.made("poses-truth.json", write_truth)
    results = [row | {"category_id": 1} for row in records(detections)]
    fast_peers = {name: partial(theirs, name, peers.load_truth(name, truth_file)) for name in ("hotcoco", "ultrafast")}
    return {"detbench": ours, **fast_peers}
