"""Counts the mistakes that the misread checks catch, and their false alarms, on public datasets.

python benchmarks/misread.py DATA [--seed N] [--rounds N] [--shapes] [--verbose]
"""

import argparse
import re
import tempfile
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import yaml

import detbench
from detbench.base.errors import MisreadError
from detbench.check.pairing import align
from detbench.hooks.registry import Registry
from detbench.measure.choosing import choose_metrics
from detbench.measure.metrics import check_for_metrics
from detbench.measure.shapes import with_every_shape
from detbench.schema.geometries import Geometry
from misreading.mistakes import Mistake, mistakes, written
from misreading.scenes import Scene, conditions, federated_scenes, poor_detectors, real_scenes
from misreading.shapes import poor_shape_detectors, shape_mistakes, shape_scenes

Sides = dict[str, dict[str, object]]
HARMLESS = 0.005  # A mistake that moves AP by less is not counted, as when the images already have the input size.
ROUNDING = 0.002  # Converting boxes there and back can move an IoU across a threshold.
ONLY_NAMED = {  # No setting corrects these, so the error's code must name them.
    "Input size": "misread-input-size",
    "Larger originals": "misread-input-size",
    "Swapped sizes": "misread-image-sizes",
    "EXIF turn": "misread-orientation",
}


def score(sides: Sides) -> float:
    return detbench.evaluate(sides["ground_truth"], sides["detections"])["coco"]["AP"] or 0.0


def followed(sides: Sides, message: str, known: dict[str, object]) -> Sides:
    """With the settings that the message states. Where it can name only the key, the user knows the value."""
    sides = {side: dict(stated) for side, stated in sides.items()}
    for side, key, value in re.findall(r"`(ground_truth|detections)\.(\w+)(?:: ([^`]+))?`", message):
        if value or key in known:
            sides[side][key] = yaml.safe_load(value) if value else known[key]
    return sides


def judge(mistake: Mistake, right_score: float, folder: Path) -> tuple[str, str]:
    """The outcome (caught, missed, misnamed or harmless) and the last message."""
    sides = written(mistake, folder)
    message = ""
    for _ in range(3):  # A mistake on both sides takes a message for each.
        try:
            ap_change = abs(score(sides) - right_score)
        except detbench.InputError as error:
            if mistake.kind in ONLY_NAMED:
                return "caught" if error.code == ONLY_NAMED[mistake.kind] else "misnamed", str(error)
            message = str(error)
            sides = followed(sides, message, {"image_set": folder / "seen.txt", **mistake.known})
            continue
        if message:
            return "caught" if ap_change <= ROUNDING else "misnamed", message
        return (
            "harmless" if ap_change < HARMLESS and mistake.truth_areas is None else "missed",
            f"AP {right_score:.3f} moves by {ap_change:.3f}",
        )
    return "misnamed", message


def count_catches(scenes: dict[str, Scene], rng: np.random.Generator, verbose: bool) -> None:
    tally: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for name, whole in scenes.items():
        for condition, scene in conditions(whole, rng):
            whole_score = scene.score()
            for mistake in mistakes(scene, rng):
                right_score = whole_score if mistake.meant is None else mistake.meant.score()
                with tempfile.TemporaryDirectory() as folder:
                    outcome, message = judge(mistake, right_score, Path(folder))
                tally[mistake.kind][condition][outcome] += 1
                if verbose and outcome in ("missed", "misnamed"):
                    print(f"{outcome}: {name}, {condition}, {mistake.kind}, {mistake.detail}: {message}", flush=True)
    columns = list(dict.fromkeys(condition for row in tally.values() for condition in row))
    print(f"| Mistake | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for kind, row in tally.items():
        cells = [f"{row[column]['caught']} of {row[column].total() - row[column]['harmless']}" for column in columns]
        print(f"| {kind} | {' | '.join(cells)} |")
    misnamed = sum(cell["misnamed"] for row in tally.values() for cell in row.values())
    print(f"\nStopped, but with advice that does not give the right score: {misnamed}\n")


def count_shape_catches(scenes: dict[str, Scene], rng: np.random.Generator, verbose: bool) -> None:
    """Few settings correct these, so a mistake counts as caught if the error's code names it."""
    columns = {"Up to 100 images": 100, "5 images": 5, "1 image": 1}
    caught: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for (name, whole), (column, image_count) in product(scenes.items(), columns.items()):
        for kind, code, scene in shape_mistakes(whole.some_images(image_count, rng)):
            try:
                with_every_shape(
                    align(scene.truth, scene.detections)[0], Geometry(geometry=next(iter(scene.detections.shapes)))
                )
                error = None
            except detbench.InputError as raised:
                error = raised
            caught[kind][column].append(error is not None and error.code == code)
            if verbose and not caught[kind][column][-1]:
                print(f"{'misnamed' if error else 'missed'}: {name}, {column}, {kind}: {error}", flush=True)
    print(f"| Mistake | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for kind, row in caught.items():
        print(f"| {kind} | {' | '.join(f'{sum(row[column])} of {len(row[column])}' for column in columns)} |")


def count_false_alarms(scenes: dict[str, Scene], rng: np.random.Generator, rounds: int, verbose: bool) -> None:
    runs = Counter[str]()
    alarms = Counter[str]()
    metrics = choose_metrics("coco", Registry())
    for name, whole in scenes.items():
        for kind, scene in (poor_shape_detectors if whole.detections.shapes else poor_detectors)(whole, rng, rounds):
            for truth in (scene.truth, scene.truth_without_spare_classes()):
                runs[kind] += 1
                try:
                    pair, _ = align(truth, scene.detections, require_common_class=False)
                    if not truth.shapes:
                        check_for_metrics(pair, metrics)
                except MisreadError as error:
                    alarms[kind] += 1
                    if verbose:
                        print(f"false alarm: {name}, {kind}, {len(truth.images)} images: {error}", flush=True)
    print("| Sound input | Runs | False alarms |\n|---|---|---|")
    for kind, count in runs.items():
        print(f"| {kind} | {count:,} | {alarms[kind]} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of public datasets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=30, help="subsets of each dataset for each kind of poor detector")
    parser.add_argument("--only", choices=["catches", "false-alarms"])
    parser.add_argument("--verbose", action="store_true", help="list each miss and false alarm")
    parser.add_argument("--shapes", action="store_true", help="masks, keypoints and rotated boxes, in place of boxes")
    args = parser.parse_args()
    scenes = shape_scenes(args.data) if args.shapes else real_scenes(args.data)
    if args.only != "false-alarms":
        count = count_shape_catches if args.shapes else count_catches
        count(scenes, np.random.default_rng(args.seed), args.verbose)
    if args.only != "catches":
        rng = np.random.default_rng(args.seed)
        scenes |= {} if args.shapes else federated_scenes(args.data, rng)
        count_false_alarms(scenes, rng, args.rounds, args.verbose)


if __name__ == "__main__":
    main()
