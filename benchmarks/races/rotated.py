"""Rotated boxes on DOTA's validation set, at COCO's ten thresholds. Both sides are loaded beforehand."""

import json
import shutil
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import detbench
from detbench.hooks.shapes import RotatedBoxes
from racing import Bench, Contestant, Figures, Race
from workloads import records

SMOKE_IMAGES = 10
NO_LIMIT = 100_000  # detections. COCO's 100 would leave out most of a crowded image.


def races(bench: Bench) -> Iterator[Race]:
    if bench.data:
        for name, limit in (("rotated", 100), ("rotated, no limit", NO_LIMIT)):
            yield Race(name, "dota-val", partial(evaluation, bench, limit), target=3, tolerance=1e-9)


def loaded(bench: Bench, name: str) -> detbench.Dataset:
    return detbench.load(
        bench.made(f"dota-{name}", partial(shutil.unpack_archive, bench.data / f"dota-val/{name}.zip"))
    )


def columns(dataset: detbench.Dataset, truth: detbench.Dataset, image_count: int) -> dict[str, np.ndarray]:
    """As COCO's fields. hotcoco takes only rectangles, so both get the smallest one around each object."""
    image = np.array(list(map(truth.images.names.index, dataset.images.names)))[dataset.image]
    label = np.array(list(map(truth.classes.names.index, dataset.classes.names)))[dataset.label]
    numbers = dataset.shapes["rotated"].to_numbers("radians-cw")
    fields = {"image_id": image + 1, "category_id": label + 1, "obb": numbers, "area": numbers[:, 2] * numbers[:, 3]}
    # hotcoco sizes a detection by its `bbox`.
    fields["bbox"] = np.hstack([numbers[:, :2] - numbers[:, 2:4] / 2, numbers[:, 2:4]])
    fields |= {"id": np.arange(len(dataset)) + 1} if dataset.score is None else {"score": dataset.score}
    return {name: column[image < image_count] for name, column in fields.items()}


def as_dataset(fields: dict[str, np.ndarray], **more: object) -> detbench.Dataset:
    rotated = RotatedBoxes.of_numbers(fields["obb"], "radians-cw")
    keys = {"image": fields["image_id"], "label": fields["category_id"]}
    dataset = detbench.Dataset.from_arrays(**keys, rotated=rotated.corners, **more)
    return replace(dataset, shapes={"rotated": rotated})  # With the five numbers, an area is exactly width x height.


def evaluation(bench: Bench, limit: int) -> dict[str, Contestant]:
    import hotcoco

    labels = loaded(bench, "labelTxt")
    image_count = SMOKE_IMAGES if bench.smoke else len(labels.images)
    objects = columns(labels, labels, image_count)
    results = columns(loaded(bench, "detections"), labels, image_count)
    truth = as_dataset(objects, area=objects["area"], all_images=np.arange(image_count) + 1)
    detections = as_dataset(results, score=results["score"])
    document = {
        "images": [{"id": number + 1, "width": 0, "height": 0} for number in range(image_count)],
        "categories": [{"id": number, "name": name} for number, name in enumerate(labels.classes.names, 1)],
        "annotations": records(objects),
    }
    their_truth = hotcoco.COCO(bench.made("dota.json", partial(Path.write_text, data=json.dumps(document))))
    their_detections = their_truth.loadRes(records(results))

    def ours() -> Figures:
        metrics = {"coco": {"max_detections": [1, 10, limit]}}
        return list(detbench.evaluate(truth, detections, metrics, geometry="rotated")["coco"].values())

    def theirs() -> Figures:
        evaluator = hotcoco.COCOeval(their_truth, their_detections, "obb")
        evaluator.params.maxDets = [1, 10, limit]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            evaluator.run()
        return list(map(float, evaluator.stats))

    return {"detbench": ours, "hotcoco": theirs}
