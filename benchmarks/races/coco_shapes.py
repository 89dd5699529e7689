"""COCO's figures for masks, their boundaries and keypoints, through each interface. Masks need --data."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

import detbench
import peers
import shape_workloads
from races.cocoapi import loaded, three_calls
from races.evaluation import BATCH, command
from racing import Bench, Contestant, Figures, Process, Race, last_line_as_json

IMAGES = {
    "masks": 3_000,
    "masks without bbox": 3_000,
    "masks, medium": 300,
    "masks, small": 100,
    "poses": 5_000,
    "poses, small": 100,
}
KINDS = {"mask": "segm", "boundary": "boundary", "keypoints": "keypoints"}
Files = tuple[str, str]


def races(bench: Bench) -> Iterator[Race]:
    race = partial(Race, inexact=["faster-coco-eval"], slow=peers.SLOW)
    if has_outlines(bench):
        for name in ("masks", "masks without bbox"):
            names = [peer for peer in peers.NAMES if name == "masks" or peer != "vernier"]  # It needs `bbox`.
            yield race("mask: command", name, partial(whole_process, bench, name, "mask", names), 1.5, 1)
        for name, target in {"masks": 1.5, "masks, small": None}.items():
            contestants = partial(whole_process, bench, name, "boundary", ["vernier"])
            yield Race("boundary: command", name, contestants, target)
        yield race("mask: command", "masks, small", partial(whole_process, bench, "masks, small", "mask", peers.NAMES))
    for name, target in {"poses": 1, "poses, small": None}.items():
        yield race("keypoints: command", name, partial(whole_process, bench, name, "keypoints", peers.NAMES), target)

    interfaces = {"evaluate(paths)": from_paths, "cocoapi": five_calls, "arrays": from_arrays, "Evaluator": streaming}
    for geometry, name in (("mask", "masks"), ("keypoints", "poses")):
        for interface, contestants in interfaces.items() if name == "poses" or has_outlines(bench) else ():
            target = 1.5 if name == "masks" else 2 if interface in ("arrays", "Evaluator") else 1
            yield race(f"{geometry}: {interface}", name, partial(contestants, bench, name, geometry), target)
            small = f"{name}, small"
            yield race(f"{geometry}: {interface}", small, partial(contestants, bench, small, geometry))


def has_outlines(bench: Bench) -> bool:
    return bool(bench.data and (bench.data / shape_workloads.OUTLINES).exists())


def json_file(bench: Bench, name: str, make: Callable[[], object]) -> str:
    return bench.made(name, lambda path: path.write_text(json.dumps(make())))


def files_of(bench: Bench, name: str, times: int = 1) -> Files:
    """COCO ground truth and results."""
    count = (10 if bench.smoke else IMAGES[name]) * times
    if name.startswith("poses"):
        sides = cache(lambda: shape_workloads.poses(count, bench.seed))
        return (
            json_file(bench, f"poses{count}-truth.json", lambda: shape_workloads.pose_truth(sides()[0])),
            json_file(bench, f"poses{count}.json", lambda: shape_workloads.pose_records(sides()[1])),
        )
    truth = cache(lambda: shape_workloads.mask_truth(bench.data, count))
    results = json_file(bench, f"masks{count}-bbox.json", lambda: shape_workloads.mask_results(truth(), bench.seed))

    def without_boxes() -> list[dict]:
        return [{key: value for key, value in record.items() if key != "bbox"} for record in parsed(results)]

    if name.endswith("without bbox"):
        return json_file(bench, f"masks{count}-truth.json", truth), json_file(
            bench, f"masks{count}.json", without_boxes
        )
    return json_file(bench, f"masks{count}-truth.json", truth), results


def parsed(file: str) -> object:
    return json.loads(Path(file).read_text())


def coco_figures(truth: object, detections: object, geometry: str) -> Figures:
    return list(detbench.evaluate(truth, detections, geometry=geometry)["coco"].values())


def whole_process(bench: Bench, name: str, geometry: str, peer_names: Sequence[str]) -> dict[str, Contestant]:
    files = files_of(bench, name)
    words = [*files, 100, KINDS[geometry]]
    processes = {peer: Process([peers.__file__, peer, *words], figures=last_line_as_json) for peer in peer_names}
    return {"detbench": command(*files, "-g", geometry), **processes}


def from_paths(bench: Bench, name: str, geometry: str) -> dict[str, Contestant]:
    files = files_of(bench, name)
    peer_calls = {peer: partial(peers.evaluate, peer, *files, 100, KINDS[geometry]) for peer in peers.FASTEST}
    return {"detbench": partial(coco_figures, *files, geometry), **peer_calls}


def five_calls(bench: Bench, name: str, geometry: str) -> dict[str, Contestant]:
    files = files_of(bench, name)

    def figures(contestant: str) -> Figures:
        return three_calls(contestant, *loaded(contestant, *files), kind=KINDS[geometry])

    return {contestant: partial(figures, contestant) for contestant in ("detbench", *peers.FASTEST)}


def as_columns(records: list[dict], geometry: str) -> dict[str, object]:
    """As `from_arrays` takes them."""
    keys = {"image": "image_id", "label": "category_id", "boxes": "bbox", "score": "score"}
    columns: dict[str, object] = {name: np.array([record[key] for record in records]) for name, key in keys.items()}
    if geometry == "mask":
        return columns | {"masks": [record["segmentation"] for record in records]}
    return columns | {"keypoints": np.reshape([record["keypoints"] for record in records], (len(records), -1, 3))}


def peers_on_records(truth_file: str, records: list[dict], geometry: str) -> dict[str, Contestant]:
    return {
        peer: partial(peers.evaluate, peer, peers.load_truth(peer, truth_file), records, 100, KINDS[geometry])
        for peer in peers.FASTEST
    }


def ours_on_arrays(files: Files, geometry: str) -> Contestant:
    truth = detbench.load(files[0], geometry=geometry)
    columns = as_columns(parsed(files[1]), geometry)
    return lambda: coco_figures(truth, detbench.Dataset.from_arrays(**columns, box_format="xywh"), geometry)


def from_arrays(bench: Bench, name: str, geometry: str) -> dict[str, Contestant]:
    """Every ground truth is loaded beforehand. The detections are in memory, as each contestant takes them."""
    files = files_of(bench, name)
    return {"detbench": ours_on_arrays(files, geometry), **peers_on_records(files[0], parsed(files[1]), geometry)}


def streaming(bench: Bench, name: str, geometry: str) -> dict[str, Contestant]:
    """Ours gets batches of 16 images. The peers get all the records at once, which is their fastest way."""
    truth_file, results_file = files_of(bench, name)
    records = parsed(results_file)
    truth = detbench.load(truth_file, geometry=geometry)
    predictions = []
    for image_id, of_image in groupby(records, itemgetter("image_id")):
        columns = as_columns(list(of_image), geometry)
        del columns["image"]
        predictions.append((image_id, {"labels": columns.pop("label"), "scores": columns.pop("score"), **columns}))

    def ours() -> Figures:
        evaluator = detbench.Evaluator(ground_truth=truth, geometry=geometry, box_format="xywh")
        for start in range(0, len(predictions), BATCH):
            evaluator.update(dict(predictions[start : start + BATCH]))
        return list(evaluator.compute()["coco"].values())

    return {"detbench": ours, **peers_on_records(truth_file, records, geometry)}
