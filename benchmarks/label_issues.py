"""Measures how well `label-issues` ranks faulty images, beside cleanlab's object-detection scores.

python benchmarks/label_issues.py DATA [--tune] [--seeds N] [--confident SCORE...]

A fifth of the images of a real ground truth each get one synthetic fault. The detections are real, and so are the
faults that the ground truth had before, which count against both tools. The tuning sees VOC2007 alone.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from cleanlab.object_detection import rank
from sklearn.metrics import average_precision_score

import detbench
from detbench import engine
from detbench.plugin import Boxes, Dataset, Pair
from detbench_metrics.analyses.label_issues import LabelIssueOptions
from detbench_metrics.analyses.label_issues.suspicion import KINDS, Tuning, find_issues
from detbench_metrics.shared.matches import analysis_task

FAULTY_SHARE = 0.2
LOOSE_SHIFT = 0.25  # Each edge moves by up to this share of the box's side.
DUPLICATE_SHIFT = 0.05
ANY_SUSPICION = 1e-3
CHOICES = {
    "tight_iou": [0.7, 0.75, 0.8, 0.85, 0.9],
    "loose_iou": [0.4, 0.5, 0.6, 0.65],
    "distinct_iou": [0.5, 0.6, 0.7],
    "same_iou": [0.75, 0.8, 0.9],
    "missing_weight": [0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
    "loose_weight": [0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
    "class_power": [0.125, 0.25, 0.5, 0.75, 1.0],
}


def voc_pairs(data: Path) -> Iterator[tuple[str, Pair]]:
    folder = data / "voc2007-test"
    truth = {"path": folder / "VOC2007", "image_set": folder / "VOC2007/ImageSets/Main/test.txt"}
    for model in ("yolov2", "yolov3"):
        yield f"VOC2007 {model} (tuning)", joined(truth, folder / "detections" / model)


def coco_pairs(data: Path) -> Iterator[tuple[str, Pair]]:
    folder = data / "coco-val2017-500-yolov8n"
    for file in sorted(folder.glob("yolov8n_*.json")):
        yield f"COCO {file.stem}", joined(folder / "instances_val2017_subset.json", file)


def joined(truth: object, detections: Path) -> Pair:
    """cleanlab knows neither crowds nor difficult objects, so both tools get no crowds and no flags."""
    pair = detbench.evaluate(truth, detections, "voc12")["voc12"].source.pair
    pair = pair.take(objects=np.flatnonzero(~pair.truth.flags("crowd")))
    plain = {"crowd": None, "difficult": None, "area": None, "extras": {}, "places": None}
    return replace(pair, truth=replace(pair.truth, **plain))


def with_faults(pair: Pair, seed: int) -> tuple[Pair, np.ndarray]:
    """Also gives each image's kind of fault, or -1."""
    rng = np.random.default_rng(seed)
    truth = pair.truth
    rows_by_image = truth.rows_by_image()
    labelled = np.unique(truth.image)
    faulty = rng.choice(labelled, round(FAULTY_SHARE * len(labelled)), replace=False)
    kind = np.full(len(truth.images), -1)
    kind[faulty] = np.arange(len(faulty)) % len(KINDS)
    missing, wrong, loose, repeated = (
        np.array([rng.choice(rows_by_image[image]) for image in np.flatnonzero(kind == number)])
        for number in range(len(KINDS))
    )
    truth = truth.take(np.concatenate([np.arange(len(truth)), repeated]))
    label = truth.label.copy()
    label[wrong] = (label[wrong] + rng.integers(1, len(truth.classes), len(wrong))) % len(truth.classes)
    corners = truth.boxes.to("xyxy").copy()
    for rows, shift in ((loose, LOOSE_SHIFT), (np.arange(len(pair.truth), len(truth)), DUPLICATE_SHIFT)):
        sides = np.tile(corners[rows, 2:] - corners[rows, :2], 2)
        corners[rows] += sides * shift * rng.uniform(0.4, 1, sides.shape) * rng.choice([-1, 1], sides.shape)
    truth = replace(truth, label=label, boxes=Boxes(corners, "xyxy"))
    return replace(pair, truth=truth.take(np.delete(np.arange(len(truth)), missing))), kind


