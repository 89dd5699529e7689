"""Times detbench beside hotcoco and ultrafast-pycocotools, through each of its interfaces.

    pip install -e ".[bench]"
    python benchmarks/compare.py                      # 500,000 COCO-like detections
    python benchmarks/compare.py small lvis --interfaces arrays files

It exits with 1 if any contestant's 12 figures differ from ours.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import detbench
import peers
from workloads import HEIGHT, SHAPES, WIDTH, Workload, generate

INTERFACES = ("arrays", "evaluator", "files", "command")
BATCH = 16


def write_files(workload: Workload, folder: Path) -> tuple[str, str]:
    def records(columns: dict[str, np.ndarray]) -> list[dict[str, object]]:
        return [
            dict(zip(columns, row, strict=True))
            for row in zip(*(own.tolist() for own in columns.values()), strict=True)
        ]

    def shared(side: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {"image_id": side["image"], "category_id": side["label"], "bbox": side["boxes"]}

    truth, found = workload.truth, workload.found
    numbers = np.arange(1, len(truth["image"]) + 1)
    document = {
        "images": [
            {"id": key, "file_name": f"{key:012}.jpg", "width": WIDTH, "height": HEIGHT}
            for key in workload.image_ids.tolist()
        ],
        "categories": [{"id": key, "name": f"class {key}"} for key in workload.class_ids.tolist()],
        "annotations": records(shared(truth) | {"id": numbers, "area": truth["area"], "iscrowd": truth["crowd"] * 1}),
    }
    (folder / "truth.json").write_text(json.dumps(document))
    (folder / "results.json").write_text(json.dumps(records(shared(found) | {"score": found["score"]})))
    return str(folder / "truth.json"), str(folder / "results.json")


def figures(result: detbench.Result) -> list[float]:
    return [-1.0 if value is None else value for value in result["coco"].values()]


def through_arrays(workload: Workload) -> list[float]:
    truth = detbench.Dataset.from_arrays(**workload.truth, box_format="xywh", all_images=workload.image_ids)
    found = detbench.Dataset.from_arrays(**workload.found, box_format="xywh")
    return figures(detbench.evaluate(truth, found))


def per_image(workload: Workload, side: dict[str, np.ndarray]) -> list[dict[str, object]]:
    names = {"boxes": "boxes", "label": "labels", "score": "scores", "area": "area", "crowd": "iscrowd"}
    cuts = np.searchsorted(side["image"], workload.image_ids[1:])
    columns = {names[key]: np.split(column, cuts) for key, column in side.items() if key in names}
    return [dict(zip(columns, own, strict=True)) for own in zip(*columns.values(), strict=True)]


def through_evaluator(predictions: list[dict[str, object]], targets: list[dict[str, object]]) -> list[float]:
    evaluator = detbench.Evaluator(box_format="xywh")
    for start in range(0, len(targets), BATCH):
        evaluator.update(predictions[start : start + BATCH], targets[start : start + BATCH])
    return figures(evaluator.compute())


def process(*words: str) -> None:
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def contestants(interface: str, workload: Workload, files: tuple[str, str]) -> dict[str, Callable[[], object]]:
    if interface == "command":
        theirs = {name: partial(process, peers.__file__, name, *files) for name in peers.FROM_FILES}
        return {"detbench": partial(process, "-m", "detbench", "run", *files), **theirs}
    if interface == "files":
        theirs = {name: partial(function, *files) for name, function in peers.FROM_FILES.items()}
        return {"detbench": lambda: figures(detbench.evaluate(*files)), **theirs}
    found = workload.found
    theirs = peers.from_arrays(
        files[0], np.column_stack([found["image"], found["boxes"], found["score"], found["label"]])
    )
    if interface == "arrays":
        return {"detbench": partial(through_arrays, workload), **theirs}
    return {
        "detbench": partial(through_evaluator, per_image(workload, found), per_image(workload, workload.truth)),
        **theirs,
    }


def race(runners: dict[str, Callable[[], object]], rounds: int) -> tuple[dict[str, float], bool]:
    """Median seconds, with the contestants taking turns after one warm-up, and whether their figures are equal."""
    answers = [run() for run in runners.values()]
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(own) for name, own in seconds.items()}, all(own == answers[0] for own in answers)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=["coco"], help=", ".join(SHAPES))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    print("| Workload | Detections | Interface | detbench | hotcoco | ultrafast | Speed-up |\n" + "|---" * 7 + "|")
    all_equal = True
    for name in args.workloads:
        workload = generate(SHAPES[name], args.seed)
        with tempfile.TemporaryDirectory() as folder:
            files = write_files(workload, Path(folder))
            for interface in args.interfaces:
                seconds, equal = race(contestants(interface, workload, files), args.rounds)
                speed_up = min(seconds["hotcoco"], seconds["ultrafast"]) / seconds["detbench"]
                cells = [
                    name,
                    f"{len(workload.found['score']):,}",
                    interface,
                    *(f"{own:.3f} s" for own in seconds.values()),
                ]
                print(f"| {' | '.join(cells)} | {speed_up:.1f}x |{'' if equal else ' FIGURES DIFFER'}", flush=True)
                all_equal &= equal
    return 0 if all_equal else 1


if __name__ == "__main__":
    sys.exit(main())
