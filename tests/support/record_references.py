"""Records what the reference packages give on the seeded scenes, in tests/recorded/. It is run by hand, not in CI.

python tests/support/record_references.py ultralytics               # once with each release installed
python tests/support/record_references.py ultralytics-shapes        # with the newest release
python tests/support/record_references.py lvis lvis_val_100.json
python tests/support/record_references.py lvis-shapes
"""

import json
import os
import socket
import sys
from importlib.metadata import version
from tempfile import NamedTemporaryFile
from unittest.mock import Mock

import numpy as np

from geometry_scenes import SHAPE_SEEDS, lvis_mask_scene, ultralytics_pose_scene, ultralytics_rotated_scene
from protocol_scenes import (
    LVIS_SEEDS,
    RECORDED,
    ULTRALYTICS_SEEDS,
    lvis_detections,
    lvis_scene,
    recorded,
    ultralytics_scene,
)
from scenes import corners


def ultralytics_figures(truth, results):
    """mAP50, mAP50-95, precision and recall, from the package's validator and metrics."""
    import torch

    old = version("ultralytics").startswith("8.0.")
    if old:
        np.trapz = np.trapezoid  # noqa: NPY201 (it needs the old name)
        from ultralytics.yolo.utils.metrics import DetMetrics, ap_per_class
        from ultralytics.yolo.v8.detect.val import DetectionValidator
    else:
        from ultralytics.models.yolo.detect.val import DetectionValidator
        from ultralytics.utils.metrics import DetMetrics, ap_per_class
    validator = DetectionValidator()

    def table(records, image):
        """(boxes, 6): corners, score and class."""
        rows = [
            [*corners(record["bbox"]), record.get("score", 0), record["category_id"]]
            for record in records
            if record["image_id"] == image["id"]
        ]
        return torch.tensor(rows, dtype=torch.float32).reshape(-1, 6)

    ranked = sorted(results, key=lambda record: -record["score"])  # As they leave NMS.
    tps = []
    all_detections = []
    for image in truth["images"]:
        objects = table(truth["annotations"], image)
        detections = table(ranked, image)
        if old:
            tp = validator._process_batch(detections, objects[:, [5, 0, 1, 2, 3]]).numpy()
        else:
            tp = validator._process_batch(
                *({"bboxes": side[:, :4], "cls": side[:, 5]} for side in (detections, objects))
            )["tp"]
        tps.append(tp)
        all_detections.append(detections.numpy())
    _, _, _, _, score, label = np.vstack(all_detections).T
    true_label = np.array([annotation["category_id"] for annotation in truth["annotations"]])
    metric = DetMetrics().box
    metric.update(ap_per_class(np.vstack(tps), score, label, true_label, names={})[2:])
    return [float(figure) for figure in (metric.map50, metric.map, metric.mp, metric.mr)]


def ultralytics_shape_figures(truth, results):
    """The same four figures, from the validator for poses or for rotated boxes."""
    import torch
    from ultralytics.models.yolo.obb.val import OBBValidator
    from ultralytics.models.yolo.pose.val import PoseValidator
    from ultralytics.utils.metrics import Metric, ap_per_class
    from ultralytics.utils.ops import xyxyxyxy2xywhr

    point_count = len(results[0].get("keypoints", ())) // 3
    validator = PoseValidator() if point_count else OBBValidator()
    validator.data = {"kpt_shape": [point_count, 3], "val": "", "kpt_oks_sigmas": truth.get("sigmas")}
    if point_count:
        validator.init_metrics(Mock(names={0: "class"}))

    def batch(records, image):
        records = [record for record in records if record["image_id"] == image["id"]]

        def tensor(rows, *shape):
            return torch.tensor(list(rows), dtype=torch.float32).reshape(-1, *shape)

        columns = {"cls": tensor(record["category_id"] for record in records)}
        columns["conf"] = tensor(record.get("score", 0) for record in records)
        if not point_count:
            return columns | {"bboxes": xyxyxyxy2xywhr(tensor((record["corners"] for record in records), 4, 2))}
        columns["keypoints"] = tensor((record["keypoints"] for record in records), point_count, 3)
        return columns | {"bboxes": tensor((corners(record["bbox"]) for record in records), 4)}

    ranked = sorted(results, key=lambda result: -result["score"])
    detections = [batch(ranked, image) for image in truth["images"]]
    tps = [
        validator._process_batch(detected, batch(truth["annotations"], image))["tp_p" if point_count else "tp"]
        for detected, image in zip(detections, truth["images"], strict=True)
    ]
    score, label = (np.concatenate([detected[key].numpy() for detected in detections]) for key in ("conf", "cls"))
    true_label = np.array([annotation["category_id"] for annotation in truth["annotations"]])
    metric = Metric()
    metric.update(ap_per_class(np.vstack(tps), score, label, true_label, names={})[2:])
    return [float(figure) for figure in (metric.map50, metric.map, metric.mp, metric.mr)]


