"""Runs a framework's evaluation on synthetic data, before and after `install()`. Writes outcome.json."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch
from PIL import Image

from cocoapi_callers import add_lvis_lists
from detbench import cocoapi
from scenes import corners, street_scene


def outlined(record):
    left, top, right, bottom = corners(record["bbox"])
    encoded = cocoapi.mask.frPyObjects([[left, top, right, top, right, bottom]], 480, 640)[0]
    return record | {"segmentation": encoded | {"counts": encoded["counts"].decode()}}


def plain(value):
    if isinstance(value, dict):
        return {str(np.array(key).tolist()): plain(item) for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def torchmetrics():
    from torchmetrics.detection import MeanAveragePrecision

    def tensors(records, image):
        rows = [outlined(record) for record in records if record["image_id"] == image["id"]]
        return {
            "boxes": torch.tensor([row["bbox"] for row in rows]),
            "labels": torch.tensor([row["category_id"] for row in rows]),
            "scores": torch.tensor([row.get("score", 1.0) for row in rows]),
            "masks": torch.tensor(np.stack([cocoapi.mask.decode(row["segmentation"]) for row in rows])).bool(),
        }

    truth, results = street_scene(1, images=12, classes=3)
    metric = MeanAveragePrecision("xywh", ("bbox", "segm"), class_metrics=True, extended_summary=True)
    metric.update(*([tensors(side, image) for image in truth["images"]] for side in (results, truth["annotations"])))
    return plain(metric.compute())


def ultralytics():
    from ultralytics import YOLO
    from ultralytics.models.yolo.detect import DetectionValidator

    truth, results = street_scene(1, images=12, classes=3)
    for folder in ("images", "labels"):
        Path(folder).mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    for image in truth["images"]:
        Image.fromarray(rng.integers(0, 256, (480, 640, 3), dtype=np.uint8)).save(f"images/{image['id']}.jpg")
        rows = [row for row in truth["annotations"] if row["image_id"] == image["id"]]
        boxes = [(row["category_id"] - 1, *row["bbox"]) for row in rows]
        lines = [f"{label} {(x + w / 2) / 640} {(y + h / 2) / 480} {w / 640} {h / 480}" for label, x, y, w, h in boxes]
        Path(f"labels/{image['id']}.txt").write_text("\n".join(lines))
    Path("data.yaml").write_text(f"path: {Path.cwd()}\ntrain: images\nval: images\nnc: 80\n")

    # A whole validation, of a model that is not trained.
    torch.manual_seed(0)
    with mock.patch("ultralytics.data.utils.check_font"):  # It would be downloaded.
        options = {"imgsz": 96, "conf": 1e-9, "save_json": True, "plots": False, "workers": 0, "project": Path.cwd()}
        validator = DetectionValidator(args={"data": "data.yaml", **options})
        figures = {f"untrained {name}": value for name, value in validator(model=YOLO("yolov8n.yaml").model).items()}

    # Its step for COCO's own files, on the results of a good model.
    Path("truth.json").write_text(json.dumps(truth | {"annotations": list(map(outlined, truth["annotations"]))}))
    Path("results.json").write_text(json.dumps(list(map(outlined, results))))
    validator = DetectionValidator(args={"save_json": True, "project": Path.cwd()})
    dataset = SimpleNamespace(im_files=[f"{image['id']}.jpg" for image in truth["images"]])
    vars(validator).update(
        training=False, is_coco=True, gdict=None, jdict=results, dataloader=SimpleNamespace(dataset=dataset)
    )
    inputs = Path("results.json"), Path("truth.json"), ["bbox", "segm"], ["Box", "Mask"]
    figures = validator.coco_evaluate(figures, *inputs)

    vars(validator).update(is_lvis=True, _coco_api=None)
    add_lvis_lists(truth)
    Path("truth.json").write_text(json.dumps(truth | {"annotations": list(map(outlined, truth["annotations"]))}))
    return figures | {f"lvis {name}": value for name, value in validator.coco_evaluate({}, *inputs).items()}


if __name__ == "__main__":
    run = {"torchmetrics": torchmetrics, "ultralytics": ultralytics}[sys.argv[1]]
    before = run()
    cocoapi.install()
    with mock.patch.object(cocoapi.COCOeval, "summarize", autospec=True, side_effect=cocoapi.COCOeval.summarize) as spy:
        after = run()
    Path("outcome.json").write_text(
        json.dumps({"before": plain(before), "after": plain(after), "calls": spy.call_count})
    )
