"""Each analysis: alone beside the coco metric, and with the evaluation beside the same in hotcoco."""

from collections.abc import Iterator
from functools import partial

import detbench
import peers
from racing import Bench, Contestant, Race

SCORE = 0.25
IN_HOTCOCO = {  # Its rules for these differ in places, so only the COCO figures are compared.
    "thresholds": lambda evaluation: evaluation.f_scores(),
    "confusion": lambda evaluation: evaluation.confusion_matrix(min_score=SCORE),
    "errors": lambda evaluation: evaluation.tide_errors(),
    "calibration": lambda evaluation: evaluation.calibration(),
    "worst-images": lambda evaluation: evaluation.image_diagnostics(score_thr=SCORE),
}


def races(bench: Bench) -> Iterator[Race]:
    for name in IN_HOTCOCO:
        yield Race(f"{name} alone", "coco", partial(beside_coco_metric, bench, name), target=0.5)
        yield Race(f"coco + {name}", "coco", partial(beside_hotcoco, bench, name), target=2)


def beside_coco_metric(bench: Bench, name: str) -> dict[str, Contestant]:
    sides = bench.workload("coco").datasets()
    return {
        "detbench": partial(detbench.evaluate, *sides, [name]),
        "the coco metric": partial(detbench.evaluate, *sides, ["coco"]),
    }


def beside_hotcoco(bench: Bench, name: str) -> dict[str, Contestant]:
    """hotcoco gets its ground truth loaded beforehand; ours is built from arrays within the time."""
    import hotcoco

    workload = bench.workload("coco")
    truth, table = peers.load_truth("hotcoco", bench.files("coco")[0]), workload.table()

    def ours() -> peers.Figures:
        return list(detbench.evaluate(*workload.datasets(), ["coco", name])["coco"].values())

    def peer_figures() -> peers.Figures:
        evaluation = hotcoco.COCOeval(truth, truth.loadRes(table), "bbox")
        figures = peers.finish(evaluation, workload.shape.limit)
        IN_HOTCOCO[name](evaluation)
        return figures

    return {"detbench": ours, "hotcoco": peer_figures}
