"""Synthetic scenes for `detbench.cocoapi`, and the ways in which people call pycocotools."""

import copy
import io
import pickle
from contextlib import redirect_stdout
from types import SimpleNamespace

import numpy as np
from pycocotools import mask

from detbench_metrics.protocols.coco import original
from scenes import awkward_scene

REAL = SimpleNamespace(COCO=original.COCO, COCOeval=original.COCOeval)
SIDE = 96


def scene(seed, iou_type, points=17):
    """An awkward scene, with shapes inside its boxes. Under odd seeds, results with shapes state no boxes."""
    truth, results = awkward_scene(seed)
    rng = np.random.default_rng(seed)
    for image in truth["images"]:
        image |= {"width": SIDE + 8, "height": SIDE}
    if iou_type == "bbox":
        return truth, results
    layout = rng.random((points, 2))
    for record in [*truth["annotations"], *results]:
        left, top, width, height = record["bbox"]
        is_result = "score" in record
        if iou_type == "segm":
            polygon = [[left, top, left + width, top, left + width, top + height, left + width / 3, top + height]]
            encoded = mask.frPyObjects(polygon, SIDE, SIDE + 8)[0]
            encoded["counts"] = encoded["counts"].decode()
            record["segmentation"] = encoded if is_result or record["iscrowd"] else polygon
        else:
            position = (left, top) + (layout + rng.normal(0, 0.03, layout.shape)) * (width, height)
            visibility = rng.integers(0, 3, points) * (rng.random() < 0.8)
            record["keypoints"] = np.column_stack([position, visibility]).ravel().tolist()
            if not is_result:
                record["num_keypoints"] = int(np.count_nonzero(visibility))
        if is_result and seed % 2:
            del record["bbox"]
    return truth, results


def indexed(api, dataset):
    coco = api.COCO()
    coco.dataset = copy.deepcopy(dataset)
    coco.createIndex()
    return coco


def prepared(api, truth, results, iou_type="bbox", **params):
    """`truth` and `results` are paths, or what the files would hold."""
    objects = api.COCO(truth) if isinstance(truth, str) else indexed(api, truth)
    evaluation = api.COCOeval(objects, objects.loadRes(copy.deepcopy(results)), iou_type)
    vars(evaluation.params).update(copy.deepcopy(params))
    return evaluation


def finished(evaluation, evaluate=True):
    """Also keeps the printed summary, as `printed`."""
    if evaluate:
        evaluation.evaluate()
    evaluation.accumulate()
    with redirect_stdout(io.StringIO()) as output:
        evaluation.summarize()
    evaluation.printed = output.getvalue()
    return evaluation


def scored(api, *inputs, **params):
    return finished(prepared(api, *inputs, **params))


def assert_same(actual, reference):
    assert actual.stats.tolist() == reference.stats.tolist()
    assert actual.printed == reference.printed
    assert actual.eval["counts"] == reference.eval["counts"]
    for name in ("precision", "recall", "scores"):
        np.testing.assert_array_equal(actual.eval[name], reference.eval[name], err_msg=name, strict=True)


def in_steps(evaluation):
    """What older copies of torchvision's file do in place of `evaluate`."""
    params = evaluation.params
    evaluation._prepare()
    overlaps_of = evaluation.computeOks if params.iouType == "keypoints" else evaluation.computeIoU
    evaluation.ious = {(image, label): overlaps_of(image, label) for image in params.imgIds for label in params.catIds}
    evaluation.evalImgs = [
        evaluation.evaluateImg(image, label, size_range, params.maxDets[-1])
        for label in params.catIds
        for size_range in params.areaRng
        for image in params.imgIds
    ]


def batch_by_batch(api, truth, results, iou_type, ranks, evaluate=lambda evaluation: evaluation.evaluate()):
    """torchvision's pattern. `ranks` holds, for each rank, its batches of image ids."""
    sent = []
    for batches in ranks:
        evaluation = api.COCOeval(copy.deepcopy(truth), iouType=iou_type)
        parts = []
        for batch in batches:
            on_batch = [copy.deepcopy(result) for result in results if result["image_id"] in batch]
            evaluation.cocoDt = api.COCO.loadRes(evaluation.cocoGt, on_batch) if on_batch else api.COCO()
            evaluation.params.imgIds = list(np.unique(batch))
            evaluate(evaluation)
            parts.append(np.asarray(evaluation.evalImgs).reshape(-1, len(evaluation.params.areaRng), len(batch)))
        sent.append(pickle.dumps(([key for batch in batches for key in sorted(batch)], np.concatenate(parts, 2))))
    image_ids, entries = zip(*map(pickle.loads, sent), strict=True)
    image_ids, first = np.unique(np.concatenate(image_ids), return_index=True)
    evaluation.evalImgs = list(np.concatenate(entries, 2)[..., first].flatten())
    evaluation.params.imgIds = list(image_ids)
    evaluation._paramsEval = copy.deepcopy(evaluation.params)
    return finished(evaluation, evaluate=False)


def add_lvis_lists(truth):
    for category, frequency in zip(truth["categories"], "rcf", strict=True):
        category["frequency"] = frequency
    for image in truth["images"]:
        present = {row["category_id"] for row in truth["annotations"] if row["image_id"] == image["id"]}
        image["neg_category_ids"] = sorted({1, 2, 3} - present)[: image["id"] % 2]
        image["not_exhaustive_category_ids"] = sorted(present)[: image["id"] % 3]
