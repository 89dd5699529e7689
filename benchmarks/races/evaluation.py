"""The 12 COCO figures through each interface."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import detbench
import peers
from racing import Bench, Contestant, Figures, Process, Race, last_line_as_json
from workloads import SHAPES, Columns, Workload, records

BATCH = 16
ARRAY_TARGETS = {"coco": 3.5, "large": 3.5, "many-classes": 3.5, "dense": 3, "small": 1.5}
COMMAND_TARGETS = {"coco": 1.5, "coco-17": 1.5, "large": 2, "many-classes": 2, "dense": 1.5, "small": None}


def races(bench: Bench) -> Iterator[Race]:
    race = partial(Race, inexact=["faster-coco-eval"], slow=peers.SLOW)
    for name, target in ARRAY_TARGETS.items():
        yield race("arrays", name, partial(from_arrays, bench, name), target)
    for name, target in COMMAND_TARGETS.items():
        yield race("command", name, partial(whole_process, bench, name), target, memory_target=target and 1)
    for name in ("coco", "dense"):
        yield race("command with a config", name, partial(whole_process, bench, name, by_config=True), 1.5)
    for name, target in {"coco": 1.5, "small": 1}.items():
        yield race("evaluate(paths)", name, partial(from_paths, bench, name), target)
    for name, target in {"coco": 2, "small": 1}.items():
        yield race("Evaluator", name, partial(streaming, bench, name), target)
        yield race("data frames", name, partial(from_frames, bench, name), target)


def entrants(name: str, with_slow: bool = True) -> list[str]:
    """The slow peers would need more than a few minutes, or than the memory, on the other workloads."""
    return [peer for peer in peers.NAMES if peer not in peers.SLOWEST or (with_slow and name in ("coco", "small"))]


def coco_figures(truth: object, detections: object, max_detections: list[int]) -> Figures:
    return list(detbench.evaluate(truth, detections, {"coco": {"max_detections": max_detections}})["coco"].values())


def from_arrays(bench: Bench, name: str) -> dict[str, Contestant]:
    """The peers get their ground truth loaded beforehand; ours is built from arrays within the time."""
    workload, truth_file = bench.workload(name), bench.files(name)[0]
    table, limit = workload.table(), workload.shape.limit
    peer_calls = {
        peer: partial(peers.evaluate, peer, peers.load_truth(peer, truth_file), table, limit)
        for peer in entrants(name, False)
    }
    return {"detbench": lambda: coco_figures(*workload.datasets(), workload.shape.max_detections), **peer_calls}


def from_frames(bench: Bench, name: str) -> dict[str, Contestant]:
    """The detections are a pandas frame, which the peers take as one array. Every ground truth is loaded beforehand."""
    import pandas

    workload = bench.workload(name)
    truth_file = bench.files(name)[0]
    columns = ["image_id", "left", "top", "width", "height", "score", "category_id"]
    frame = pandas.DataFrame(workload.table(), columns=columns).astype({"image_id": int, "category_id": int})

    def peer_figures(peer: str, truth: object) -> Figures:
        return peers.evaluate(peer, truth, np.ascontiguousarray(frame.to_numpy(float)), workload.shape.limit)

    peer_calls = {peer: partial(peer_figures, peer, peers.load_truth(peer, truth_file)) for peer in peers.FASTEST}
    ours = partial(coco_figures, detbench.load(truth_file), frame, workload.shape.max_detections)
    return {"detbench": ours, **peer_calls}


def from_paths(bench: Bench, name: str) -> dict[str, Contestant]:
    files, max_detections = bench.files(name), SHAPES[name].max_detections
    peer_calls = {
        peer: partial(peers.evaluate, peer, *files, max_detections[-1]) for peer in entrants(name, with_slow=False)
    }
    return {"detbench": partial(coco_figures, *files, max_detections), **peer_calls}


def command(*words: object) -> Process:
    def figures(output: str) -> Figures:
        return [value for metric in json.loads(output)["metrics"].values() for value in metric["summary"].values()]

    return Process(["-m", "detbench", "run", *words], figures=figures, telling=["--json", "-"])


def coco_command(files: tuple[str, str], max_detections: list[int]) -> Process:
    return command(
        *files, *(["-m", f"coco: {{max_detections: {max_detections}}}"] if max_detections[-1] != 100 else [])
    )


def config_command(bench: Bench, name: str) -> Process:
    truth, detections = bench.files(name)
    metrics = [{"coco": {"max_detections": SHAPES[name].max_detections}}]
    config = {"ground_truth": os.path.abspath(truth), "detections": os.path.abspath(detections), "metrics": metrics}
    return command(bench.made(f"{name}.yaml", lambda path: path.write_text(json.dumps(config))))


def whole_process(bench: Bench, name: str, by_config: bool = False) -> dict[str, Contestant]:
    files = bench.files(name)
    max_detections = SHAPES[name].max_detections
    ours = config_command(bench, name) if by_config else coco_command(files, max_detections)
    script = Path(peers.__file__)
    peer_calls = {
        peer: Process([script, peer, *files, max_detections[-1]], figures=last_line_as_json) for peer in entrants(name)
    }
    return {"detbench": ours, **peer_calls}


def per_image(workload: Workload, side: Columns) -> list[Columns]:
    names = {"boxes": "boxes", "label": "labels", "score": "scores", "area": "area", "crowd": "iscrowd"}
    cuts = np.searchsorted(side["image"], workload.image_ids[1:])
    columns = {names[key]: np.split(column, cuts) for key, column in side.items() if key in names}
    return [dict(zip(columns, of_image, strict=True)) for of_image in zip(*columns.values(), strict=True)]


def through_evaluator(predictions: list[Columns], targets: list[Columns]) -> Figures:
    evaluator = detbench.Evaluator(box_format="xywh")
    for start in range(0, len(targets), BATCH):
        evaluator.update(predictions[start : start + BATCH], targets[start : start + BATCH])
    return list(evaluator.compute()["coco"].values())


def streaming(bench: Bench, name: str) -> dict[str, Contestant]:
    """Each gets its batches ready made, in the form that it takes fastest."""
    import hotcoco

    workload = bench.workload(name)
    images, annotations, firsts = workload.images(), records(workload.annotations()), workload.image_ids[::BATCH]
    tables = np.split(workload.table(), np.searchsorted(workload.detections["image"], firsts[1:]))
    cuts = [*np.searchsorted(workload.truth["image"], firsts).tolist(), len(annotations)]
    batches = [
        (images[number * BATCH : (number + 1) * BATCH], annotations[cuts[number] : cuts[number + 1]], table)
        for number, table in enumerate(tables)
    ]

    def peer_figures() -> Figures:
        stream = hotcoco.StreamingEval(workload.categories(), iou_type="bbox")
        for batch in batches:
            stream.update(*batch)
        evaluation = stream.finalize()
        evaluation.accumulate()
        evaluation.summarize()
        return list(map(float, evaluation.stats))

    sides = per_image(workload, workload.detections), per_image(workload, workload.truth)
    return {"detbench": partial(through_evaluator, *sides), "hotcoco": peer_figures}
