"""Synthetic COCO files with masks and keypoints, and pycocotools' figures for them."""

import copy
import io
from contextlib import redirect_stdout

import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def reference_figures(truth, results, kind):
    with redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = copy.deepcopy(truth)
        coco.createIndex()
        evaluation = COCOeval(coco, coco.loadRes(copy.deepcopy(results)), kind)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return [None if value == -1 else value for value in evaluation.stats.tolist()]


def drawn(polygons, image):
    rle = coco_mask.merge(coco_mask.frPyObjects(polygons, image["height"], image["width"]))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def plain(rle):
    pixels = coco_mask.decode(rle).ravel(order="F")
    edges = np.flatnonzero(np.diff(pixels, prepend=0))
    return {"size": rle["size"], "counts": np.diff([0, *edges, len(pixels)]).tolist()}


def _polygons(rng, image):
    """In up to three parts, which may cross themselves, each other and the image's edge."""
    centre = rng.uniform(-0.1, 1.1, 2) * (image["width"], image["height"])
    radius = rng.choice([3, 20, 50, 110])
    parts = []
    for _ in range(rng.choice([1, 1, 2, 3])):
        angles = np.sort(rng.uniform(0, 7, rng.integers(3, 12)))
        points = np.column_stack([np.cos(angles), np.sin(angles)]) * radius * rng.uniform(0.6, 1, (len(angles), 1))
        parts.append((centre + points + rng.normal(0, radius / 3, 2)).round(rng.choice([0, 2])).ravel().tolist())
    return parts


def _document(rng, images, categories, annotations):
    for number, annotation in zip(rng.permutation(len(annotations)).tolist(), annotations, strict=True):
        annotation["id"] = number + 1
    return {"info": {}, "licenses": [], "images": images, "categories": categories, "annotations": annotations}


def _images(rng, count):
    sizes = rng.integers(90, 260, (count, 2)).tolist()
    return [{"id": 3 * n + 1, "file_name": f"{n}.jpg", "width": w, "height": h} for n, (w, h) in enumerate(sizes)]


def mask_scene(seed, with_boxes, image_count=6):
    """Scores and overlaps tie. Some masks are empty, and some objects are crowds."""
    rng = np.random.default_rng(seed)
    images = _images(rng, image_count)
    annotations = []
    results = []
    for image in images:
        polygons = _polygons(rng, image)
        for _ in range(rng.integers(7)):
            polygons = polygons if rng.random() < 0.15 else _polygons(rng, image)
            keys = {"image_id": image["id"], "category_id": int(rng.integers(1, 3))}
            rle = drawn(polygons, image)
            crowd = int(rng.random() < 0.15)
            segmentation = plain(rle) if crowd else [polygons, polygons, rle][rng.integers(3)]
            box_and_area = {"bbox": coco_mask.toBbox(rle).tolist(), "area": float(coco_mask.area(rle))}
            annotations.append({**keys, **box_and_area, "iscrowd": crowd, "segmentation": segmentation})
            for noise in rng.choice([0, 0, 1, 3, 10], rng.integers(1, 5)):
                jittered = [(part + rng.normal(0, noise, len(part))).tolist() for part in polygons]
                rle = drawn([[-9, -9, -5, -9, -5, -5]] if rng.random() < 0.08 else jittered, image)
                result = {**keys, "score": round(rng.random(), 1), "segmentation": rle}
                if with_boxes:  # A stated box says nothing of the mask, and every form of mask may stand beside it.
                    result["bbox"] = rng.uniform(1, 130, 4).round(1).tolist()
                    result["segmentation"] = [rle, plain(rle), jittered][rng.integers(3)]
                results.append(result)
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    return _document(rng, images, categories, annotations), results


def keypoint_scene(seed, with_boxes, image_count=6):
    """Some people have no labelled point, and some are crowds."""
    rng = np.random.default_rng(seed)
    images = _images(rng, image_count)
    annotations = []
    results = []
    for image in images:
        keys = {"image_id": image["id"], "category_id": 1}
        for _ in range(rng.integers(1, 5)):
            box = np.append(rng.uniform(0, 100, 2), rng.uniform(20, 160, 2)).round(1)
            points = (box[:2] + box[2:] * rng.random((17, 2))).round()
            flags = rng.integers(3, size=17) * (rng.random() < 0.8)
            keypoints = np.column_stack([points * (flags > 0)[:, None], flags]).astype(int).ravel().tolist()
            box_and_area = {"bbox": box.tolist(), "area": round(box[2] * box[3] * 0.6, 2), "segmentation": []}
            counts = {"num_keypoints": int((flags > 0).sum()), "iscrowd": int(rng.random() < 0.1)}
            annotations.append({**keys, **box_and_area, **counts, "keypoints": keypoints})
            for noise in rng.choice([0, 2, 5, 20], rng.integers(1, 9)):
                predicted = np.column_stack([points + rng.normal(0, noise, (17, 2)), rng.random(17)]).round(2)
                result = {**keys, "score": round(rng.random(), 1), "keypoints": predicted.ravel().tolist()}
                results.append(result | ({"bbox": rng.uniform(1, 130, 4).round(1).tolist()} if with_boxes else {}))
    names = [f"point{number}" for number in range(17)]
    person = {"id": 1, "name": "person", "supercategory": "being", "keypoints": names, "skeleton": [[1, 2], [17, 3]]}
    return _document(rng, images, [person], annotations), results
