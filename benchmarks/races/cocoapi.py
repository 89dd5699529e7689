"""`detbench.cocoapi` beside the other stand-ins for pycocotools, called as people call that."""

import copy
import importlib
from collections.abc import Iterator
from functools import partial

import numpy as np

import peers
from detbench import cocoapi
from racing import Bench, Contestant, Figures, Race
from workloads import records

BATCH = 2  # images, as DETR validates


def races(bench: Bench) -> Iterator[Race]:
    for name, target in {"coco": 1.25, "small": None}.items():
        yield Race("cocoapi: five calls", name, partial(five_calls, bench, name), target)
    yield Race("cocoapi: evaluate to summarize", "coco", partial(once_loaded, bench, "coco"), 2)
    yield Race("cocoapi: five calls and eval", "coco", partial(five_calls, bench, "coco", read_eval=True))
    yield Race("cocoapi: per batch", "coco", partial(per_batch, bench, "coco"), 10, slow=["pycocotools"])


def classes_of(name: str) -> tuple[type, type]:
    if name == "detbench":
        return cocoapi.COCO, cocoapi.COCOeval
    first, second, evaluator = peers.LIKE_PYCOCOTOOLS[name]
    return importlib.import_module(first).COCO, getattr(importlib.import_module(second), evaluator)


def loaded(name: str, truth_file: str, results_file: str) -> tuple[object, object]:
    truth = cocoapi.COCO(truth_file) if name == "detbench" else peers.load_truth(name, truth_file)
    return truth, truth.loadRes(results_file)


def three_calls(name: str, truth: object, results: object, read_eval: bool = False, kind: str = "bbox") -> Figures:
    evaluation = classes_of(name)[1](truth, results, kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    if read_eval:
        np.asarray(evaluation.eval["precision"])
    return list(map(float, evaluation.stats[:12]))


def five_calls(bench: Bench, workload: str, read_eval: bool = False) -> dict[str, Contestant]:
    files = bench.files(workload)

    def run(name: str) -> Figures:
        return three_calls(name, *loaded(name, *files), read_eval)

    return {name: partial(run, name) for name in ("detbench", *peers.FASTEST)}


def once_loaded(bench: Bench, workload: str) -> dict[str, Contestant]:
    files = bench.files(workload)
    return {name: partial(three_calls, name, *loaded(name, *files)) for name in ("detbench", *peers.FASTEST)}


def per_batch(bench: Bench, name: str) -> dict[str, Contestant]:
    """torchvision's pattern in one process, from each batch's list of results to the summary."""
    workload = bench.workload(name)
    dataset = {
        "images": workload.images(),
        "categories": workload.categories(),
        "annotations": records(workload.annotations()),
    }
    detections = workload.detections
    image_ids = np.split(workload.image_ids, range(BATCH, len(workload.image_ids), BATCH))
    rows = np.split(
        np.arange(len(detections["image"])), np.searchsorted(detections["image"], workload.image_ids[BATCH::BATCH])
    )
    keys = {"image_id": "image", "category_id": "label", "bbox": "boxes", "score": "score"}

    def run(coco_type: type, evaluator: type) -> Figures:
        truth = coco_type()
        truth.dataset = dataset
        truth.createIndex()
        evaluation = evaluator(truth, iouType="bbox")
        parts = []
        for batch_ids, batch in zip(image_ids, batches, strict=True):
            evaluation.cocoDt = coco_type.loadRes(truth, list(map(dict, batch)))
            evaluation.params.imgIds = list(batch_ids)
            evaluation.evaluate()
            parts.append(np.asarray(evaluation.evalImgs).reshape(-1, len(evaluation.params.areaRng), len(batch_ids)))
        evaluation.evalImgs = list(np.concatenate(parts, 2).flatten())
        evaluation.params.imgIds = list(workload.image_ids)
        evaluation._paramsEval = copy.deepcopy(evaluation.params)
        evaluation.accumulate()
        evaluation.summarize()
        return list(map(float, evaluation.stats))

    batches = [records({key: detections[column][part] for key, column in keys.items()}) for part in rows]
    return {contestant: partial(run, *classes_of(contestant)) for contestant in ("detbench", "pycocotools")}