def with_boundary_iou(evaluation):
    """The lvis package knows no boundaries, so this gives it the paper's overlap, worked out on bitmaps."""
    import cv2
    from pycocotools import mask

    def rim(record):
        bitmap = mask.decode(record["segmentation"])
        depth = max(1, round(0.02 * np.hypot(*bitmap.shape)))
        inside = cv2.erode(np.pad(bitmap, 1), np.ones((3, 3), np.uint8), iterations=depth)[1:-1, 1:-1]
        return mask.encode(np.asfortranarray(bitmap - inside))

    def compute_iou(image, label, of_masks=evaluation.compute_iou):
        objects, detections = evaluation._get_gt_dt(image, label)
        if not objects or not detections:
            return of_masks(image, label)
        ranked = sorted(detections, key=lambda detection: -detection["score"])
        of_rims = mask.iou(list(map(rim, ranked)), list(map(rim, objects)), [0] * len(objects))
        return np.minimum(of_masks(image, label), of_rims)

    evaluation.compute_iou = compute_iou


def lvis_figures(truth, results, max_detections=300, geometry="box"):
    """The thirteen figures in the package's order, with None for its -1."""
    np.float = float  # noqa: NPY001 (it needs the old name)
    from lvis import LVIS, LVISEval, LVISResults

    with NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(truth, file)
        file.flush()
        objects = LVIS(file.name)
    evaluation = LVISEval(
        objects, LVISResults(objects, results, max_dets=max_detections), "bbox" if geometry == "box" else "segm"
    )
    if geometry == "boundary":
        with_boundary_iou(evaluation)
    evaluation.run()
    return [None if figure == -1 else float(figure) for figure in evaluation.results.values()]


def save(name, entries):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    (RECORDED / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    os.environ["YOLO_OFFLINE"] = "1"
    socket.create_connection = Mock(side_effect=OSError)  # Old releases of Ultralytics probe the network regardless.
    if sys.argv[1] == "ultralytics-shapes":
        scenes = {"keypoints": ultralytics_pose_scene, "rotated": ultralytics_rotated_scene}
        figures = {
            geometry: [ultralytics_shape_figures(*scene(seed)) for seed in SHAPE_SEEDS]
            for geometry, scene in scenes.items()
        }
        save("ultralytics_shapes", {"version": version("ultralytics")} | figures)
    elif sys.argv[1] == "lvis-shapes":
        figures = {
            geometry: [lvis_figures(*lvis_mask_scene(seed), geometry) for seed in SHAPE_SEEDS]
            for geometry in ("mask", "boundary")
        }
        save("lvis_shapes", {"version": version("lvis")} | figures)
    elif sys.argv[1] == "ultralytics":
        figures = [ultralytics_figures(*ultralytics_scene(seed)) for seed in ULTRALYTICS_SEEDS]
        save("ultralytics", recorded("ultralytics") | {version("ultralytics"): figures})
    else:
        with open(sys.argv[2]) as file:
            real = lvis_figures(*lvis_detections(json.load(file)))
        synthetic = [lvis_figures(*lvis_scene(seed)) for seed in LVIS_SEEDS]
        save("lvis", {"version": version("lvis"), "lvis_val_100": real, "synthetic": synthetic})
