"""The lvis, open-images and ultralytics metrics, on 1,203 classes. Ground truth is loaded beforehand."""

import json
import os
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import detbench
from races.evaluation import per_image
from racing import Bench, Contestant, Figures, Race
from workloads import Workload, records

WORKLOAD = "many-classes"
NEGATIVE_CLASSES = 10  # of an image, at most


def races(bench: Bench) -> Iterator[Race]:
    yield Race("lvis", WORKLOAD, partial(lvis, bench), target=2, inexact=["hotcoco"], slow=["ultrafast", "vernier"])
    yield Race("open-images", WORKLOAD, partial(open_images, bench), target=2)
    # Its sort leaves the order of equal scores to chance.
    yield Race("ultralytics", f"{WORKLOAD}-17", partial(ultralytics, bench), tolerance=1e-4, slow=["ultralytics"])


def ours(truth: detbench.Dataset, workload: Workload, metric: str) -> Figures:
    detections = detbench.Dataset.from_arrays(**workload.detections, box_format="xywh")
    return list(detbench.evaluate(truth, detections, metric)[metric].values())


def write_lvis(workload: Workload, path: Path) -> None:
    """As in LVIS, negative classes are ones that a detector might report there."""
    rng, images = np.random.default_rng(0), workload.images()
    sides = per_image(workload, workload.truth), per_image(workload, workload.detections)
    for image, truth, detections in zip(images, *sides, strict=True):
        boxed = np.unique(truth["labels"])
        image["neg_category_ids"] = rng.permutation(np.setdiff1d(detections["labels"], boxed))[
            :NEGATIVE_CLASSES
        ].tolist()
        image["not_exhaustive_category_ids"] = boxed[rng.random(len(boxed)) < 0.1].tolist()
    categories = [
        category | {"frequency": "fcr"[3 * number // workload.shape.classes]}
        for number, category in enumerate(workload.categories())
    ]
    annotations = records({key: column for key, column in workload.annotations().items() if key != "iscrowd"})
    path.write_text(json.dumps({"images": images, "categories": categories, "annotations": annotations}))


def lvis(bench: Bench) -> dict[str, Contestant]:
    import hotcoco
    import ultrafast_pycocotools
    from vernier.instance import CocoDataset, evaluate_bbox_grid

    workload = bench.workload(WORKLOAD)
    file, table = bench.made("lvis-truth.json", partial(write_lvis, workload)), workload.table()

    def peer_figures(module, truth) -> Figures:
        evaluation = module.COCOeval(truth, truth.loadRes(table), "bbox", lvis_style=True)
        evaluation.run()
        return list(map(float, evaluation.stats))

    def vernier(truth) -> Figures:
        settings = {"parity_mode": "strict", "max_dets_per_image": 300, "use_cats": True, "num_threads": os.cpu_count()}
        return list(evaluate_bbox_grid(truth, table, **settings).accumulate([300]).summarize_lvis(truth, [300]).stats)

    return {
        "detbench": partial(ours, detbench.load(file), workload, "lvis"),
        "hotcoco": partial(peer_figures, hotcoco, hotcoco.COCO(file)),
        "ultrafast": partial(peer_figures, ultrafast_pycocotools, ultrafast_pycocotools.COCO(file, verbose=False)),
        "vernier": partial(vernier, CocoDataset.from_lvis_json(Path(file).read_bytes())),
    }


def open_images(bench: Bench) -> dict[str, Contestant]:
    """Without verified labels, which hotcoco lacks. It looks past a taken object, so the figures are not compared."""
    import hotcoco

    workload = bench.workload(WORKLOAD)
    columns = workload.annotations()
    columns |= {"is_group_of": columns["iscrowd"] > 0, "iscrowd": 0 * columns["iscrowd"]}
    document = {"images": workload.images(), "categories": workload.categories(), "annotations": records(columns)}
    truth = hotcoco.COCO(bench.made("open-images-truth.json", lambda path: path.write_text(json.dumps(document))))
    table = workload.table()

    def peer_figures() -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            hotcoco.COCOeval(truth, truth.loadRes(table), "bbox", oid_style=True).run()

    return {"detbench": partial(ours, workload.datasets()[0], workload, "open-images"), "hotcoco": peer_figures}


def ultralytics(bench: Bench) -> dict[str, Contestant]:
    """The package needs torch, and so is not in the `bench` extra. It takes part where it is installed."""
    workload = bench.workload(f"{WORKLOAD}-17")
    contestants: dict[str, Contestant] = {"detbench": partial(ours, workload.datasets()[0], workload, "ultralytics")}
    if not find_spec("ultralytics"):
        return contestants
    os.environ["YOLO_OFFLINE"] = "1"
    import torch
    from ultralytics.models.yolo.detect import DetectionValidator
    from ultralytics.utils.metrics import Metric, ap_per_class

    def tensors(image: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
        kept = ~image.get("iscrowd", np.zeros(len(image["labels"]), dtype=bool))
        corner, size = np.hsplit(image["boxes"][kept], 2)
        return {
            "bboxes": torch.tensor(np.hstack([corner, corner + size])).float(),
            "cls": torch.tensor(image["labels"][kept]),
        }

    detections, truth = (
        list(map(tensors, per_image(workload, side))) for side in (workload.detections, workload.truth)
    )
    validator, wanted = DetectionValidator(), workload.truth["label"][~workload.truth["crowd"]]

    def peer_figures() -> Figures:
        is_tp = np.vstack([validator._process_batch(*sides)["tp"] for sides in zip(detections, truth, strict=True)])
        metric = Metric()
        metric.update(ap_per_class(is_tp, workload.detections["score"], workload.detections["label"], wanted)[2:])
        return [metric.map50, metric.map, metric.mp, metric.mr]

    return contestants | {"ultralytics": peer_figures}
