"""Records tidecv's outputs in tide_outputs.json, for test_errors_metric.py. In a venv with tidecv:

    python tests/support/record_tide.py [FOLDER]

FOLDER holds the public datasets (DETBENCH_DATA). Without it, their recorded figures stay as they are.
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from analysis_scenes import mixed_scene

OUTPUTS = Path(__file__).parent / "recorded/tide.json"
SEEDS = range(120)
TYPES = ["Cls", "Loc", "Both", "Dupe", "Bkg", "Miss"]
FIGURES = ["baseline", *TYPES, "FalsePos", "FalseNeg"]
PUBLIC = {"coco-val2017-500-yolov8n": ("instances_val2017_subset.json", "yolov8n_pytorch_640.json")}


def options_for(seed):
    return [{}, {}, {}, {"max_detections": 4}, {"iou": 0.75, "background_iou": 0.25}][seed % 5]


def run_tide(truth, results, iou=0.5, background_iou=0.1, max_detections=100):
    """The figures, from 0 to 100, and then the counts. None where tidecv fails for want of a class to average."""
    from tidecv import TIDE, Data

    objects = Data("truth", max_detections)
    detections = Data("model")
    for key in sorted(image["id"] for image in truth["images"]):
        objects.add_image(key, str(key))
    for annotation in truth["annotations"]:
        add = objects.add_ignore_region if annotation["iscrowd"] else objects.add_ground_truth
        add(annotation["image_id"], annotation["category_id"], box=annotation["bbox"])
    for detection in results:
        detections.add_detection(
            detection["image_id"], detection["category_id"], detection["score"], box=detection["bbox"]
        )
    tide = TIDE(iou, background_iou)
    try:
        run = tide.evaluate(objects, detections)
        figures = {"baseline": run.ap, **tide.get_main_errors()["model"], **tide.get_special_errors()["model"]}
    except ZeroDivisionError:
        return None
    counts = {kind.short_name: count for kind, count in run.count_errors().items()}
    return [*(figures[name] for name in FIGURES), *(counts[name] for name in TYPES)]


def main(folder=None):
    outputs = json.loads(OUTPUTS.read_text()) if OUTPUTS.exists() else {}
    outputs["tidecv"] = version("tidecv")
    outputs |= {str(seed): run_tide(*mixed_scene(seed), **options_for(seed)) for seed in SEEDS}
    for name, files in PUBLIC.items() if folder else ():
        outputs[name] = run_tide(*(json.loads(Path(folder, name, file).read_text()) for file in files))
    lines = (f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in outputs.items())
    OUTPUTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
