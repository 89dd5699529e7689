"""Twenty image slices: beside a run without them, and beside hotcoco's `slice_by`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import detbench
import peers
from racing import Bench, Contestant, Figures, Race

SLICES = 20


def races(bench: Bench) -> Iterator[Race]:
    yield Race("20 image slices, against none", "coco", partial(with_and_without, bench), target=0.5)
    yield Race("20 image slices", "coco", partial(beside_hotcoco, bench), target=2)


def sliced_sides(bench: Bench) -> tuple[detbench.Dataset, detbench.Dataset]:
    truth, detections = bench.workload("coco").datasets()
    camera = np.random.default_rng(0).permutation(len(truth.images)) % SLICES
    return replace(truth, images=replace(truth.images, attributes={"camera": camera})), detections


def with_and_without(bench: Bench) -> dict[str, Contestant]:
    sides = sliced_sides(bench)

    def figures(slices: list[str]) -> Figures:
        return list(detbench.evaluate(*sides, slices=slices)["coco"].values())

    return {"detbench": partial(figures, ["camera"]), "no slices": partial(figures, [])}


def beside_hotcoco(bench: Bench) -> dict[str, Contestant]:
    """hotcoco has matched beforehand, and only its `slice_by` is timed. Ours is the whole evaluation."""
    import hotcoco

    truth, detections = sliced_sides(bench)
    camera = truth.images.attributes["camera"]
    image_ids = {f"camera:{number}": np.array(truth.images.ids)[camera == number].tolist() for number in set(camera)}
    loaded = peers.load_truth("hotcoco", bench.files("coco")[0])
    evaluation = hotcoco.COCOeval(loaded, loaded.loadRes(bench.workload("coco").table()), "bbox")
    evaluation.evaluate()

    def ours() -> Figures:
        slices = detbench.evaluate(truth, detections, slices="camera")["coco"].slices
        return [slices[name]["AP"] for name in image_ids]

    def peer_figures() -> Figures:
        slices = evaluation.slice_by(image_ids)
        return [slices[name]["AP"] for name in image_ids]

    return {"detbench": ours, "hotcoco": peer_figures}
