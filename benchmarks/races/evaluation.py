"""The 12 COCO figures through each interface."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import detbench
import peers
from racing import Bench, Contestant, Figures, Process, Race, last_line_as_json
from workloads import SHAPES, Columns, Workload, records

BATCH = 16
ARRAY_TARGETS = {"coco": 3, "coco-17": 3, "large": 3, "many-classes": 3, "dense": 2, "small": None}
FILE_TARGETS = {"coco": 1.25, "large": 2, "many-classes": 2, "dense": 1.25, "small": None}


def races(bench: Bench) -> Iterator[Race]:
    for name, target in ARRAY_TARGETS.items():
        yield Race("arrays", name, partial(from_arrays, bench, name), target, slow=peers.SLOW)
    for shape, target in FILE_TARGETS.items():
        for name in (shape, f"{shape}-17") if target else (shape,):
            memory = target and (2 if shape == "large" else 1)
            yield Race(
                "command",
                name,
                partial(whole_process, bench, name),
                target,
                memory,
                inexact=["faster-coco-eval"],
                slow=peers.SLOW,
            )
    for name in ("coco", "small"):
        yield Race("evaluate(paths)", name, partial(from_paths, bench, name), slow=peers.SLOW)
        yield Race("Evaluator", name, partial(streaming, bench, name), 2.5 if name == "coco" else None)


def entrants(name: str, with_slow: bool = True) -> list[str]:
    """The slow peers would need more than a few minutes, or than the memory, on the other workloads."""
    return [peer for peer in peers.NAMES if peer not in peers.SLOWEST or (with_slow and name in ("coco", "small"))]


def coco_figures(truth: object, found: object, caps: list[int]) -> Figures:
    return list(detbench.evaluate(truth, found, {"coco": {"max_detections": caps}})["coco"].values())


def from_arrays(bench: Bench, name: str) -> dict[str, Contestant]:
    """The peers get their ground truth loaded beforehand; ours is built from arrays within the time."""
    workload, truth_file = bench.workload(name), bench.files(name)[0]
    table, cap = workload.table(), workload.shape.cap
    theirs = {
        peer: partial(peers.evaluate, peer, peers.load_truth(peer, truth_file), table, cap)
        for peer in entrants(name, False)
    }
    return {"detbench": lambda: coco_figures(*workload.datasets(), workload.shape.caps), **theirs}


def from_paths(bench: Bench, name: str) -> dict[str, Contestant]:
    files, caps = bench.files(name), SHAPES[name].caps
    theirs = {peer: partial(peers.evaluate, peer, *files, caps[-1]) for peer in entrants(name, with_slow=False)}
    return {"detbench": partial(coco_figures, *files, caps), **theirs}


def command(*words: object) -> Process:
    def figures(output: str) -> Figures:
        return [value for metric in json.loads(output)["metrics"].values() for value in metric["summary"].values()]

    return Process(["-m", "detbench", "run", *words], figures=figures, telling=["--json", "-"])


def coco_command(files: tuple[str, str], caps: list[int]) -> Process:
    return command(*files, *(["-m", f"coco: {{max_detections: {caps}}}"] if caps[-1] != 100 else []))


def whole_process(bench: Bench, name: str) -> dict[str, Contestant]:
    files, caps = bench.files(name), SHAPES[name].caps
    script = Path(peers.__file__)
    theirs = {peer: Process([script, peer, *files, caps[-1]], figures=last_line_as_json) for peer in entrants(name)}
    return {"detbench": coco_command(files, caps), **theirs}


def per_image(workload: Workload, side: Columns) -> list[Columns]:
    names = {"boxes": "boxes", "label": "labels", "score": "scores", "area": "area", "crowd": "iscrowd"}
    cuts = np.searchsorted(side["image"], workload.image_ids[1:])
    columns = {names[key]: np.split(column, cuts) for key, column in side.items() if key in names}
    return [dict(zip(columns, own, strict=True)) for own in zip(*columns.values(), strict=True)]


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
    tables = np.split(workload.table(), np.searchsorted(workload.found["image"], firsts[1:]))
    cuts = [*np.searchsorted(workload.truth["image"], firsts).tolist(), len(annotations)]
    batches = [
        (images[at * BATCH : (at + 1) * BATCH], annotations[cuts[at] : cuts[at + 1]], table)
        for at, table in enumerate(tables)
    ]

    def theirs() -> Figures:
        stream = hotcoco.StreamingEval(workload.categories(), iou_type="bbox")
        for batch in batches:
            stream.update(*batch)
        evaluation = stream.finalize()
        evaluation.accumulate()
        evaluation.summarize()
        return list(map(float, evaluation.stats))

    sides = per_image(workload, workload.found), per_image(workload, workload.truth)
    return {"detbench": partial(through_evaluator, *sides), "hotcoco": theirs}
