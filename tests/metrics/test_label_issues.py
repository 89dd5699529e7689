"""label-issues finds synthetic faults, names their annotations, and leaves sound labels alone."""

import json

import pytest
from PIL import Image

import detbench
from geometry_scenes import mask_scene, pose_scene

SIDE = 40
OBJECTS = {  # id: (class, left)
    5001: (1, 0),  # sound
    5002: (2, 100),  # is a cat
    5003: (1, 215),  # lies 15 pixels off
    5004: (1, 300),
    5005: (1, 301),  # repeats 5004
    5006: (1, 500),  # This and the next overlap, and each has its detection.
    5007: (1, 504),
    5008: (1, 600),  # a crowd
}
DETECTED_LEFTS = [0, 100, 200, 300, 400, 401, 500, 504, 600]  # Nothing is labelled at 400.


def write(folder, truth, results):
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(json.dumps(results))
    return folder / "truth.json", folder / "results.json"


def scene(score=0.95):
    annotations = [
        {"id": key, "image_id": 1, "category_id": label, "bbox": [left, 0, SIDE, SIDE], "iscrowd": int(key == 5008)}
        for key, (label, left) in OBJECTS.items()
    ]
    truth = {
        "images": [{"id": key, "file_name": f"{key}.png", "width": 800, "height": 80} for key in (1, 2)],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": annotations,
    }
    boxes = [[left, 0, SIDE, SIDE] for left in DETECTED_LEFTS]
    return truth, [{"image_id": 1, "category_id": 1, "bbox": box, "score": score} for box in boxes]


def issues_of(*sides, **settings):
    return detbench.evaluate(*sides, "label-issues", checks=False, **settings)["label-issues"]


@pytest.mark.parametrize("score", [0.95, 95])
def test_each_kind_is_found_once_with_its_evidence(tmp_path, score):
    result = issues_of(*write(tmp_path, *scene(score)))
    (table,) = result.tables
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    shown = ("object_id", "class", "detected_class", "duplicate_of", "left", "iou")
    assert len(rows) == 4
    assert {row["issue"]: [row[name] for name in shown] for row in rows} == {
        "missing": [None, None, "cat", None, 400, 0],
        "wrong_class": ["5002", "dog", "cat", None, 100, 1],
        "loose": ["5003", "cat", "cat", None, 215, pytest.approx(25 / 55)],
        "duplicate": ["5005", "cat", None, "5004", 301, pytest.approx(39 / 41)],
    }
    suspicion = [row["suspicion"] for row in rows]
    assert suspicion == sorted(suspicion, reverse=True)
    assert set(result.values()) == {0.5}


def test_ids_hold_for_a_loaded_dataset_and_under_a_filter(tmp_path):
    truth, results = write(tmp_path, *scene())
    result = issues_of(detbench.load(truth), results, filter={"skip": ["dog"]})
    assert set(result.columns["issues"]["object_id"]) == {None, "5003", "5005"}


def test_a_picture_shows_the_suspect_labels(tmp_path):
    truth, results = write(tmp_path, *scene())
    for key in (1, 2):
        Image.new("RGB", (800, 80)).save(tmp_path / f"{key}.png")
    result = issues_of({"path": truth, "images": tmp_path}, results)
    (picture,) = result.pictures
    assert picture.name == result.tables[0].rows[0][0]
    assert sorted(round(mark.corners[0] * 800) for mark in picture.marks) == [100, 100, 200, 215, 300, 301, 400]


def test_without_detections_only_duplicates_are_left(tmp_path):
    truth, _ = scene()
    assert set(issues_of(*write(tmp_path, truth, [])).columns["issues"]["issue"]) == {"duplicate"}


@pytest.mark.parametrize(("geometry", "make"), [("mask", mask_scene), ("keypoints", pose_scene)])
def test_a_repeated_shape_is_a_duplicate(tmp_path, geometry, make):
    truth, results = make(0)
    first = next(row for row in truth["annotations"] if not row["iscrowd"] and row.get("num_keypoints", 1))
    truth["annotations"].append(first | {"id": 9999})
    weak = [record | {"score": record["score"] / 10} for record in results]
    issues = issues_of(*write(tmp_path, truth, weak), geometry=geometry).columns["issues"]
    assert ("duplicate", "9999") in zip(issues["issue"], issues["object_id"], strict=True)
