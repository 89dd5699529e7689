"""COCO's figures for masks, their boundaries and keypoints. The races on masks need --data."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import detbench
import peers
import shape_workloads
from races.evaluation import command
from racing import Bench, Contestant, Figures, Process, Race, last_line_as_json

MASK_IMAGES = 3_000
POSE_IMAGES = 5_000
KINDS = {"mask": "segm", "boundary": "boundary", "keypoints": "keypoints"}
Files = tuple[str, str]


def races(bench: Bench) -> Iterator[Race]:
    race = partial(Race, inexact=["faster-coco-eval"], slow=peers.SLOWEST)
    if bench.data and (bench.data / shape_workloads.OUTLINES).exists():
        for name, with_boxes in {"with bbox": True, "without bbox": False}.items():
            files = partial(mask_files, bench, with_boxes)
            names = [peer for peer in peers.NAMES if with_boxes or peer != "vernier"]  # It needs `bbox`.
            yield race("masks: command", name, partial(whole_process, files, "mask", names), 1.5, 1)
        files = partial(mask_files, bench, True)
        yield race("boundary: command", "with bbox", partial(whole_process, files, "boundary", ["vernier"]), 1.5)
    files = partial(pose_files, bench)
    yield race("keypoints: command", "poses", partial(whole_process, files, "keypoints", peers.NAMES), 1)
    yield race("keypoints: arrays", "poses", partial(poses_from_arrays, bench), 2)


def json_file(bench: Bench, name: str, make: Callable[[], object]) -> str:
    return bench.made(name, lambda path: path.write_text(json.dumps(make())))


def mask_files(bench: Bench, with_boxes: bool) -> Files:
    truth = cache(lambda: shape_workloads.mask_truth(bench.data, 30 if bench.smoke else MASK_IMAGES))
    results = json_file(bench, "masks-bbox.json", lambda: shape_workloads.mask_results(truth(), bench.seed))

    def without_boxes() -> list[dict]:
        records = json.loads(Path(results).read_text())
        return [{key: value for key, value in record.items() if key != "bbox"} for record in records]

    truth_file = json_file(bench, "masks-truth.json", truth)
    return truth_file, results if with_boxes else json_file(bench, "masks.json", without_boxes)


def poses(bench: Bench) -> tuple[dict, dict]:
    return shape_workloads.poses(30 if bench.smoke else POSE_IMAGES, bench.seed)


def pose_files(bench: Bench) -> Files:
    return (
        json_file(bench, "poses-truth.json", lambda: shape_workloads.pose_truth(poses(bench)[0])),
        json_file(bench, "poses.json", lambda: shape_workloads.pose_records(poses(bench)[1])),
    )


def whole_process(make_files: Callable[[], Files], geometry: str, names: Sequence[str]) -> dict[str, Contestant]:
    files = make_files()
    theirs = {
        name: Process([peers.__file__, name, *files, 100, KINDS[geometry]], figures=last_line_as_json) for name in names
    }
    return {"detbench": command(*files, "-g", geometry), **theirs}


def poses_from_arrays(bench: Bench) -> dict[str, Contestant]:
    """The peers get their ground truth loaded and their records made beforehand. Ours are built within the time."""
    truth, detections = poses(bench)
    records = shape_workloads.pose_records(detections)

    def ours() -> Figures:
        sides = (detbench.Dataset.from_arrays(**side, box_format="xywh") for side in (truth, detections))
        return list(detbench.evaluate(*sides, geometry="keypoints")["coco"].values())

    theirs = {
        name: partial(peers.evaluate, name, peers.load_truth(name, pose_files(bench)[0]), records, 100, "keypoints")
        for name in ("hotcoco", "ultrafast", "vernier")
    }
    return {"detbench": ours, **theirs}
