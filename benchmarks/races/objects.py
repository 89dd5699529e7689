"""Reading objects in memory, beside parsing the same data's file with the usual library."""

import json
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import detbench
from detbench.plugin import Dataset
from races.exports import SIZES, named, parse_json, parse_lines, parse_parquet, results
from racing import Bench, Contestant, Race
from workloads import HEIGHT, WIDTH


def write_results(dataset: Dataset, path: Path) -> None:
    path.write_text(json.dumps(results(dataset)))


def write_table(dataset: Dataset, path: Path) -> None:
    """As another tool would: without our metadata."""
    import pandas

    columns = {
        "image": np.array(dataset.images.names)[dataset.image],
        "class_id": dataset.label,
        "score": dataset.score,
    }
    columns |= dict(zip(("xmin", "ymin", "xmax", "ymax"), dataset.boxes.to("xyxy").T, strict=True))
    pandas.DataFrame(columns).to_csv(path, index=False)


def parse_csv(path: str) -> Any:
    import pandas

    return pandas.read_csv(path)


def as_polars(dataset: Dataset, path: str) -> object:
    import polars

    return polars.read_csv(path)


def as_arrow(dataset: Dataset, path: str) -> object:
    import pyarrow.csv

    return pyarrow.csv.read_csv(path)


def as_hugging_face(dataset: Dataset, path: str) -> object:
    import datasets

    return datasets.Dataset.from_list(parse_lines(path))


def rows_of_each_image(dataset: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    table = np.column_stack([dataset.boxes.to("xyxy"), dataset.score, dataset.label]).astype(np.float32)
    return zip(dataset.images.names, (table[rows] for rows in dataset.rows_by_image()), strict=True)


def as_ultralytics(dataset: Dataset, path: str) -> object:
    import torch
    from ultralytics.engine.results import Results

    picture = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    names = dict(enumerate(dataset.classes.names))
    return [Results(picture, name, names, torch.from_numpy(rows)) for name, rows in rows_of_each_image(dataset)]


def as_supervision(dataset: Dataset, path: str) -> object:
    from supervision import Detections

    def detections(rows: np.ndarray) -> Detections:
        class_id = rows[:, 5].astype(int)
        return Detections(rows[:, :4], None, rows[:, 4], class_id, data={"class_name": names[class_id]})

    names = np.array(dataset.classes.names)
    return {name: detections(rows) for name, rows in rows_of_each_image(dataset)}


FILES = {  # Whether it holds detections, how it is written, and how it is usually parsed.
    "truth.json": (False, partial(detbench.save, format="coco"), parse_json),
    "results.json": (True, write_results, parse_json),
    "table.csv": (True, write_table, parse_csv),
    "ours.parquet": (True, partial(detbench.save, format="parquet"), parse_parquet),
    "hub.jsonl": (False, partial(detbench.save, format="hugging-face"), parse_lines),
}
OBJECTS = {  # The library that it needs, its file, and how it is made from the dataset or that file.
    "COCO dict": ("json", "truth.json", lambda dataset, path: parse_json(path)),
    "list of results": ("json", "results.json", lambda dataset, path: parse_json(path)),
    "pandas": ("pandas", "table.csv", lambda dataset, path: parse_csv(path)),
    "polars": ("polars", "table.csv", as_polars),
    "Arrow": ("pandas", "table.csv", as_arrow),
    "to_pandas' frame": ("pandas", "ours.parquet", lambda dataset, path: dataset.to_pandas()),
    "Hugging Face": ("datasets", "hub.jsonl", as_hugging_face),
    "Ultralytics": ("ultralytics", "results.json", as_ultralytics),
    "supervision": ("supervision", "results.json", as_supervision),
}


def races(bench: Bench) -> Iterator[Race]:
    for name, (library, _, _) in OBJECTS.items():
        for size in SIZES if find_spec(library) else ():
            yield Race(f"in memory: {name}, {size}", "coco", partial(reading, bench, name, size), target=0.5)


def reading(bench: Bench, name: str, size: str) -> dict[str, Contestant]:
    _, file, make = OBJECTS[name]
    detections, write, parse = FILES[file]
    dataset = named(bench, SIZES[size], detections)
    path = bench.made(f"objects-{size}-{file}", partial(write, dataset))
    value = make(dataset, path)

    def ours() -> None:
        detbench.load(value)

    def parse_file() -> None:
        parse(path)

    return {"detbench": ours, "parsing its file": parse_file}
