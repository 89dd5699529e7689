"""Two models evaluated and compared, with the same number of bootstrap resamples."""

from collections.abc import Iterator
from functools import partial

import detbench
import peers
from racing import Bench, Contestant, Figures, Race

RESAMPLES = 200
FIGURES = ("AP", "AP50", "AP75")


def races(bench: Bench) -> Iterator[Race]:
    for name, target in {"coco": 3, "small": None}.items():
        contestants = partial(bootstrap, bench, name)
        yield Race(f"compare, {RESAMPLES} resamples", name, contestants, target, inexact=["hotcoco"], slow=["hotcoco"])


def bootstrap(bench: Bench, name: str) -> dict[str, Contestant]:
    """The differences must agree. The intervals come from other draws, so they are not compared.

    hotcoco gives intervals for the 12 summary figures; we give them for three, overall and for each class.
    """
    import hotcoco

    loaded = peers.load_truth("hotcoco", bench.files(name)[0])
    old, new = (bench.workload(name, model) for model in (0, 1))
    tables = old.table(), new.table()

    def ours() -> Figures:
        comparison = detbench.compare(*new.datasets(), old.datasets()[1], intervals={"resamples": RESAMPLES})
        return [comparison.differences["baseline"]["coco"].summary[figure].value for figure in FIGURES]

    def peer_figures() -> Figures:
        evaluations = [hotcoco.COCOeval(loaded, loaded.load_res(table), "bbox") for table in tables]
        for evaluation in evaluations:
            evaluation.evaluate()
        deltas = hotcoco.compare(*evaluations, n_bootstrap=RESAMPLES)["deltas"]
        return [deltas[figure] for figure in FIGURES]

    return {"detbench": ours, "hotcoco": peer_figures}
