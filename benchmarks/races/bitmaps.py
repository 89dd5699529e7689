"""Mask AP inside a training loop, from dense torch tensors. It needs torch, torchmetrics and faster-coco-eval."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

import detbench
from races.evaluation import per_image
from racing import Bench, Contestant, Figures, Race
from workloads import Columns

IMAGES = 24  # At 100 detections an image, their bitmaps take 0.8 GB.
BATCH = 4
HEIGHT, WIDTH = 480, 640
FIGURES = {"AP": "map", "AP50": "map_50", "AP75": "map_75", "AR100": "mar_100"}


def races(bench: Bench) -> Iterator[Race]:
    if all(map(find_spec, ("torch", "torchmetrics", "faster_coco_eval"))):
        # Given the same thresholds, torchmetrics still returns float32.
        yield Race("Evaluator on bitmaps", "coco", partial(streaming, bench), 2, tolerance=1e-7)


def with_bitmaps(columns: Columns) -> dict[str, object]:
    """A synthetic mask, an ellipse, in place of each box."""
    import torch

    left, top, width, height = columns["boxes"].T[:, :, None, None].astype(np.float32)
    across = (2 * (np.arange(WIDTH, dtype=np.float32) - left) / width - 1) ** 2
    down = (2 * (np.arange(HEIGHT, dtype=np.float32)[:, None] - top) / height - 1) ** 2
    kept = {key: columns[key] for key in ("labels", "scores", "iscrowd") if key in columns}
    return {key: torch.from_numpy(column) for key, column in (kept | {"masks": across < 1 - down}).items()}


def streaming(bench: Bench) -> dict[str, Contestant]:
    from torchmetrics.detection import MeanAveragePrecision

    workload = bench.workload("coco")
    count = BATCH if bench.smoke else IMAGES
    sides = [
        list(map(with_bitmaps, per_image(workload, side)[:count])) for side in (workload.detections, workload.truth)
    ]
    batches = [[side[start : start + BATCH] for side in sides] for start in range(0, count, BATCH)]

    def ours() -> Figures:
        evaluator = detbench.Evaluator(geometry="mask")
        for batch in batches:
            evaluator.update(*batch)
        result = evaluator.compute()["coco"]
        return [result[name] for name in FIGURES]

    def peer_figures(backend: str) -> Figures:
        metric = MeanAveragePrecision(
            iou_type="segm",
            backend=backend,
            iou_thresholds=np.linspace(0.5, 0.95, 10).tolist(),
            rec_thresholds=np.linspace(0, 1, 101).tolist(),
        )
        for batch in batches:
            metric.update(*batch)
        result = metric.compute()
        return [float(result[name]) for name in FIGURES.values()]

    peers = {
        f"torchmetrics ({backend})": partial(peer_figures, backend) for backend in ("faster_coco_eval", "pycocotools")
    }
    return {"detbench": ours, **peers}
