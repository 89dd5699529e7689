"""KITTI, Label Studio, VIA and Darknet, on synthetic files that are laid out as each tool writes them."""

import json
from pathlib import Path

import numpy as np
import pytest

import detbench
from detbench.testing import check_reader, check_writer


def stop(*args, **options):
    with pytest.raises(detbench.InputError) as caught:
        detbench.load(*args, **options)
    return caught.value


def codes(dataset):
    return [note.code for note in dataset.notes]


CAR = "Car 0.25 2 1.85 380.5 180 420 203 1.6 1.8 3.7 -16.5 2.4 58.5 1.57"
REGION = "DontCare -1 -1 -10 500 160 590 190 -1 -1 -1 -1000 -1000 -1000 -10"


def test_kitti(files):
    calibration = "P0:" + " 1.0e+00" * 12
    files({"training/label_2/000001.txt": f"{CAR}\n{REGION}\n", "training/calib/000001.txt": calibration})
    files({"training/train.txt": "000001\n"})
    check_reader("kitti", "training/label_2", [("000001", "Car", [380.5, 180, 420, 203])])
    dataset = detbench.load("training")
    assert {name: column[0] for name, column in dataset.extras.items()} == {
        "truncated": 0.25,
        "occluded": 2,
        "alpha": 1.85,
    }


def test_dont_care_is_never_scored_as_a_class(files):
    in_region = CAR.replace("380.5 180 420 203", "510 165 550 185")
    files({"label_2/a.txt": f"{CAR}\n{REGION}\n", "model/a.txt": f"{CAR} 0.5\n{in_region} 0.9\n"})
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate("label_2", "model")
    assert (caught.value.code, caught.value.setting) == ("region-class", "filter.regions")
    for option, expected in {"regions": 1, "skip": 1 / 2}.items():
        assert detbench.evaluate("label_2", "model", "voc12", filter={option: "DontCare"})["voc12"]["mAP"] == expected


def test_kitti_through_coco(files):
    files({"label_2/a.txt": f"{CAR}\n{REGION}\n"})
    files({"model/a.txt": f"{CAR} 0.5\n"})
    detbench.convert("label_2", "truth.json", format="coco")
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate("truth.json", "model")
    assert caught.value.code == "region-class"
    detbench.convert("truth.json", "back", format="kitti")
    extras = detbench.load("back").extras
    assert [extras[name][0] for name in ("truncated", "occluded", "alpha")] == [0.25, 2, 1.85]


def test_kitti_rows_in_a_labels_folder_are_not_yolo(files):
    files({"tao/labels/a.txt": CAR, "model/a.txt": f"{CAR} 0.9"})
    assert detbench.evaluate("tao", "model")["coco"]["AP"] == pytest.approx(1)


def test_kitti_regions_excuse_a_detection(files):
    in_region = "Car -1 -1 -10 510 165 550 185 -1 -1 -1 -1000 -1000 -1000 -10 0.9"
    files({"truth/1.txt": f"{CAR}\n{REGION}", "model/1.txt": f"{in_region}\n{CAR} 0.8"})
    assert detbench.evaluate("truth", "model", filter={"regions": ["DontCare"]})["coco"]["AP"] == pytest.approx(1)
    assert detbench.evaluate("truth", "model", filter={"skip": ["DontCare"]})["coco"]["AP"] == pytest.approx(0.5)


@pytest.mark.parametrize("row", [CAR.rpartition(" ")[0], f"{CAR} 0.9 7", "Car", CAR.replace("420", "wide")])
def test_kitti_rows_that_stop(files, row):
    files({"truth/1.txt": f"{CAR}\n{row}"})
    assert stop("truth").place.endswith("1.txt, line 2")


def region(kind="rectanglelabels", label="cat", score=None, **value):
    value = value or {"x": 10, "y": 20, "width": 30, "height": 40, "rotation": 0}
    result = {"id": "a", "type": kind, "from_name": "label", "original_width": 200, "original_height": 100}
    return {**result, "value": {**value, kind: [label]}, "score": score}


