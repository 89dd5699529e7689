"""A synthetic COCO dataset and results, and what pycocotools makes of them."""

import copy

import numpy as np
import pytest
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detbench import InputError

WIDTH = 200
HEIGHT = 120
NAMES = {1: "cat", 2: "dog"}


def bitmap(box):
    left, top, width, height = map(int, box)
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8, order="F")
    pixels[top : top + height, left : left + width // 2] = 1
    return pixels


def scene(image_count=8):
    """The last image has no objects. Masks are as `mask.encode` gives them, with bytes."""
    random = np.random.default_rng(3)
    images = [
        {"id": key, "file_name": f"p{key}.jpg", "width": WIDTH, "height": HEIGHT, "weather": ["rain", "sun"][key % 2]}
        for key in range(1, image_count + 1)
    ]
    annotations = []
    results = []
    for image_id in range(1, image_count):
        for _ in range(3):
            box = [*random.integers(5, 60, 2).tolist(), *random.integers(20, 50, 2).tolist()]
            detected_box = (box + random.integers(-3, 4, 4)).tolist()
            keys = {"image_id": image_id, "category_id": int(random.integers(1, 3))}
            truth_fields = {"id": len(annotations) + 1, "area": box[2] * box[3], "iscrowd": 0}
            annotations.append({**keys, **truth_fields, "bbox": box, "segmentation": rle.encode(bitmap(box))})
            score = int(random.integers(1, 1024)) / 1024
            mask = rle.encode(bitmap(detected_box))
            results.append({**keys, "bbox": detected_box, "score": score, "segmentation": mask})
    categories = [{"id": key, "name": name} for key, name in NAMES.items()]
    return {"info": {}, "images": images, "annotations": annotations, "categories": categories}, results


def indexed(document, kind=COCO):
    coco = kind()
    coco.dataset = copy.deepcopy(document)
    coco.createIndex()
    return coco


def reference_ap(document, results, iou_type="bbox", image_ids=None):
    truth = indexed(document)
    evaluation = COCOeval(truth, truth.loadRes(copy.deepcopy(results)), iou_type)
    evaluation.params.imgIds = image_ids or evaluation.params.imgIds
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert 0 < evaluation.stats[0] < 1
    return evaluation.stats[0]


def of_image(records, image):
    return [record for record in records if record["image_id"] == image["id"]]


def corners(records):
    boxes = np.array([record["bbox"] for record in records], dtype=np.float32).reshape(-1, 4)
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def error_of(function, *args, **kwargs):
    with pytest.raises(InputError) as caught:
        function(*args, **kwargs)
    return caught.value


TRUTH, RESULTS = scene()
