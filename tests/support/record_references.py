"""Records what the reference packages give on the seeded scenes, in tests/recorded/. It is run by hand, not in CI.

python tests/support/record_references.py ultralytics               # once with each release installed
python tests/support/record_references.py lvis lvis_val_100.json
"""

import json
import os
import socket
import sys
from importlib.metadata import version
from tempfile import NamedTemporaryFile
from unittest.mock import Mock

import numpy as np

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
            [*corners(own["bbox"]), own.get("score", 0), own["category_id"]]
            for own in records
            if own["image_id"] == image["id"]
        ]
        return torch.tensor(rows, dtype=torch.float32).reshape(-1, 6)

    ranked = sorted(results, key=lambda own: -own["score"])  # As they leave NMS.
    hits, found = [], []
    for image in truth["images"]:
        objects, detections = table(truth["annotations"], image), table(ranked, image)
        if old:
            hit = validator._process_batch(detections, objects[:, [5, 0, 1, 2, 3]]).numpy()
        else:
            hit = validator._process_batch(
                *({"bboxes": own[:, :4], "cls": own[:, 5]} for own in (detections, objects))
            )["tp"]
        hits.append(hit)
        found.append(detections.numpy())
    _, _, _, _, score, label = np.vstack(found).T
    wanted = np.array([own["category_id"] for own in truth["annotations"]])
    metric = DetMetrics().box
    metric.update(ap_per_class(np.vstack(hits), score, label, wanted, names={})[2:])
    return [float(own) for own in (metric.map50, metric.map, metric.mp, metric.mr)]


def lvis_figures(truth, results, cap=300):
    """The thirteen figures in the package's order, with None for its -1."""
    np.float = float  # noqa: NPY001 (it needs the old name)
    from lvis import LVIS, LVISEval, LVISResults

    with NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(truth, file)
        file.flush()
        objects = LVIS(file.name)
    evaluation = LVISEval(objects, LVISResults(objects, results, max_dets=cap), "bbox")
    evaluation.run()
    return [None if own == -1 else float(own) for own in evaluation.results.values()]


def save(name, entries):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    (RECORDED / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    if sys.argv[1] == "ultralytics":
        os.environ["YOLO_OFFLINE"] = "1"
        socket.create_connection = Mock(side_effect=OSError)  # Old releases probe the network regardless.
        figures = [ultralytics_figures(*ultralytics_scene(seed)) for seed in ULTRALYTICS_SEEDS]
        save("ultralytics", recorded("ultralytics") | {version("ultralytics"): figures})
    else:
        with open(sys.argv[2]) as file:
            real = lvis_figures(*lvis_detections(json.load(file)))
        synthetic = [lvis_figures(*lvis_scene(seed)) for seed in LVIS_SEEDS]
        save("lvis", {"version": version("lvis"), "lvis_val_100": real, "synthetic": synthetic})
