"""The thresholds analysis against a loop over every score, and against really applying what it reports."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest

import detbench
from analysis_scenes import is_ignored, loop_verdicts, mixed_scene
from detbench.hooks.helpers import cell_text
from detbench_metrics.analyses.thresholds.points import shortest_decimal
from scenes import as_datasets

FIGURES = ("precision", "recall", "F1")
POINTS = ("best", "min_precision", "min_recall")
WANTED = {"min_precision": 0.5, "min_recall": 0.4}


def thresholds(truth, detections, **options):
    return detbench.evaluate(truth, detections, {"thresholds": options}, checks=False)["thresholds"]


def loop_figures(judged, objects, threshold):
    kept = [verdict for score, verdict in judged if score >= threshold and verdict != "ignored"]
    tp = kept.count("hit")
    return (
        tp / len(kept) if kept else None,
        tp / objects if objects else None,
        float(Fraction(2 * tp, len(kept) + objects)) if objects else None,
    )


def groups(truth, results, result):
    """Our figures, the (score, verdict) pairs and the object count: pooled, and then of each class."""
    verdicts = loop_verdicts(truth["annotations"], results)
    for label in [None, *(category["id"] for category in truth["categories"])]:
        objects = sum(
            label in (None, annotation["category_id"]) and not is_ignored(annotation)
            for annotation in truth["annotations"]
        )
        judged = [
            (detection["score"], verdict)
            for detection, (verdict, _) in zip(results, verdicts, strict=True)
            if label in (None, detection["category_id"])
        ]
        figures = result.summary if label is None else result.per_class[f"class{label}"]
        if label is None or objects:
            yield "all classes" if label is None else f"class{label}", figures, judged, objects
        else:
            assert set(figures.values()) == {None}


@pytest.mark.parametrize("seed", range(60))
def test_equals_a_loop_over_every_score(seed):
    truth, results = mixed_scene(seed, difficult=True)
    result = thresholds(*as_datasets(truth, results), score=0.5, **WANTED)
    for name, reported, judged, objects in groups(truth, results, result):
        assert tuple(reported[figure] for figure in FIGURES) == loop_figures(judged, objects, 0.5)
        falling = sorted({score for score, _ in judged}, reverse=True)
        useful = [rates for rates in (loop_figures(judged, objects, score) for score in falling) if rates[1]]
        expected = {  # Among equals, `max` gives the first: the highest threshold.
            "best": max(useful, key=lambda rates: rates[2], default=(None, None, 0 if objects else None)),
            "min_precision": max(
                (rates for rates in useful if rates[0] >= 0.5), key=lambda rates: rates[1], default=(None,) * 3
            ),
            "min_recall": next((rates for rates in useful if rates[1] >= 0.4), (None,) * 3),
        }
        for point, figures in expected.items():
            assert tuple(reported[f"{point}.{figure}"] for figure in FIGURES) == figures
            threshold = reported[f"{point}.threshold"]
            assert figures == loop_figures(judged, objects, threshold) if figures[0] else threshold is None

        curves = [result.curves[figure] for figure in FIGURES]
        row = curves[0].axes["class"].index(name)
        on_grid = np.array([loop_figures(judged, objects, score) for score in curves[0].x[::10]], dtype=float)
        lowest = min(detection["score"] for detection in results)
        on_grid[np.append(curves[0].x[1:], np.inf)[::10] <= lowest] = np.nan
        np.testing.assert_array_equal([curve.y[row, ::10] for curve in curves], on_grid.T)


@pytest.mark.parametrize("seed", range(24))
def test_a_threshold_read_off_the_screen_reproduces_its_figures(seed):
    truth, results = mixed_scene(seed, difficult=True)
    crowded = [detection | {"score": 0.5 + detection["score"] / 10 ** (seed % 12)} for detection in results]
    objects, detections = as_datasets(truth, crowded)
    result = thresholds(objects, detections, **WANTED)
    summary = result.summary_table()
    table = result.class_table()
    shown = {None: {name: value for name, value, _ in summary.rows}}
    shown |= {row[0]: dict(zip(table.columns, row, strict=True)) for row in table.rows}
    for name, cells in shown.items():
        reported = result.per_class.get(name, result.summary)
        for point in (point for point in POINTS if reported[f"{point}.threshold"] is not None):
            typed = float(cell_text(cells[f"{point}.threshold"]))
            assert typed == reported[f"{point}.threshold"]
            again = thresholds(objects, detections.take(np.flatnonzero(detections.score >= typed)), score=-1)
            figures = again.per_class.get(name, again.summary)
            assert [figures[figure] for figure in FIGURES] == [reported[f"{point}.{figure}"] for figure in FIGURES]


def loop_counts(judged, objects, threshold):
    kept = [verdict for score, verdict in judged if score >= threshold]
    return kept.count("hit"), kept.count("false"), objects - kept.count("hit")


def loop_recall(judged, objects, images, fp_per_image):
    """The last point of the curve at or below this many FPs an image."""
    recall = 0
    for threshold in sorted({score for score, _ in judged}, reverse=True):
        tp, fp, _ = loop_counts(judged, objects, threshold)
        if fp / images <= fp_per_image:
            recall = tp / objects
    return recall


@pytest.mark.parametrize("seed", range(20))
def test_counts_and_miss_rates_equal_a_loop(seed):
    truth, results = mixed_scene(seed, difficult=True)
    truth["images"] += [{"id": 100 + number} for number in range(seed * 3)]
    images = len(truth["images"])
    result = thresholds(*as_datasets(truth, results), score=0.5, max_fp_per_image=0.2)
    for name, reported, judged, objects in groups(truth, results, result):
        assert (reported["TP"], reported["FP"], reported["FN"]) == loop_counts(judged, objects, 0.5)
        curves = [result.curves[count] for count in ("TP", "FP", "FN")]
        row = curves[0].axes["class"].index(name)
        for point in np.flatnonzero(~np.isnan(curves[0].y[row]))[::10]:
            assert tuple(curve.y[row, point] for curve in curves) == loop_counts(judged, objects, curves[0].x[point])
        if not objects:
            assert reported["LAMR"] is None
            continue
        assert reported["max_fp_per_image.recall"] == loop_recall(judged, objects, images, 0.2)
        recalls = [loop_recall(judged, objects, images, 10 ** (-2 + step / 4)) for step in range(9)]
        assert reported["LAMR"] == pytest.approx(
            math.prod(max(1 - recall, 1e-10) for recall in recalls) ** (1 / 9), 1e-12
        )


@pytest.mark.parametrize("seed", range(6))
def test_class_agnostic_equals_giving_everything_one_class(seed):
    truth, results = mixed_scene(seed, difficult=True)
    agnostic = thresholds(*as_datasets(truth, results), class_agnostic=True)
    for record in (*truth["annotations"], *results):
        record["category_id"] = 1
    assert agnostic.summary == thresholds(*as_datasets(truth, results)).summary
    assert not agnostic.per_class
    assert list(agnostic.curves["TP"].axes["class"]) == ["all classes"]


@pytest.mark.parametrize(
    ("lowest", "min_score", "is_noted"), [(0.252, None, True), (0.252, 0.3, False), (0.05, 0, False)]
)
def test_a_high_lowest_score_gets_a_note_and_ends_the_curves(lowest, min_score, is_noted):
    truth, results = mixed_scene(3)
    results = [results[0] | {"score": score} for score in np.linspace(lowest, 1, 100).tolist()]
    result = detbench.evaluate(
        *as_datasets(truth, results), "thresholds", checks=False, filter={"min_score": min_score}
    )
    assert ("high-lowest-score" in [note.code for note in result.notes]) == is_noted
    curve = result["thresholds"].curves["FP"]
    assert curve.x[~np.isnan(curve.y[0])][0] == (min_score or round(lowest, 2))


def test_the_terminal_shows_every_digit(cli, files):
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    truth = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "cat"}], "annotations": [box | {"id": 1}]}
    files({"truth.json": truth, "found.json": [box | {"score": 0.31245789}, box | {"score": 0.31245612}]})
    run = ("run", "truth.json", "found.json", "-m")
    out = cli(*run, "thresholds").out
    assert re.search(r"^best.threshold +0.312457 ", out, re.MULTILINE)
    assert re.search(r"^cat .* 0.312457 +1.0000 +1.0000$", out, re.MULTILINE)
    assert re.search(r"best.threshold +best.precision +best.recall$", out, re.MULTILINE)
    assert "precision@0.3" in cli(*run, "thresholds: {score: 0.3}").out
    assert re.search(r"^FP +1 ", out, re.MULTILINE)
    assert "best.threshold=0.312457 " in repr(thresholds("truth.json", "found.json"))
    again = cli(*run, "thresholds: {score: 0.312457}", "--json", "-").json["metrics"]["thresholds"]["summary"]
    assert (again["F1"], again["best.threshold"]) == (1, 0.312457)


@pytest.mark.parametrize(
    ("below", "score", "expected"),
    [
        (0.28, 0.29, 0.29),
        (0.41, 0.5678, 0.5),
        (0.5, 0.5678, 0.56),
        (-0.37, -0.31, -0.31),
        (-0.37, 0.2, 0.0),
        (float(np.float32(0.7)), 0.75, 0.75),  # In float32, 0.7 would let the lower score in.
        (61.5, 87.25, 87.0),
        (np.nan, 0.251345, 0.2513),
        (0.3, 0.1 + 0.2, 0.1 + 0.2),
        (1e-31, 1e-30, 1e-30),
        (np.nan, 1e100, 1e100),
    ],
)
def test_the_shortest_decimal_in_a_gap(below, score, expected):
    assert shortest_decimal(np.array([below]), np.array([score])).tolist() == [expected]
