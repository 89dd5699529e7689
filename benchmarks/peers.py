"""The other COCO evaluators, each called in its fastest way. Every function returns COCO's figures.

As a script: peers.py NAME TRUTH RESULTS MAX_DETECTIONS [KIND]
"""

import importlib
import sys

Figures = list[float]
LIKE_PYCOCOTOOLS = {  # The modules and names of the two classes.
    "hotcoco": ("hotcoco", "hotcoco", "COCOeval"),
    "ultrafast": ("ultrafast_pycocotools", "ultrafast_pycocotools", "COCOeval"),
    "faster-coco-eval": ("faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
}
NAMES = ("vernier", *LIKE_PYCOCOTOOLS)
FASTEST = ("hotcoco", "ultrafast")
SLOW = ("vernier", "faster-coco-eval", "pycocotools")
SLOWEST = SLOW[1:]


def load_truth(name: str, path: str) -> object:
    if name == "vernier":
        from vernier.instance import CocoDataset

        return CocoDataset.from_json(_read(path))
    options = {"verbose": False} if name == "ultrafast" else {}
    return importlib.import_module(LIKE_PYCOCOTOOLS[name][0]).COCO(path, **options)


def evaluate(name: str, truth, results, limit: int, kind: str = "bbox") -> Figures:
    """`truth` is loaded or a path. `results` is a path, or an array of (detections, 7)."""
    if name == "vernier":
        from vernier import instance

        max_dets = None if kind == "keypoints" else (1, 10, limit)
        evaluator = instance.Evaluator(iou=getattr(instance, kind.title())(), parity_mode="strict", max_dets=max_dets)
        sides = (_read(side) if isinstance(side, str) else side for side in (truth, results))
        return list(evaluator.evaluate(*sides, num_threads=0).stats)
    truth = load_truth(name, truth) if isinstance(truth, str) else truth
    _, module, evaluator = LIKE_PYCOCOTOOLS[name]
    return finish(getattr(importlib.import_module(module), evaluator)(truth, truth.loadRes(results), kind), limit)


def finish(evaluation, limit: int) -> Figures:
    if limit != 100:
        evaluation.params.maxDets = [1, 10, limit]
    if hasattr(evaluation, "run"):
        evaluation.run()
    else:
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return list(map(float, evaluation.stats[:12]))


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


if __name__ == "__main__":
    print(evaluate(*sys.argv[1:4], int(sys.argv[4]), *sys.argv[5:]))
