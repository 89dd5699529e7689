"""Saving a finished result. No peer has these reports, but pandas writes the same columns as CSV."""

from collections.abc import Iterator
from functools import partial

import detbench
from detbench_reports.html import HtmlOptions
from racing import Bench, Contestant, Race

REPORTS = ("html", "markdown", "csv")


def races(bench: Bench) -> Iterator[Race]:
    for workload in ("coco", "many-classes"):
        for report in REPORTS:
            yield Race(f"{report} report", workload, partial(rendering, bench, workload, report))
    yield Race("csv of every detection", "coco", partial(verdicts, bench))


def rendering(bench: Bench, workload: str, report: str) -> dict[str, Contestant]:
    result = detbench.evaluate(*bench.workload(workload).datasets(), ["coco", *HtmlOptions().analyses])
    return {"detbench": partial(result.save, bench.folder / f"report.{report}", report)}


def verdicts(bench: Bench) -> dict[str, Contestant]:
    import pandas

    result = detbench.evaluate(*bench.workload("coco").datasets(), ["worst-images"])
    frame = pandas.DataFrame(result["worst-images"].columns["detections"])
    return {
        "detbench": partial(result.save, bench.folder / "ours.csv", table="worst-images.detections"),
        "pandas": partial(frame.to_csv, bench.folder / "pandas.csv", index=False),
    }
