"""What reaches the reader: notes of metrics that only a report wants, and tables that fit a log."""

import pytest

from detbench.plugin import Table, draw

SIDES = "sample/coco/instances.json", "sample/coco/results.json"
BROKEN = """
from detbench.plugin import Metric, hookimpl

@hookimpl
def provide_metrics():
    return [Metric(name="broken", summary="Fails.", compute=lambda pair, options: 1 / 0)]
"""
TRUTH = {
    "images": [{"id": 1}],
    "categories": [{"id": 1, "name": "baseball glove"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 50, 50]}],
}


def detections(*scores):
    """The first is a TP, and the others are duplicates."""
    return [{"image_id": 1, "category_id": 1, "bbox": [10, 10, 50, 50], "score": score} for score in scores]


@pytest.mark.parametrize(
    ("report", "status"), [("html: {path: r.html, analyses: [broken]}", 0), ("csv: {table: broken.summary}", 2)]
)
def test_a_failed_analysis_is_told_and_stops_only_a_report_that_needs_it(cli, files, report, status):
    files({"t.json": TRUTH, "d.json": detections(0.9), "broken.py": BROKEN})
    outcome = cli("run", "t.json", "d.json", "--set", "plugins=[broken.py]", "--set", f"reports=[table, {report}]")
    assert (outcome.status, "AP50" in outcome.out) == (status, not status)
    assert "broken is left out" in outcome.err and "ZeroDivisionError" in outcome.err


def test_notes_of_a_metric_that_only_a_report_wants_are_told(cli, files):
    files({"t.json": TRUTH, "d.json": detections(0.1)})
    outcome = cli("run", "t.json", "d.json", "--set", "reports=[csv: {table: worst-images.objects}]")
    assert "note [all-below-score]: for the csv report: " in outcome.err


def test_a_comparison_writes_the_candidates_long_table_under_its_plain_name(cli, files):
    files({"t.json": TRUTH, "new.json": detections(0.9), "old.json": detections(0.8, 0.7)})
    words = "t.json", "new.json", "-m", "worst-images", "--set", "reports=[csv: {table: worst-images.detections}]"
    compared = cli("compare", *words, "--against", "old.json")
    assert (compared.status, compared.out) == (0, cli("run", *words).out)


def test_a_comparison_shows_thresholds_with_all_their_digits(cli, files):
    files({"t.json": TRUTH, "new.json": detections(0.31245789, 0.31245612), "old.json": detections(0.8)})
    assert "0.312457 " in cli("compare", "t.json", "new.json", "--against", "old.json", "-m", "thresholds").out


def test_intervals_state_their_level(cli, sample):
    assert "with 90% intervals" in " ".join(cli("run", *SIDES, "--resamples", 10, "--level", 0.9).out.split())


def test_the_class_table_of_errors_is_one_part(cli, files):
    files({"t.json": TRUTH, "d.json": detections(0.9)})
    assert cli("run", "t.json", "d.json", "-m", "errors").out.count("baseball glove") == 1


def test_headings_fold_before_a_table_splits():
    columns = ["class", "objects", "pytorch_320 AP", "pytorch_640 AP", "diff", "diff low", "diff high"]
    text = draw([Table("Title", columns, [["baseball glove", 1159, 0.3, 0.4, -0.1, -0.2, -0.05]])], for_file=True)
    assert " ".join(text.splitlines()[-1].split()) == "baseball glove 1,159 0.3000 0.4000 -0.1000 -0.2000 -0.0500"
    assert max(map(len, text.splitlines())) <= 80
