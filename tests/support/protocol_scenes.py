"""Seeded synthetic inputs for the ultralytics, lvis and open-images metrics, as COCO records."""

import json
from pathlib import Path

import numpy as np

from scenes import awkward_scene, street_scene

RECORDED = Path(__file__).parent / "recorded"
ULTRALYTICS_SEEDS = range(24)
LVIS_SEEDS = range(24)


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text())


def ultralytics_scene(seed):
    """Without what Ultralytics leaves to an unstable sort (equal scores) or removes on loading (duplicates, flags)."""
    rng = np.random.default_rng(seed)
    truth, results = [street_scene, awkward_scene, _threshold_scene, _dense_scene][seed % 4](seed)
    distinct = {
        (annotation["image_id"], annotation["category_id"], *annotation["bbox"]): annotation
        for annotation in truth["annotations"]
    }
    truth["annotations"] = [annotation | {"iscrowd": 0, "difficult": 0} for annotation in distinct.values()]
    scores = np.sort(rng.choice(100_000, len(results), replace=False)) / 100_000
    by_score = sorted(results, key=lambda detection: detection["score"])
    for detection, score in zip(by_score, scores.tolist(), strict=True):
        detection["score"] = score
    return truth, results


def _threshold_scene(seed):
    """Every IoU lies on a threshold, but for rounding."""
    rng = np.random.default_rng(seed)
    truth, _ = street_scene(seed, images=30)
    results = []
    for annotation in truth["annotations"]:
        left, top, width, height = annotation["bbox"]
        share = int(rng.choice([50, 50, 50, *range(55, 100, 5)])) / 100
        width = width * share if rng.random() < 0.5 else width / share
        results.append(annotation | {"bbox": [left, top, width, height], "score": rng.random()})
    return truth, results


def _dense_scene(seed):
    """Objects overlap, so that a detection's best object is often taken while its second best is free."""
    rng = np.random.default_rng(seed)

    def record():
        box = [*rng.uniform(0, 25, 2).tolist(), *rng.uniform(50, 70, 2).tolist()]
        return {"image_id": int(rng.integers(3)), "category_id": int(rng.integers(2)), "bbox": box}

    truth = {
        "images": [{"id": key} for key in range(3)],
        "categories": [{"id": key, "name": f"class{key}"} for key in range(2)],
        "annotations": [record() | {"area": 1} for _ in range(30)],
    }
    return truth, [record() | {"score": rng.random()} for _ in range(45)]


def lvis_scene(seed):
    """Also gives the `max_detections` of an image."""
    rng = np.random.default_rng(seed)
    truth, results = awkward_scene(seed, most_boxes=40) if seed % 3 else street_scene(seed, images=20, clutter=6)
    class_ids = [category["id"] for category in truth["categories"]]
    for category in truth["categories"]:
        category["frequency"] = "rcf"[rng.integers(3)]
    for image in truth["images"]:
        boxed = {
            annotation["category_id"] for annotation in truth["annotations"] if annotation["image_id"] == image["id"]
        }
        image["neg_category_ids"] = [key for key in class_ids if key not in boxed and rng.random() < 0.5]
        image["not_exhaustive_category_ids"] = [key for key in class_ids if key in boxed and rng.random() < 0.3]
    for annotation in truth["annotations"]:
        annotation["ignore"] = int(rng.random() < 0.1)
        annotation["area"] *= rng.random() > 0.05
    return truth, results, 300 if seed % 2 else 7


def lvis_detections(truth):
    """For any LVIS ground truth: near copies of objects, and clutter that takes some images past 300 detections."""
    rng = np.random.default_rng(0)
    class_ids = [category["id"] for category in truth["categories"]]
    results = []
    for annotation in truth["annotations"]:
        for _ in range(rng.integers(4)):
            box = annotation["bbox"] + rng.normal(0, 0.08, 4) * (annotation["bbox"][2:] * 2)
            keys = {key: annotation[key] for key in ("image_id", "category_id")}
            results.append(keys | {"bbox": box.round(2).tolist(), "score": round(rng.random(), 2)})
    for image in truth["images"]:
        choices = [*image["neg_category_ids"], *image["not_exhaustive_category_ids"], *rng.choice(class_ids, 20)]
        count = rng.choice([10, 40, 350], p=[0.6, 0.3, 0.1])
        columns = rng.choice(choices, count), rng.uniform(1, 200, (count, 4)).round(2), rng.random(count).round(2) * 0.6
        results += [
            {"image_id": image["id"], "category_id": label, "bbox": box, "score": score}
            for label, box, score in zip(*(column.tolist() for column in columns), strict=True)
        ]
    return truth, results
