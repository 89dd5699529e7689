"""Seeded synthetic poses, masks and rotated boxes for the metrics' tests, as COCO records."""

import numpy as np
from pycocotools import mask

from scenes import street_scene

SHAPE_SEEDS = range(8)
WIDTH = 200
HEIGHT = 150


def _document(annotations, class_count=2):
    return {
        "images": [{"id": key, "width": WIDTH, "height": HEIGHT} for key in range(1, 5)],
        "categories": [{"id": key, "name": f"class{key}"} for key in range(1, class_count + 1)],
        "annotations": [annotation | {"id": number} for number, annotation in enumerate(annotations, 1)],
    }


def _image_and_class(rng):
    return {"image_id": int(rng.integers(1, 4)), "category_id": int(rng.choice([1, 1, 1, 2]))}


def _tied_score(rng):
    return float(rng.choice([0.9, 0.5, rng.random(), rng.random()]))


def pose_scene(seed, point_count=17, with_boxes=True):
    """People who overlap or repeat, crowds, unlabelled points, stale counts, and more than 20 detections an image."""
    rng = np.random.default_rng(seed)
    annotations = []
    results = []
    for _ in range(14):
        size = rng.choice([20, 50, 90, 140]) * rng.uniform(0.8, 1.2, 2)
        corner = rng.uniform(0, 50, 2)
        points = corner + rng.random((point_count, 2)) * size
        visibility = rng.integers(1, 3, point_count) * (rng.random(point_count) < rng.choice([0, 0.3, 0.8, 1, 1]))
        annotation = _image_and_class(rng) | {
            "bbox": [*corner.round(1).tolist(), *size.round(1).tolist()],
            "keypoints": np.column_stack([points.round() * (visibility > 0)[:, None], visibility]).ravel().tolist(),
            "num_keypoints": int(np.count_nonzero(visibility) if rng.random() < 0.8 else rng.choice([0, 3])),
            "area": float(size.prod() * rng.uniform(0.3, 0.8)),
            "iscrowd": int(rng.random() < 0.12),
        }
        annotations += [annotation] * rng.choice([1, 2], p=[0.85, 0.15])
        for _ in range(rng.choice([0, 1, 2, 3, 16])):
            predicted = points + rng.normal(0, rng.choice([0.005, 0.02, 0.04, 0.1]), points.shape) * size
            result = {key: annotation[key] for key in ("image_id", "category_id")}
            result |= {"keypoints": np.column_stack([predicted.round(2), rng.random(point_count)]).ravel().tolist()}
            box = np.multiply(annotation["bbox"], rng.uniform(0.6, 1.4)).round(1).tolist()
            results.append(result | {"score": _tied_score(rng)} | ({"bbox": box} if with_boxes else {}))
    return _document(annotations), results


def mask_scene(seed, with_boxes=True):
    """Polygons in one or two parts and partly off the image, crowds as RLE, and detections that are empty."""
    rng = np.random.default_rng(seed)

    def encoded(polygons):
        rle = mask.merge(mask.frPyObjects([polygon.ravel().tolist() for polygon in polygons], HEIGHT, WIDTH))
        return rle | {"counts": rle["counts"].decode()}

    annotations = []
    results = []
    for _ in range(12):
        radius = rng.choice([10, 25, 70])
        angle = np.sort(rng.uniform(0, 2 * np.pi, 9))
        outline = rng.uniform(20, 130, 2) + radius * np.column_stack([np.cos(angle), np.sin(angle)])
        polygons = [outline.round(2), (outline[::3] + radius).round(2)][: rng.integers(1, 3)]
        rle = encoded(polygons)
        is_crowd = int(rng.random() < 0.15)
        keys = _image_and_class(rng)
        annotation = {"bbox": mask.toBbox(rle).tolist(), "area": float(mask.area(rle)), "iscrowd": is_crowd}
        shape = rle if is_crowd else [polygon.ravel().tolist() for polygon in polygons]
        annotations.append(keys | annotation | {"segmentation": shape})
        for _ in range(rng.integers(5)):
            spread = rng.choice([0, 0.02, 0.06, 0.3]) * radius
            off_image = 1000 * (rng.random() < 0.1)
            predicted = encoded([polygon + rng.normal(off_image, spread, polygon.shape) for polygon in polygons])
            box = {"bbox": annotation["bbox"]} if with_boxes else {}
            results.append(keys | box | {"segmentation": predicted, "score": _tied_score(rng)})
    return _document(annotations), results


def lvis_mask_scene(seed):
    """Also gives max_detections, the limit for one image."""
    rng = np.random.default_rng(seed)
    truth, results = mask_scene(seed, with_boxes=seed % 2)
    for category, frequency in zip(truth["categories"], "fr", strict=True):
        category["frequency"] = frequency
    for image in truth["images"]:
        image["neg_category_ids"] = []
        image["not_exhaustive_category_ids"] = [1] if rng.random() < 0.3 else []
    for annotation in truth["annotations"]:
        del annotation["iscrowd"]
    return truth, results, 300 if seed % 4 < 2 else 6


def _with_distinct_scores(results, rng):
    scores = rng.choice(100_000, len(results), replace=False) / 100_000
    return [result | {"score": score} for result, score in zip(results, scores.tolist(), strict=True)]


def ultralytics_pose_scene(seed):
    """Without equal scores, duplicates or crowds. COCO's skeleton, another with its `sigmas`, or another without."""
    rng = np.random.default_rng(seed)
    truth, results = pose_scene(seed, point_count=[17, 17, 5, 5][seed % 4])
    distinct = {tuple(annotation["bbox"]): annotation | {"iscrowd": 0} for annotation in truth["annotations"]}
    truth["annotations"] = list(distinct.values())
    if seed % 4 == 3:
        truth["sigmas"] = rng.uniform(0.02, 0.1, 5).tolist()
    return truth, _with_distinct_scores(results, rng)


def ultralytics_rotated_scene(seed):
    """Records with `corners`. The objects are not quite rectangles, as in DOTA.

    They are trapezoids: around other quadrilaterals, two rectangles may be equally small, and rounding picks OpenCV's.
    """
    rng = np.random.default_rng(seed)
    truth, results = street_scene(seed, images=12, classes=2, noise=0.12)
    for record in (*truth["annotations"], *results):
        left, top, width, height = record["bbox"]
        is_detection = "score" in record
        angle = record.get("id", 0) + is_detection * rng.normal(0, 0.2)
        rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        top_side = 1 if is_detection else rng.uniform(0.9, 1)
        corners = np.array([(-top_side, -1), (top_side, -1), (1, 1), (-1, 1)]) * (width / 2, height / 2) @ rotation
        corners += (left + width / 2, top + height / 2)
        record["corners"] = corners.tolist()
    return truth, _with_distinct_scores(results, rng)
