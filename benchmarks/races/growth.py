"""Each workload and awkward shape beside a tenth of itself. Linear growth is a ratio of 1/10."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import detbench
from races.evaluation import coco_command
from racing import Bench, Contestant, Race
from workloads import SHAPES, Shape, Workload, generate

ABOUT_LINEAR = 1 / 15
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


def evaluating(workload: Workload, metric: object = None) -> Contestant:
    metric = metric or {"coco": {"max_detections": workload.shape.caps}}
    return lambda: detbench.evaluate(*workload.datasets(), metric)


def enlarged(bench: Bench, name: str, times: int, equal_scores: bool = False) -> Contestant:
    workload = bench.workload(name, times=times)
    if equal_scores:
        workload = replace(workload, found=workload.found | {"score": np.ones_like(workload.found["score"])})
    return evaluating(workload)


def enlarged_files(bench: Bench, name: str, times: int) -> Contestant:
    return replace(coco_command(bench.files(name, times=times), SHAPES[name].caps), figures=None)


def one_image(bench: Bench, times: int) -> Contestant:
    """Objects shrink as they multiply, so that they cover the same share of the image."""
    objects = (100 if bench.smoke else 1_000) * times
    return evaluating(generate(Shape(1, 1, objects, 10 * objects, 300 / objects**0.5), bench.seed), "voc12")


def many_classes(bench: Bench, times: int) -> Contestant:
    return evaluating(generate(Shape((5 if bench.smoke else 500) * times, 2_000 * times, 12, 300), bench.seed))
