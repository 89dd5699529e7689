"""Workloads of masks and keypoints. The detections are synthetic, but the masks have real objects' outlines."""

import json
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask

from workloads import records

OUTLINES = "coco-val2017-500-yolov8n/instances_val2017_subset.json"
MASKS_AN_IMAGE = 100
POSES_AN_IMAGE = 20
POINTS = 17


def mask_truth(data: Path, image_count: int) -> dict:
    """COCO's own annotations, repeated until there are so many images."""
    real = json.loads((data / OUTLINES).read_text())
    of_image = _by_image(real)
    images = []
    annotations = []
    for number in range(image_count):
        image = real["images"][number % len(real["images"])]
        images.append(image | {"id": number + 1, "file_name": f"{number + 1:012}.jpg"})
        for annotation in of_image[image["id"]]:
            annotations.append(annotation | {"id": len(annotations) + 1, "image_id": number + 1})
    return {"info": {}, "images": images, "categories": real["categories"], "annotations": annotations}


def _by_image(truth: dict) -> dict[int, list[dict]]:
    of_image = {image["id"]: [] for image in truth["images"]}
    for annotation in truth["annotations"]:
        of_image[annotation["image_id"]].append(annotation)
    return of_image


def mask_results(truth: dict, seed: int) -> list[dict]:
    """A good guess at most objects. Of the rest, three in four are looser ones, and one is another image's object."""
    rng = np.random.default_rng(seed)
    class_ids = [category["id"] for category in truth["categories"]]
    everything = [annotation for annotation in truth["annotations"] if not annotation["iscrowd"]]
    of_image = _by_image(truth)
    results = []
    for image in truth["images"]:
        objects = [annotation for annotation in of_image[image["id"]] if not annotation["iscrowd"]]
        for turn in range(MASKS_AN_IMAGE):
            is_good = turn < len(objects) and rng.random() < 0.85
            is_clutter = not objects or (not is_good and rng.random() < 0.25)
            is_confused = rng.random() < (0.08 if is_good else 0.35)
            source = everything[rng.integers(len(everything))] if is_clutter else objects[turn % len(objects)]
            error = rng.lognormal(-2.6 if is_good else -1, 0.5)
            rle = _moved(source, image, error, rng)
            logit = 1.3 * rng.normal() - np.log(error) - 2 - 2 * (not is_good) - is_clutter - is_confused
            results.append(
                {
                    "image_id": image["id"],
                    "category_id": class_ids[rng.integers(len(class_ids))] if is_confused else source["category_id"],
                    "bbox": coco_mask.toBbox(rle).tolist(),
                    "score": round(1 / (1 + np.exp(-logit)), 5),
                    "segmentation": {"size": rle["size"], "counts": rle["counts"].decode()},
                }
            )
    return results


def _moved(annotation: dict, image: dict, error: float, rng: np.random.Generator) -> dict:
    corner, size = np.reshape(annotation["bbox"], (2, 2))
    centre = corner + size / 2
    new_centre = (centre + rng.normal(size=2) * error * size / 2).clip(0, (image["width"], image["height"]))
    scale = np.exp(rng.normal(size=2) * min(error, 1) / 2)
    parts = [(np.reshape(part, (-1, 2)) - centre) * scale + new_centre for part in annotation["segmentation"]]
    polygons = [part.ravel().tolist() for part in parts]
    return coco_mask.merge(coco_mask.frPyObjects(polygons, image["height"], image["width"]))


def poses(image_count: int, seed: int) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Ground truth and detections, as `from_arrays` takes them. Two people in five have no labelled point."""
    rng = np.random.default_rng(seed)
    per_image = rng.geometric(0.25, image_count)
    count = int(per_image.sum())
    size = (rng.lognormal(np.log(110), 0.6, (count, 1)) * (0.6, 1.2)).clip(5, 470)
    boxes = np.hstack([rng.random((count, 2)) * ((640, 480) - size), size]).round(2)
    points = (boxes[:, None, :2] + size[:, None] * rng.random((count, POINTS, 2))).round()
    flags = rng.choice(3, (count, POINTS, 1), p=[0.3, 0.1, 0.6]) * (rng.random((count, 1, 1)) < 0.6)
    truth = {
        "image": np.repeat(np.arange(1, image_count + 1), per_image),
        "label": np.ones(count, dtype=np.int64),
        "boxes": boxes,
        "area": (size.prod(axis=1) * rng.uniform(0.4, 0.7, count)).round(2),
        "keypoints": np.dstack([points * (flags > 0), flags]),
    }
    image, turn = np.divmod(np.arange(image_count * POSES_AN_IMAGE), POSES_AN_IMAGE)
    source = (np.cumsum(per_image) - per_image)[image] + turn % per_image[image]
    error = rng.lognormal(np.where(turn < per_image[image], -3.3, -1.7), 0.6)
    guesses = points[source] + rng.normal(size=(len(image), POINTS, 2)) * error[:, None, None] * size[source, None]
    detections = {
        "image": image + 1,
        "label": np.ones(len(image), dtype=np.int64),
        "boxes": np.hstack([guesses.min(axis=1), np.ptp(guesses, axis=1)]).round(3),
        "score": (1 / (1 + np.exp(rng.normal(size=len(image)) + np.log(error) + 3))).round(5),
        "keypoints": np.dstack([guesses, rng.random((len(image), POINTS))]).round(3),
    }
    return truth, detections


def pose_records(side: dict[str, np.ndarray]) -> list[dict]:
    columns = {"image_id": side["image"], "category_id": side["label"], "bbox": side["boxes"]}
    keypoints = side["keypoints"].reshape(-1, 3 * POINTS)
    if "score" in side:
        columns |= {"score": side["score"], "keypoints": keypoints}
    else:
        columns |= {"id": np.arange(1, len(keypoints) + 1), "area": side["area"]}
        columns |= {"iscrowd": 0 * side["label"], "keypoints": keypoints.astype(int)}
        columns["num_keypoints"] = np.count_nonzero(keypoints[:, 2::3], axis=1)
    return records(columns)


def pose_truth(truth: dict[str, np.ndarray]) -> dict:
    ids = np.unique(truth["image"]).tolist()
    images = [{"id": key, "file_name": f"{key:012}.jpg", "width": 640, "height": 480} for key in ids]
    person = {"id": 1, "name": "person", "keypoints": [f"point_{number}" for number in range(POINTS)]}
    return {"info": {}, "images": images, "categories": [person], "annotations": pose_records(truth)}
