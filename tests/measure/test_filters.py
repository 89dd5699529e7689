"""Filters, against pycocotools on input that the test filters itself. All data is synthetic."""

import numpy as np
import pytest

import detbench
from conftest import EXAMPLE_PLUGINS
from oracles import pycocotools_figures, voc_iou
from scenes import as_datasets, awkward_scene, corners, note_codes, street_scene


def figures(truth, results, metric="coco", **rules):
    result = detbench.evaluate(*as_datasets(truth, results), metric, filter=rules, checks=False)
    return list(result[metric].values())


def plain_nms(results, threshold):
    kept = []
    for row in sorted(range(len(results)), key=lambda row: -results[row]["score"]):
        record = results[row]
        rivals = (
            results[other]
            for other in kept
            if all(results[other][key] == record[key] for key in ("image_id", "category_id"))
        )
        if all(voc_iou(corners(rival["bbox"]), corners(record["bbox"]), 0) <= threshold for rival in rivals):
            kept.append(row)
    return [results[row] for row in sorted(kept)]


@pytest.mark.parametrize("seed", range(12))
def test_min_score_and_nms_equal_filtering_the_file(seed):
    truth, results = awkward_scene(seed)
    lowest = float(np.median([record["score"] for record in results]))
    confident = [record for record in results if record["score"] >= lowest]
    assert figures(truth, results, min_score=lowest) == pycocotools_figures(truth, confident)
    assert figures(truth, results, nms=0.3) == pycocotools_figures(truth, plain_nms(results, 0.3))
    assert figures(truth, results, nms=0.3, min_score=lowest) == pycocotools_figures(truth, plain_nms(confident, 0.3))


@pytest.mark.parametrize("seed", range(4))
def test_only_and_skip_equal_cat_ids(seed):
    truth, results = street_scene(seed, images=12)
    names = {category["id"]: category["name"] for category in truth["categories"]}
    expected = pycocotools_figures(truth, results, catIds=[2, 4])
    assert figures(truth, results, only=[names[4], names[2]]) == expected
    assert figures(truth, results, skip=[1, names[3], 5]) == expected


def region_scene():
    """A car that is found, an FP in a region above it in score, and an FP that is only a third inside."""
    shared = {"image": [1, 1], "box_format": "xyxy"}
    truth = detbench.Dataset.from_arrays(**shared, label=["car", "DontCare"], boxes=[[0, 0, 50, 50], [0, 0, 200, 200]])
    detections = detbench.Dataset.from_arrays(
        image=[1, 1, 1],
        label=["car"] * 3,
        boxes=[[100, 100, 150, 150], [190, 0, 220, 30], [0, 0, 50, 50]],
        box_format="xyxy",
        score=[0.9, 0.8, 0.7],
    )
    return truth, detections


def test_an_unmatched_detection_in_a_region_counts_neither_way():
    metrics = ["coco", "voc12", "thresholds"]
    result = detbench.evaluate(*region_scene(), metrics, filter={"regions": "DontCare"})
    assert result["coco"]["AP"] == pytest.approx(1 / 2)
    assert result["voc12"]["mAP"] == result["thresholds"]["precision"] == 1 / 2
    assert list(result["coco"].per_class) == ["car"]
    assert all("DontCare" in metric.title for metric in result.values())
    assert result.to_dict()["inputs"]["filter"] == {"regions": "DontCare"}


@pytest.mark.parametrize(
    ("metric", "rules", "setting"),
    [
        ("coco", {"only": ["cars"]}, "filter.only"),
        ("coco", {"skip": ["car", "DontCare"]}, "filter"),
        ("coco", {"nms": 50}, "filter.nms"),
        ("count-error", {"regions": ["DontCare"]}, "filter.regions"),
    ],
)
def test_bad_filters(metric, rules, setting):
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate(*region_scene(), metric, filter=rules, plugins=EXAMPLE_PLUGINS)
    assert (caught.value.code, caught.value.setting) == ("bad-setting", setting)


def test_a_score_above_every_detection_is_noted():
    assert note_codes(detbench.evaluate(*region_scene(), filter={"min_score": 25}))["all-below-score"] == 3


def test_flags_reach_run_and_crosscheck(cli, files):
    truth, results = street_scene(0, images=12)
    files({"truth.json": truth, "results.json": results})
    flags = ("truth.json", "results.json", "--min-score", 0.5, "--skip", 1, "--skip", 2, "--json", "-")
    confident = [record for record in results if record["score"] >= 0.5]
    summary = cli("run", *flags).json["metrics"]["coco"]["summary"]
    assert list(summary.values()) == pycocotools_figures(truth, confident, catIds=[3, 4, 5])
    assert cli("crosscheck", *flags).json["agrees"]


def test_detections_without_scores_serve_thresholds_and_confusion():
    truth, detections = region_scene()
    unscored = detbench.Dataset.from_arrays(
        image=[1] * 3, label=["car"] * 3, boxes=detections.boxes.values, box_format="xyxy"
    )
    result = detbench.evaluate(truth, unscored, ["thresholds", "confusion"], filter={"skip": "DontCare"})
    assert (result["thresholds"]["precision"], result["thresholds"]["recall"]) == (1 / 3, 1)
    assert note_codes(result)["no-scores"] == 3
    for metrics, rules in ((["thresholds", "coco"], None), (["thresholds"], {"min_score": 0.5})):
        with pytest.raises(detbench.InputError) as caught:
            detbench.evaluate(truth, unscored, metrics, filter=rules)
        assert caught.value.code == "no-scores"