def task(*results, image="/data/upload/3/0f3a9c1e-a%20b.jpg", **more):
    return {"id": 1, "annotations": [{"result": list(results)}], "data": {"image": image}, **more}


def test_label_studio_has_both_sides_in_one_file(files):
    predictions = [{"model_version": "v1", "score": 0.1, "result": [region(score=0.9)]}]
    skipped = task(image="s3://bucket/c.jpg", annotations=[{"result": [], "was_cancelled": True}])
    files(
        {"tasks.json": [task(region(), predictions=predictions), task(image="/data/local-files/?d=x/b.jpg"), skipped]}
    )
    check_reader("label-studio", "tasks.json", [("a b", "cat", [20, 20, 80, 60])])
    dataset = detbench.load("tasks.json")
    assert (dataset.images.names, codes(dataset)) == (["a b.jpg", "x/b.jpg"], ["unlabelled-tasks"])
    assert detbench.load("tasks.json", upload_prefix="keep").images.names[0] == "0f3a9c1e-a b.jpg"
    assert detbench.load("tasks.json", use="predictions").score.tolist() == [0.9]
    assert detbench.evaluate("tasks.json", "tasks.json")["coco"]["AP"] == pytest.approx(1)


def test_label_studio_turns_a_box_clockwise_about_its_first_corner(files):
    files({"tasks.json": [task(region(x=50, y=10, width=30, height=40, rotation=90), region())]})
    turned = [[100, 10], [100, 70], [60, 70], [60, 10]]  # 60 x 40 pixels, from (100, 10)
    dataset = detbench.load("tasks.json", geometry="rotated")
    assert np.allclose(dataset.shapes["rotated"].corners, [turned, [[20, 20], [80, 20], [80, 60], [20, 60]]])
    boxes = detbench.load("tasks.json")
    assert np.allclose(boxes.boxes.to("xyxy")[0], [60, 10, 100, 70])
    assert (boxes.unread, boxes.shapes) == ({"rotated boxes": 1}, {})


def test_label_studio_gets_its_rotated_boxes_back(files):
    value = {"x": 50, "y": 10, "width": 30, "height": 40, "rotation": 328.5}
    files({"tasks.json": [task(region(**value))]})
    detbench.convert("tasks.json", "again.json", format="label-studio")
    written = json.loads(Path("again.json").read_text())[0]["annotations"][0]["result"][0]["value"]
    assert {key: written[key] for key in value} == pytest.approx(value)


def test_label_studio_outlines(files):
    polygon = region("polygonlabels", points=[[10, 10], [50, 10], [10, 90]])
    ellipse = region("ellipselabels", x=50, y=50, radiusX=10, radiusY=5, rotation=90)
    files({"tasks.json": [task(polygon, ellipse)]})
    dataset = detbench.load("tasks.json")
    assert dataset.boxes_derived
    assert np.allclose(dataset.boxes.to("xyxy"), [[20, 10, 100, 90], [95, 30, 105, 70]])
    detbench.convert("tasks.json", "again.json", format="label-studio")
    assert np.allclose(detbench.load("again.json").shapes["mask"].polygons(0)[0], [[20, 10], [100, 10], [20, 90]])


def test_label_studio_labels_and_choices_in_results_of_their_own(files):
    pose = {**region("choices", "sitting"), "from_name": "pose"}
    weather = {"id": "w", "type": "choices", "from_name": "weather", "value": {"choices": ["rain"]}}
    files({"tasks.json": [task(region("rectangle"), region("labels", "dog"), pose, weather)]})
    dataset = detbench.load("tasks.json")
    assert (dataset.classes.names, dataset.extras["pose"].tolist()) == (["dog"], ["sitting"])
    assert {name: column.tolist() for name, column in dataset.images.attributes.items()} == {"weather": ["rain"]}


