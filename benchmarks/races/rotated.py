"""Rotated boxes on DOTA's validation set, at COCO's ten thresholds. Both sides are loaded beforehand."""

import shutil
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import detbench
import peers
from detbench.hooks.shapes import RotatedBoxes
from races.coco_shapes import json_file
from races.evaluation import command
from racing import Bench, Contestant, Figures, Process, Race, last_line_as_json
from workloads import records

SMALL_IMAGES = 10
NO_LIMIT = 100_000  # detections. COCO's 100 would leave out most of a crowded image.


def races(bench: Bench) -> Iterator[Race]:
    if bench.data:
        for name, limit in (("rotated", 100), ("rotated, no limit", NO_LIMIT)):
            yield Race(name, "dota-val", partial(evaluation, bench, limit, bench.smoke), target=3, tolerance=1e-9)
        yield Race("rotated", "dota-val, small", partial(evaluation, bench, 100, True), tolerance=1e-9)
        yield Race("rotated: command", "dota-val", partial(whole_process, bench), target=1.5, tolerance=1e-9)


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


def sides(bench: Bench, is_small: bool) -> tuple[dict, dict[str, np.ndarray], dict[str, np.ndarray]]:
    """A COCO dataset without its annotations, and the columns of the objects and of the results."""
    labels = loaded(bench, "labelTxt")
    image_count = SMALL_IMAGES if is_small else len(labels.images)
    listings = {
        "images": [{"id": number + 1, "width": 0, "height": 0} for number in range(image_count)],
        "categories": [{"id": number, "name": name} for number, name in enumerate(labels.classes.names, 1)],
    }
    return listings, columns(labels, labels, image_count), columns(loaded(bench, "detections"), labels, image_count)


def whole_process(bench: Bench) -> dict[str, Contestant]:
    """From COCO JSON. hotcoco wants the five numbers in `obb`, and detbench in `bbox`."""
    listings, objects, results = sides(bench, bench.smoke)

    def files(name: str, fields: Callable[[dict], dict]) -> list[str]:
        return [
            json_file(bench, f"dota-{name}-truth.json", lambda: listings | {"annotations": records(fields(objects))}),
            json_file(bench, f"dota-{name}-results.json", lambda: records(fields(results))),
        ]

    def in_bbox(fields: dict) -> dict:
        return {key: column for key, column in fields.items() if key != "obb"} | {"bbox": fields["obb"]}

    angles = [word for side in ("ground_truth", "detections") for word in ("--set", f"{side}.angles=radians-cw")]
    return {
        "detbench": command(*files("bbox", in_bbox), "-g", "rotated", *angles),
        "hotcoco": Process([peers.__file__, "hotcoco", *files("obb", dict), 100, "obb"], figures=last_line_as_json),
    }


def evaluation(bench: Bench, limit: int, is_small: bool) -> dict[str, Contestant]:
    import hotcoco

    listings, objects, results = sides(bench, is_small)
    image_count = len(listings["images"])
    truth = as_dataset(objects, area=objects["area"], all_images=np.arange(image_count) + 1)
    detections = as_dataset(results, score=results["score"])
    document = listings | {"annotations": records(objects)}
    peer_truth = hotcoco.COCO(json_file(bench, f"dota{image_count}.json", lambda: document))
    peer_detections = peer_truth.loadRes(records(results))

    def ours() -> Figures:
        metrics = {"coco": {"max_detections": [1, 10, limit]}}
        return list(detbench.evaluate(truth, detections, metrics, geometry="rotated")["coco"].values())

    def peer_figures() -> Figures:
        evaluator = hotcoco.COCOeval(peer_truth, peer_detections, "obb")
        evaluator.params.maxDets = [1, 10, limit]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            evaluator.run()
        return list(map(float, evaluator.stats))

    return {"detbench": ours, "hotcoco": peer_figures}
