"""What the misread checks add to a run. No peer has them, so the rival is the same run without."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import detbench
from racing import Bench, Contestant, Figures, Race


def races(bench: Bench) -> Iterator[Race]:
    for name in ("coco", "many-classes", "dense"):
        yield Race("misread checks", name, partial(with_and_without, bench, name), target=0.95)
    yield Race("misread checks, untrained model", "coco", partial(with_and_without, bench, "coco", untrained=True))


def with_and_without(bench: Bench, name: str, untrained: bool = False) -> dict[str, Contestant]:
    """An untrained model is the worst case: nothing fits, so every other reading is tried."""
    workload = bench.workload(name)
    truth, detections = workload.datasets()
    truth = replace(truth, images=replace(truth.images, sizes=np.tile([640.0, 480.0], (len(truth.images), 1))))
    if untrained:
        detections = replace(
            detections, boxes=detections.boxes.take(np.random.default_rng(0).permutation(len(detections)))
        )

    def figures(checks: bool) -> Figures:
        metric = {"coco": {"max_detections": workload.shape.max_detections}}
        return list(detbench.evaluate(truth, detections, metric, checks=checks)["coco"].values())

    return {"detbench": partial(figures, True), "checks off": partial(figures, False)}