def detbench_suspicion(pair: Pair) -> tuple[np.ndarray, float]:
    """Each image's highest suspicion, and the CPU seconds of the whole call of `evaluate`."""
    sides = [replace(side, origin=type(side.origin)()) for side in (pair.truth, pair.detections)]
    start = time.process_time()
    result = detbench.evaluate(*sides, {"label-issues": {"min_suspicion": ANY_SUSPICION}}, checks=False)
    seconds = time.process_time() - start
    issues = result["label-issues"].columns["issues"]
    highest = dict(zip(issues["image"][::-1], issues["suspicion"][::-1], strict=True))
    return np.array([highest.get(str(key), 0) for key in pair.truth.images.keys]), seconds


def cleanlab_suspicion(pair: Pair, confident: float | None = None) -> tuple[np.ndarray, float]:
    """With its defaults, or with `confident` in place of its score of 0.95. Laying out its input is not timed."""
    labels = [{"bboxes": rows[:, :4], "labels": label} for rows, label in by_image(pair.truth)]
    predictions = []
    for rows, label in by_image(pair.detections):
        by_class = np.empty(len(pair.class_names), dtype=object)
        for number in range(len(by_class)):
            by_class[number] = rows[label == number]
        predictions.append(by_class)
    start = time.process_time()
    if confident is None:
        quality = rank.get_label_quality_scores(labels, predictions, verbose=False)
    else:
        given = {"labels": labels, "predictions": predictions}
        by_box = [
            rank.compute_overlooked_box_scores(**given, high_probability_threshold=confident),
            rank.compute_swap_box_scores(**given, high_probability_threshold=confident),
            rank.compute_badloc_box_scores(**given),
        ]
        quality = np.prod([rank.pool_box_scores_per_image(scores) for scores in by_box], axis=0)
    return -quality, time.process_time() - start


def by_image(side: Dataset) -> list[tuple[np.ndarray, np.ndarray]]:
    table = np.column_stack([side.boxes.to("xyxy"), *([] if side.score is None else [side.score])])
    return [(table[rows], side.label[rows]) for rows in side.rows_by_image()]


def average_precisions(kind: np.ndarray, suspicion: np.ndarray) -> list[float]:
    """For all faults, for all but duplicates (which cleanlab does not look for), and for each kind alone."""
    numbers = list(range(len(KINDS)))
    among = [np.isin(kind, [-1, *kinds]) for kinds in (numbers, numbers[:-1], *([number] for number in numbers))]
    return [average_precision_score(kind[images] >= 0, suspicion[images]) for images in among]


def report(data: Path, seeds: int, confident: list[float]) -> None:
    print(f"| Data | Tool | all | no duplicates | {' | '.join(KINDS)} | CPU seconds |\n{'|---' * 9}|")
    tools = {"detbench": detbench_suspicion, "cleanlab": cleanlab_suspicion}
    tools |= {f"cleanlab, confident from {score}": partial(cleanlab_suspicion, confident=score) for score in confident}
    for name, pair in (*coco_pairs(data), *voc_pairs(data)):
        scenes = [with_faults(pair, seed) for seed in range(seeds)]
        for tool, rate in tools.items():
            rated = [(kind, *rate(faulty)) for faulty, kind in scenes]
            figures = np.mean([[*average_precisions(kind, rating), seconds] for kind, rating, seconds in rated], axis=0)
            print(f"| {name} | {tool} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


def tune(data: Path) -> None:
    """Changes one setting at a time, twice over."""
    scenes = []
    for _, pair in voc_pairs(data):
        faulty, kind = with_faults(pair, seed=100)
        scenes.append((engine.compute_matching(*analysis_task(faulty, LabelIssueOptions())).outcomes(), kind))

    def mean_ap(tuning: Tuning) -> float:
        total = 0.0
        for outcomes, kind in scenes:
            issues = find_issues(outcomes, 0.05, tuning)
            objects, detections, _, _ = outcomes.task
            image = np.where(issues.object >= 0, objects.image[issues.object], detections.image[issues.detection])
            highest = np.zeros(len(kind))
            np.maximum.at(highest, image, issues.suspicion)
            total += average_precision_score(kind >= 0, highest)
        return total / len(scenes)

    best = Tuning()
    for _, (name, values) in product(range(2), CHOICES.items()):
        best = max((best._replace(**{name: value}) for value in values), key=mean_ap)
    print(f"{best}: {mean_ap(best):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--confident", type=float, nargs="+", default=[], help="also lower cleanlab's 0.95 to these")
    args = parser.parse_args()
    if args.tune:
        tune(args.data)
    else:
        report(args.data, args.seeds, args.confident)
