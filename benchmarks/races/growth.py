"""Each workload and awkward shape beside a tenth of itself. Linear growth is a ratio of 1/10."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import detbench
from detbench.hooks.shapes import RotatedBoxes
from races import coco_shapes
from races.evaluation import coco_command
from racing import Bench, Contestant, Race
from workloads import SHAPES, Shape, Workload, generate

ABOUT_LINEAR = 1 / 11
TENTH = "a tenth"


def races(bench: Bench) -> Iterator[Race]:
    def race(name: str, workload: str, sized: Callable[[int], Contestant]) -> Race:
        return Race(name, workload, lambda: {"detbench": sized(10), TENTH: sized(1)}, ABOUT_LINEAR, ABOUT_LINEAR)

    for name in ("coco", "many-classes", "dense", "large"):
        yield race("growth, arrays", f"{name} x10", partial(enlarged, bench, name))
    for name in ("coco", "dense"):
        yield race("growth, command", f"{name} x10", partial(enlarged_files, bench, name))
    yield race("growth, voc12", "one image, 10,000 objects, 100,000 detections", partial(one_image, bench))
    yield race("growth, arrays", "coco x10, every score equal", partial(enlarged, bench, "coco", equal_scores=True))
    yield race("growth, arrays", "20,000 classes, 1,500,000 detections", partial(many_classes, bench))
    yield race("growth, keypoints", "poses x10", partial(enlarged_shapes, bench, "poses", "keypoints"))
    yield race("growth, rotated", "coco x10", partial(enlarged_rotated, bench))
    if coco_shapes.has_outlines(bench):
        for geometry in ("mask", "boundary"):
            yield race(
                f"growth, {geometry}", "300 images x10", partial(enlarged_shapes, bench, "masks, medium", geometry)
            )


def evaluating(workload: Workload, metric: object = None) -> Contestant:
    metric = metric or {"coco": {"max_detections": workload.shape.max_detections}}
    return lambda: detbench.evaluate(*workload.datasets(), metric)


def enlarged(bench: Bench, name: str, times: int, equal_scores: bool = False) -> Contestant:
    workload = bench.workload(name, times=times)
    if equal_scores:
        workload = replace(
            workload, detections=workload.detections | {"score": np.ones_like(workload.detections["score"])}
        )
    return evaluating(workload)


def enlarged_files(bench: Bench, name: str, times: int) -> Contestant:
    return replace(coco_command(bench.files(name, times=times), SHAPES[name].max_detections), figures=None)


def enlarged_shapes(bench: Bench, name: str, geometry: str, times: int) -> Contestant:
    sides = [detbench.load(file, geometry=geometry) for file in coco_shapes.files_of(bench, name, times)]
    return lambda: detbench.evaluate(*sides, geometry=geometry)


def enlarged_rotated(bench: Bench, times: int) -> Contestant:
    """Each box is turned about its centre, by an angle that depends on its image."""
    sides = []
    for side in bench.workload("coco", times=times).datasets():
        angle = np.array(side.images.ids)[side.image] % 90
        rotated = RotatedBoxes.of_numbers(np.column_stack([side.boxes.to("cxcywh"), angle]), "degrees-cw")
        sides.append(replace(side, shapes={"rotated": rotated}, boxes=rotated.enclosing()))
    return lambda: detbench.evaluate(*sides, geometry="rotated")


def one_image(bench: Bench, times: int) -> Contestant:
    """Objects shrink as they multiply, so that they cover the same share of the image."""
    objects = (100 if bench.smoke else 1_000) * times
    return evaluating(generate(Shape(1, 1, objects, 10 * objects, 300 / objects**0.5), bench.seed), "voc12")


def many_classes(bench: Bench, times: int) -> Contestant:
    return evaluating(generate(Shape((5 if bench.smoke else 500) * times, 2_000 * times, 12, 300), bench.seed))