@pytest.mark.parametrize(
    ("content", "setting", "value"),
    [
        (task(annotations=[{"result": []}, {"result": [region()]}]), "several", "last"),
        (task(region(), {**region("brushlabels"), "from_name": "brush"}), "from_name", "label"),
        (task(region(), {**region("RectangleLabels"), "id": "b", "from_name": "other"}), "from_name", "label"),
        (task(region(), data={"left": "a.jpg", "right": "b.jpg"}), "image_key", "left"),
        (
            task(annotations=[], predictions=[{"model_version": v, "result": [region(score=1)]} for v in "ab"]),
            "model_version",
            "b",
        ),
    ],
)
def test_label_studio_asks_rather_than_guess(files, content, setting, value):
    files({"tasks.json": [content]})
    assert stop("tasks.json").setting == setting
    assert len(detbench.load("tasks.json", **{setting: value})) == 1


RECT = {"name": "rect", "x": 10, "y": 20, "width": 30, "height": 40}
TRIANGLE = {"name": "polygon", "all_points_x": [1, 9, 5], "all_points_y": [2, 2, 8]}


def via(*shapes, numbered=False, **attributes):
    regions = [{"shape_attributes": shape, "region_attributes": attributes} for shape in shapes]
    return {
        "a.jpg123": {"filename": "a.jpg", "size": 123, "regions": dict(enumerate(regions)) if numbered else regions},
        "b.jpg-1": {"filename": "b.jpg", "size": -1, "regions": [], "file_attributes": {"weather": "rain"}},
    }


@pytest.mark.parametrize(
    "content",
    [
        via(RECT, TRIANGLE, animal="cat"),
        via(RECT, TRIANGLE, numbered=True, categories={"cat": True}),
        {"_via_settings": {}, "_via_img_metadata": via(RECT, TRIANGLE, label="cat", pose="sitting", difficult="0")},
    ],
)
def test_via(files, content):
    files({"via.json": content})
    check_reader("via", "via.json", [("a", "cat", [10, 20, 40, 60]), ("a", "cat", [1, 2, 9, 8])])
    assert detbench.load("via.json").unread == {"masks": 1}
    assert detbench.load("via.json", geometry="mask").shapes["mask"].missing().tolist() == [True, False]


def test_via_classes_are_not_guessed(files):
    circle = {"name": "circle", "cx": 10, "cy": 10, "r": 4}
    files({"two.json": via(RECT, name="Tom", type="cat"), "val/via.json": via(circle, {"name": "point"})})
    assert stop("two.json").setting == "class_attribute"
    assert detbench.load("two.json", class_attribute="type").classes.names == ["cat"]
    assert stop("val").setting == "classes"
    dataset = detbench.load("val", classes=["balloon"])
    assert np.allclose(dataset.boxes.to("xyxy"), [[6, 6, 14, 14]])
    assert "shapes-skipped" in codes(dataset)


DARKNET = (
    '[\n{\n "frame_id":1, \n "filename":"data\\new\\a.jpg", \n "objects": [ \n  {"class_id":2, "name":"cat", '
    '"relative_coordinates":{"center_x":0.25, "center_y":0.4, "width":0.3, "height":0.4}, "confidence":0.9}\n ] \n}, \n'
    '{\n "frame_id":2, \n "filename":"data/b.jpg", \n "objects": [ \n\n ] \n}\n]'
)


def test_darknet_does_not_escape_windows_paths(files):
    files({"result.json": DARKNET, "tasks.json": [task(region(), image="a.jpg"), task(image="b.jpg")]})
    check_reader("darknet", "result.json")
    assert detbench.load("result.json").images.names == ["data/new/a.jpg", "data/b.jpg"]
    assert detbench.evaluate("tasks.json", "result.json")["coco"]["AP"] == pytest.approx(1)


@pytest.mark.parametrize("name", ["kitti", "label-studio", "hugging-face"])
def test_writers(name):
    check_writer(name)


def test_a_tools_file_does_not_take_a_folder_from_its_export(sample):
    Path("sample/voc/Annotations/via.json").write_text(
        json.dumps({"k": {**via(RECT)["a.jpg123"], "filename": "scene01.png"}})
    )
    Path("sample/voc/Annotations/result.json").write_text(DARKNET)
    assert detbench.load("sample/voc/Annotations").origin.format == "voc"
