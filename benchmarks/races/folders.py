"""Whole processes on folders of small files, and the start-up itself."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from races.evaluation import command
from racing import Bench, Contestant, Process, Race, last_line_as_json
from workloads import HEIGHT, WIDTH, Columns, Workload

HERE = Path(__file__).parent.parent
LIBRARIES = "import lxml.etree, msgspec, numpy, pluggy, yaml"
GLOBOX = """
import sys, globox
truth, detections = (globox.AnnotationSet.from_yolo_v5(path, image_folder=sys.argv[3]) for path in sys.argv[1:3])
print([float(globox.COCOEvaluator(ground_truths=truth, predictions=detections).ap_50())])
"""


def races(bench: Bench) -> Iterator[Race]:
    if bench.data:
        yield Race("command, voc07 and voc12", "VOC2007 test, YOLOv2", partial(voc2007, bench), 10, tolerance=1e-12)
    # globox orders equal scores by the order in which the system lists the files.
    yield Race("command, YOLO folders", "coco", partial(yolo_folders, bench), 5, tolerance=2e-3, slow=["globox"])
    for output in ("terminal", "log"):
        yield Race(f"start-up, to a {output}", "configs/voc.yaml", partial(start_up, output), 1 / 1.4)


def start_up(output: str) -> dict[str, Contestant]:
    """Only a terminal needs rich."""
    styled, words = output == "terminal", ["-m", "detbench", "run", HERE.parent / "configs/voc.yaml"]
    return {
        "detbench": Process(words, environment={"FORCE_COLOR": "1"} if styled else {}),
        "imports alone": Process(["-c", LIBRARIES + ", rich.console" * styled]),
    }


def voc2007(bench: Bench) -> dict[str, Contestant]:
    paths = bench.data / "voc2007-test/VOC2007/Annotations", bench.data / "voc2007-test/detections/yolov2"
    return {
        "detbench": command(*paths, "-m", "voc07", "-m", "voc12"),
        "plain loop": Process([HERE / "plain_voc.py", *paths], figures=last_line_as_json),
    }


def yolo_folders(bench: Bench) -> dict[str, Contestant]:
    """Both read the image sizes from the files. We give all 12 figures, globox AP50 alone."""
    root = Path(bench.made("coco-yolo", lambda path: write_yolo(bench.workload("coco"), path)))
    paths = root / "labels", root / "predictions"
    ours = command(*paths)
    return {
        "detbench": replace(ours, figures=lambda output: ours.figures(output)[1:2]),
        "globox": Process(["-c", GLOBOX, *paths, root / "images"], figures=last_line_as_json),
    }


def write_yolo(workload: Workload, root: Path) -> None:
    (root / "images").mkdir(parents=True)
    Image.new("RGB", (WIDTH, HEIGHT)).save(root / "blank.jpg")
    for key in workload.image_ids.tolist():
        os.link(root / "blank.jpg", root / f"images/{key:012}.jpg")
    _write_labels(workload, workload.truth, root / "labels")
    _write_labels(workload, workload.detections, root / "predictions")


def _write_labels(workload: Workload, side: Columns, folder: Path) -> None:
    folder.mkdir()
    corner, size = side["boxes"][:, :2] / (WIDTH, HEIGHT), side["boxes"][:, 2:] / (WIDTH, HEIGHT)
    table = np.column_stack([side["label"] - 1, corner + size / 2, size, *([side["score"]] if "score" in side else [])])
    parts = np.split(table, np.searchsorted(side["image"], workload.image_ids[1:]))
    for key, rows in zip(workload.image_ids.tolist(), parts, strict=True):
        np.savetxt(folder / f"{key:012}.txt", rows, fmt="%g")
