"""Reading other tools' exports, JSON Lines and .gz files, beside merely parsing each with its usual library."""

import gzip
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import detbench
from detbench.plugin import Classes, Dataset, Images
from racing import Bench, Contestant, Race
from workloads import HEIGHT, WIDTH

SIZES = {"small": 50, "large": 5_000}  # images


def named(bench: Bench, image_count: int, detections: bool) -> Dataset:
    dataset = bench.workload("coco").datasets()[detections]
    names = [f"{key:012}.jpg" for key in dataset.images.keys[:image_count]]
    dataset = dataset.take(np.flatnonzero(dataset.image < image_count))
    images = Images(names=names, sizes=np.tile([float(WIDTH), float(HEIGHT)], (len(names), 1)))
    classes = Classes(names=[f"class_{key}" for key in dataset.classes.keys])
    return replace(dataset, images=images, classes=classes, area=None, crowd=None)


def by_image(dataset: Dataset, record: Callable[..., dict]) -> Iterator[tuple[str, list[dict]]]:
    """`record(label, box, score)` gives the JSON of a box, which is xywh."""
    scores = np.zeros(len(dataset)) if dataset.score is None else dataset.score
    records = list(map(record, dataset.label.tolist(), dataset.boxes.to("xywh").tolist(), scores.tolist()))
    for name, rows in zip(dataset.images.names, dataset.rows_by_image(), strict=True):
        yield name, [records[row] for row in rows.tolist()]


def write_via(dataset: Dataset, path: Path) -> None:
    def region(label, box, score):
        shape = dict(zip(("x", "y", "width", "height"), map(round, box), strict=True))
        return {"shape_attributes": {"name": "rect", **shape}, "region_attributes": {"label": f"class_{label}"}}

    entries = {name: {"filename": name, "size": -1, "regions": regions} for name, regions in by_image(dataset, region)}
    path.write_text(json.dumps(entries))


def write_darknet(dataset: Dataset, path: Path) -> None:
    def detection(label, box, score):
        left, top, width, height = box
        fractions = (left + width / 2) / WIDTH, (top + height / 2) / HEIGHT, width / WIDTH, height / HEIGHT
        keys = ("center_x", "center_y", "width", "height")
        coordinates = {key: round(number, 6) for key, number in zip(keys, fractions, strict=True)}
        return {"class_id": label, "name": f"class_{label}", "relative_coordinates": coordinates, "confidence": score}

    frames = enumerate(by_image(dataset, detection), 1)
    path.write_text(json.dumps([{"frame_id": n, "filename": name, "objects": boxes} for n, (name, boxes) in frames]))


def results(dataset: Dataset) -> list[dict]:
    records = by_image(dataset, lambda label, box, score: {"category_id": label, "bbox": box, "score": score})
    return [{"image_id": number, **record} for number, (_, of_image) in enumerate(records) for record in of_image]


def write_coco_lines(dataset: Dataset, path: Path) -> None:
    path.write_text("".join(f"{json.dumps(record)}\n" for record in results(dataset)))


def write_packed(dataset: Dataset, path: Path) -> None:
    path.write_bytes(gzip.compress(json.dumps(results(dataset)).encode(), 6))


def write_flat_lines(dataset: Dataset, path: Path) -> None:
    def row(label, box, score):
        return {"label": f"class_{label}", **dict(zip(("left", "top", "w", "h"), box, strict=True)), "score": score}

    rows = ({"image": name, **box} for name, boxes in by_image(dataset, row) for box in boxes)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def write_hub_parquet(dataset: Dataset, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    images = by_image(dataset, lambda label, box, score: {"category": label, "bbox": box})
    rows = [{"file_name": name, "box_format": "xywh", "objects": objects} for name, objects in images]
    pq.write_table(pa.Table.from_pylist(rows), path)


def parse_json(path: str) -> object:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as file:
        return json.load(file)


def parse_lines(path: str) -> object:
    with open(path) as file:
        return list(map(json.loads, file))


def parse_rows(folder: str) -> object:
    """As most KITTI loaders do."""
    files = (file.read_text().splitlines() for file in sorted(Path(folder).glob("*.txt")))
    return [[(words[0], list(map(float, words[1:]))) for words in map(str.split, lines)] for lines in files]


def parse_parquet(path: str) -> object:
    import pandas

    return pandas.read_parquet(path)


FILES = {  # Whether it holds detections, how it is written, and how it is usually parsed.
    "kitti": (True, partial(detbench.save, format="kitti"), parse_rows),
    "label-studio.json": (False, partial(detbench.save, format="label-studio"), parse_json),
    "via.json": (False, write_via, parse_json),
    "darknet.json": (True, write_darknet, parse_json),
    "hugging-face.jsonl": (False, partial(detbench.save, format="hugging-face"), parse_lines),
    "hugging-face.parquet": (False, write_hub_parquet, parse_parquet),
    "coco.jsonl": (True, write_coco_lines, parse_lines),
    "flat.jsonl": (True, write_flat_lines, parse_lines),
    "coco.json.gz": (True, write_packed, parse_json),
}


def races(bench: Bench) -> Iterator[Race]:
    for name in FILES:
        for size in SIZES:
            yield Race(f"read {name}, {size}", "coco", partial(reading, bench, name, size), target=0.5)


def reading(bench: Bench, name: str, size: str) -> dict[str, Contestant]:
    """detbench has to recognise the format too."""
    detections, write, parse = FILES[name]
    path = bench.made(f"{size}-{name}", lambda path: write(named(bench, SIZES[size], detections), path))
    return {"detbench": partial(detbench.load, path), "parsing alone": partial(parse, path)}
