"""What metrics hand to reports besides figures, and the metrics that reports ask for."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import detbench
from detbench.plugin import Bars, Curve, Interval, Matrix, Metric, MetricResult, Picture, draw, hookimpl
from report_inputs import result_with
from report_page import Page


class Returning(SimpleNamespace):
    __hash__ = object.__hash__

    @hookimpl
    def provide_metrics(self):
        return [Metric(name="own", compute=lambda pair, options: MetricResult({"a": 1}, **vars(self)))]


def evaluated(**fields):
    boxes = {"image": [1], "label": [1], "boxes": [[0, 0, 9, 9]], "box_format": "xyxy"}
    sides = detbench.Dataset.from_arrays(**boxes), detbench.Dataset.from_arrays(**boxes, score=[0.5])
    return detbench.evaluate(*sides, ["own"], plugins=[Returning(**fields)])


def test_intervals_stand_beside_their_figures():
    metric = result_with(["cat", "dog"])["own"]
    lines = [line.split() for line in draw([metric.summary_table(), metric.class_table()]).splitlines()]
    for expected in (
        "figure value low high",
        "mean 0.3333 0.2500 0.5000",
        "undefined - - -",
        "class objects detections share share low share high",
        "cat 1 0 0.3333 0.0000 0.7500",
        "dog 2 2 0.6667 - -",
    ):
        assert expected.split() in lines


def test_exhibits_reach_the_json_as_plain_values():
    result = evaluated(
        intervals={"a": (np.float32(0.5), 1), "b": Interval(np.nan, np.nan)},
        class_intervals={1: {"a": Interval(0, 1)}},
        matrices={"m": Matrix("from", "to", ["x", "y"], [0], [1], np.array([7], dtype=np.uint8))},
        bars={"b": Bars("loss", {"x": np.float32(0.25), "y": np.nan})},
    )
    exported = json.loads(json.dumps(result.to_dict(), allow_nan=False))["metrics"]["own"]
    assert (exported["intervals"], exported["class_intervals"]) == ({"a": [0.5, 1]}, {"1": {"a": [0, 1]}})
    cells = {"row": [0], "column": [1], "count": [7]}
    assert exported["matrices"] == {"m": {"row_name": "from", "column_name": "to", "labels": ["x", "y"], **cells}}
    assert exported["bars"] == {"b": {"value_name": "loss", "values": {"x": 0.25, "y": None}, "intervals": {}}}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"curves": {"c": Curve("x", np.zeros(3), np.zeros((2, 3)), {"class": ["a"]})}}, r"make \(1, 3\)"),
        ({"matrices": {"m": Matrix("r", "c", ["a"], [0], [1], [1])}}, "positions in its `labels`"),
        ({"matrices": {"m": Matrix("r", "c", ["a"], [0], [0], [0.5])}}, "integer columns"),
        ({"bars": {"b": Bars("v", {"a": "high"})}}, "not a number"),
        ({"columns": {"t": {"a": np.zeros(2), "b": np.zeros(3)}}}, "one length"),
        ({"pictures": [Picture("a", Path("a.png"), "", [((0, 0, 1, 1), "lost", "")])]}, "`marks`"),
    ],
)
def test_a_malformed_exhibit_is_the_metrics_fault(fields, cause):
    with pytest.raises(detbench.InputError, match=f"the metric 'own'.*{cause}"):
        evaluated(**fields)


SIDES = "sample/coco/instances.json", "sample/coco/results.json"


def published(reports, metrics=("coco",)):
    """What is printed, and the result's JSON afterwards."""
    outcome = detbench.run(*SIDES, metrics, reports=reports)
    return outcome.text, outcome.result.to_dict()


def test_a_wanted_metric_feeds_its_report_alone(sample):
    printed, outcome = published([{"csv": {"table": "worst-images.detections", "path": "x.csv"}}, "table"])
    assert (printed, outcome) == published(["table"])
    assert outcome["inputs"]["detections"] == {"path": str(Path("sample/coco/results.json")), "format": "coco"}
    detections = json.loads((sample / "coco/results.json").read_text())
    assert len(Path("x.csv").read_text().splitlines()) == 1 + len(detections)


def test_the_page_adds_only_the_analyses_that_are_not_configured(sample):
    metrics = ["voc07", {"thresholds": {"name": "ship", "score": 0.6}}]
    page = detbench.compare(*SIDES, SIDES[1], metrics, names=["new", "old"], intervals=False, reports="html").text
    assert list(Page(page).sections) == ["voc07", "ship", "errors", "confusion", "worst-images", "label-issues"]
    assert page.count("; for new<") == 4


def test_analyses_can_be_turned_off_but_not_misspelt(sample):
    assert published([{"html": {"analyses": []}}], ["confusion"])[0].count("<h2>") == 2
    with pytest.raises(detbench.InputError, match=r"reports\.html: unknown metric 'eror'\. Did you mean 'errors'"):
        published([{"html": {"analyses": ["eror"]}}])


def test_counts_that_a_result_lacks_get_no_column():
    metric = replace(result_with(["cat"])["own"], counts={"cat": {"objects": 3}}, class_intervals={})
    assert metric.class_table().columns == ["class", "objects", "share"]
