"""`--tolerance`, a stored result as a baseline, and failed gates in the JSON."""

import json
import shutil
from pathlib import Path

import pytest

import detbench
from scenes import street_scene

STORED = Path(__file__).parents[1] / "fixtures" / "stored"
TRUTH, GOOD = street_scene(0)
POOR = GOOD[::2]
GATE = ("--fail-if-worse", "--resamples", 40, "--json", "-")


@pytest.fixture
def drop(cli, files):
    """In voc12's mAP, from the good model to the poor one."""
    files({"truth.json": TRUTH, "good.json": GOOD, "poor.json": POOR})
    stored = cli(
        "run", "truth.json", "good.json", "-m", "voc12", "-m", "thresholds", "-o", "stored.json", "--json", "-"
    )
    poor = detbench.evaluate("truth.json", "poor.json", "voc12")["voc12"]["mAP"]
    return stored.json["metrics"]["voc12"]["summary"]["mAP"] - poor


@pytest.mark.parametrize("baseline", ["good.json", "stored.json"])
def test_a_drop_of_up_to_the_tolerance_passes(cli, drop, baseline):
    words = ("compare", "truth.json", "poor.json", "-m", "voc12", "--against", baseline, *GATE, "--tolerance")
    passed = cli(*words, drop)
    assert (passed.status, "failures" in passed.json) == (0, False)
    failed = cli(*words, drop - 1e-6)
    assert (failed.status, len(failed.json["failures"]), failed.json["notes"][0]["code"]) == (1, 1, "gate-failed")
    (differences,) = failed.json["differences"].values()
    assert differences["voc12"]["summary"]["mAP"]["value"] == -drop


def test_a_failed_requirement_is_in_the_json_of_a_run(cli, drop):
    outcome = cli("run", "truth.json", "poor.json", "--set", "require.coco.AP=1", "--json", "-").json
    assert [note["message"] for note in outcome["notes"] if note["code"] == "gate-failed"] == outcome["failures"] != []


def test_stored_and_measured_baselines_mix_in_every_report(cli, drop):
    words = ("compare", "truth.json", "poor.json", "-m", "voc12", "--against", "stored.json", "good.json", *GATE[:3])
    shown = cli(*words, "--tolerance", 0.9, "-o", "out.html", "-o", "out.md", "-o", "out.csv", "--by", "area: [0, 900]")
    assert (shown.status, "within the tolerance" in shown.out, "[stored-baseline]" in shown.err) == (0, True, True)
    assert cli(*words, "--json", "stored.json").status == 2


def test_a_result_in_memory_is_a_baseline_and_lower_may_be_better():
    stored = detbench.evaluate(TRUTH, GOOD, "confusion")
    for against in (stored, [stored]):
        worse = detbench.compare(TRUTH, POOR, against, "confusion", fail_if_worse=True).drops()
        assert {"confusion.correct", "confusion.missed"} <= {test.figure for test in worse}
    assert detbench.compare(TRUTH, GOOD, stored, "confusion", fail_if_worse=True).passed


def test_a_stored_baseline_does_not_excuse_an_untested_one(cli, drop):
    words = ("compare", "truth.json", "poor.json", "-m", "thresholds", "--against", "stored.json", "good.json", *GATE)
    assert "[nothing-to-test]" in cli(*words).err


def moved(annotation):
    return annotation | {"bbox": [annotation["bbox"][0] + 1, *annotation["bbox"][1:]]}


FIRST, *OTHERS = TRUTH["annotations"]


@pytest.mark.parametrize(
    "change",
    [
        {"metrics": "voc07"},
        {"metrics": {"voc12": {"iou": 0.6}}},
        {"metrics": {"voc07": {"name": "voc12"}}},
        {"metrics": {"thresholds": {"class_agnostic": True}}},
        {"filter": {"min_score": 0.1}},
        {"ground_truth": TRUTH | {"annotations": OTHERS}},
        {"ground_truth": TRUTH | {"annotations": [moved(FIRST), *OTHERS]}},
        {
            "ground_truth": TRUTH
            | {"images": [*TRUTH["images"], TRUTH["images"][0] | {"id": 999, "file_name": "z.jpg"}]}
        },
    ],
)
def test_a_baseline_that_was_measured_differently_stops(drop, change):
    with pytest.raises(detbench.InputError) as raised:
        detbench.compare(**{"ground_truth": TRUTH, "metrics": "voc12"} | change, detections=GOOD, against="stored.json")
    assert raised.value.code == "stored-mismatch"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda stored: stored["metrics"]["voc12"].update(geometry="mask"), "stored-mismatch"),
        (lambda stored: stored["metrics"]["voc12"].update(summary={"mAP": "high"}), "bad-file"),
        (lambda stored: stored.update(schema=2), "bad-file"),
        (lambda stored: stored.pop("metrics"), "bad-file"),
    ],
)
def test_other_stored_files_stop(cli, drop, files, change, code):
    stored = json.loads(Path("stored.json").read_text())
    change(stored)
    files({"changed.json": stored})
    assert f"[{code}]" in cli("compare", "truth.json", "good.json", "-m", "voc12", "--against", "changed.json").err


def test_a_result_of_the_last_release_is_a_baseline(cli, tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    words = ("compare", "truth.json", "detections.json", "--against", "result-schema-1.json", *GATE)
    outcome = cli(*words, "-m", "coco", "-m", "voc12", "-m", "confusion")
    assert (outcome.status, "[unverified-baseline]" in outcome.err) == (0, True)
    assert "[stored-mismatch]" in cli(*words, "--set", "ground_truth.rename={class1: class2}").err


def test_the_number_of_pictures_does_not_tell_results_apart(cli, tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    sides = ("truth.json", "detections.json")
    cli("run", *sides, "-m", "coco", "-m", "worst-images: {pictures: 6}", "--json", "old.json")
    assert cli("compare", *sides, "-m", "coco", "-m", "worst-images", "--against", "old.json", *GATE).status == 0


@pytest.mark.parametrize("keywords", [{"tolerance": 0.1}, *({"tolerance": x, "fail_if_worse": True} for x in (-1, 1))])
def test_a_tolerance_is_a_fraction_and_needs_the_gate(keywords):
    with pytest.raises(detbench.InputError) as raised:
        detbench.compare(TRUTH, GOOD, [POOR], **keywords)
    assert (raised.value.code, raised.value.setting) == ("bad-setting", "tolerance")


@pytest.mark.parametrize(("geometry", "key"), [("mask", "masks"), ("keypoints", "keypoints"), ("rotated", "rotated")])
def test_a_shape_that_was_redrawn_within_its_box_is_another_ground_truth(geometry, key):
    def dataset(moved, **scores):
        corners = [[10, 10], [60, 10], [60, 60], [10 + moved, 60]]
        shapes = {"masks": corners, "rotated": corners, "keypoints": [[20 + moved, 20, 2]] * 17}
        placed = {"image": [1], "label": [1], "all_images": [1], "image_sizes": [[80, 80]]}
        return detbench.Dataset.from_arrays(
            **placed, boxes=[[10, 10, 60, 60]], box_format="xyxy", **{key: [shapes[key]]}, **scores
        )

    detections = dataset(0, score=[0.9])
    stored = detbench.evaluate(dataset(0), detections, geometry=geometry)
    assert detbench.compare(dataset(0), detections, stored, geometry=geometry).passed
    with pytest.raises(detbench.InputError) as caught:
        detbench.compare(dataset(5), detections, stored, geometry=geometry)
    assert caught.value.code == "stored-mismatch"
