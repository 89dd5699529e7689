"""Independent answers: the real pycocotools, and the VOC devkit's rules as plain loops."""

import copy
import io
from contextlib import redirect_stdout

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def pycocotools_eval(truth, results, **params):
    with redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = copy.deepcopy(truth)
        coco.createIndex()
        evaluation = COCOeval(coco, coco.loadRes(copy.deepcopy(results)), "bbox")
        vars(evaluation.params).update(params)
        evaluation.evaluate()
        evaluation.accumulate()
        if len(evaluation.params.maxDets) >= 3:
            evaluation.summarize()
    return evaluation


def pycocotools_figures(truth, results, **params):
    return [None if value == -1 else value for value in pycocotools_eval(truth, results, **params).stats.tolist()]


def voc_iou(first, second, pixel):
    width = min(first[2], second[2]) - max(first[0], second[0]) + pixel
    height = min(first[3], second[3]) - max(first[1], second[1]) + pixel
    if width <= 0 or height <= 0:
        return 0.0
    areas = [(box[2] - box[0] + pixel) * (box[3] - box[1] + pixel) for box in (first, second)]
    return width * height / (areas[0] + areas[1] - width * height)


def voc_ap(objects, detections, eleven_point, iou=0.5, inclusive_pixels=True, strict_iou=False):
    """One class. Objects are (image, corners, difficult); detections are (image, corners, score)."""
    object_count = sum(not difficult for _, _, difficult in objects)
    if not object_count:
        return None
    matched = set()
    points = []
    tp_and_fp = 0
    for image, box, _ in sorted(detections, key=lambda detection: -detection[2]):
        best = None
        best_iou = 0.0
        for index, (object_image, object_box, _) in enumerate(objects):
            if object_image == image and (overlap := voc_iou(box, object_box, int(inclusive_pixels))) > best_iou:
                best = index
                best_iou = overlap
        if best_iou > iou or (best_iou == iou and not strict_iou):
            if objects[best][2]:
                continue
            matched.add(best)
        tp_and_fp += 1
        points.append((len(matched) / object_count, len(matched) / tp_and_fp))

    def envelope(recall):
        return max((precision for point_recall, precision in points if point_recall >= recall), default=0.0)

    if eleven_point:
        return sum(envelope(recall) for recall in np.arange(0, 1.1, 0.1)) / 11
    return sum(envelope(tp / object_count) for tp in range(1, len(matched) + 1)) / object_count
