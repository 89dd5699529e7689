"""COCO and Parquet keep every shape, and all else that a COCO file holds."""

import json
from pathlib import Path

import numpy as np
import pytest

import detbench
from coco_shape_scenes import drawn, keypoint_scene, mask_scene, plain, reference_figures
from detbench.hooks.registry import registry_with
from detbench.hooks.source import Source
from detbench_formats.decoders import coco as decoder
from detbench_formats.parquet import schema

ROUTES = pytest.mark.parametrize("stop", [None, "stop.parquet", "stop"])
NOTES_ON_THE_INPUT = {"duplicate-rows", "boxes-astray", "classes-unnamed"}
KEYS = {"image_id": 1, "category_id": 1}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(schema, "PART_ROWS", 16)
    monkeypatch.setattr(decoder, "PIECE", 2000)
    monkeypatch.setattr(decoder, "SPAN", 4000)


def round_trip(files, content, stop=None, source=None, **options):
    files({"in.json": content})
    source = {"path": "in.json", **(source or {})}
    notes = []
    if stop:
        notes += detbench.convert(source, stop, format="parquet", checks=False).notes
    notes += detbench.convert(stop or source, "out.json", format="coco", checks=False, **options).notes
    return json.loads(Path("out.json").read_text()), {note.code for note in notes} - NOTES_ON_THE_INPUT


@ROUTES
@pytest.mark.parametrize("make", [mask_scene, keypoint_scene])
def test_ground_truth_loses_nothing(files, make, stop):
    truth, _ = make(1, with_boxes=True, image_count=10)
    truth |= {"info": {"year": 2017}, "licenses": [{"id": 4, "name": "CC"}], "videos": [{"id": 1}]}
    truth["categories"][0] |= {"supercategory": "pet", "color": [1, 2, 3]}
    for number, image in enumerate(truth["images"]):
        image |= {"license": 4, "crowdIndex": number / 10, "neg_category_ids": [1] * (number % 2)}
    truth["images"][2]["weather"] = {"rain": True}
    for number, annotation in enumerate(truth["annotations"]):
        annotation |= {"track": 2**63 + number, "attributes": {"occluded": number % 2 > 0, "track": "a"}}
    truth["annotations"][-2] |= {'odd "key"': [1, {"a": None}], "a.b": 1.5}
    assert round_trip(files, truth, stop) == (truth, set())


@ROUTES
@pytest.mark.parametrize(("make", "with_boxes"), [(mask_scene, False), (keypoint_scene, False), (keypoint_scene, True)])
def test_results_lose_nothing(files, make, with_boxes, stop):
    _, results = make(2, with_boxes)
    results[3]["mask_score"] = 0.25
    assert round_trip(files, results, stop) == (results, set())


def test_every_form_of_mask_is_written_for_pycocotools(files):
    truth, results = mask_scene(3, with_boxes=True)
    assert reference_figures(truth, round_trip(files, results)[0], "segm") == reference_figures(truth, results, "segm")


def document(*annotations, categories=({"id": 1, "name": "cat"},)):
    images = [{"id": 1, "file_name": "a.jpg", "width": 50, "height": 40}]
    common = KEYS | {"area": 50, "iscrowd": 0, "segmentation": []}
    annotations = [common | {"id": number} | keys for number, keys in enumerate(annotations, 1)]
    return {"info": {}, "licenses": [], "images": images, "categories": list(categories), "annotations": annotations}


@ROUTES
@pytest.mark.parametrize(
    ("content", "angles"),
    [
        (document({"bbox": [20.1, 30, 10, 5, -33.3]}, {"bbox": [9, 9, 4, 4, 0]}), "degrees-ccw"),
        (document(*({"bbox": [15.1, 27.3, 10.7, 5], "attributes": {"rotation": turn}} for turn in (33.3, 0))), None),
        ([KEYS | {"score": 1, "rbox": [20, 30, 10, 5, 0.644], "poly": [17.5, 25, 25.5, 31, 22.5, 35, 14.5, 29]}], None),
    ],
)
def test_rotated_boxes_keep_their_form(files, content, angles, stop):
    assert round_trip(files, content, stop, {"angles": angles})[0] == content


@pytest.mark.parametrize(
    ("options", "box"), [({"angles": "degrees-ccw"}, [20, 30, 10, 4, -90]), ({"shapes": []}, [18, 25, 4, 10])]
)
def test_a_rotation_is_never_written_twice(files, options, box):
    content = document({"bbox": [15, 28, 10, 4], "attributes": {"rotation": 90}})
    (written,) = round_trip(files, content, **options)[0]["annotations"]
    assert (written["bbox"], written["attributes"]) == (pytest.approx(box), {"rotation": 0})


def test_a_roboflow_export_keeps_its_parent_and_gets_sound_ids(files):
    categories = [{"id": 0, "name": "pets", "supercategory": "none"}, {"id": 1, "name": "cat", "supercategory": "pets"}]
    written, codes = round_trip(files, document({"bbox": [1, 1, 9, 9], "id": 0}, categories=categories))
    assert (written["categories"], written["annotations"][0]["id"]) == (categories, 1)
    assert "annotations-renumbered" in codes


def test_a_missing_area_becomes_the_shapes(files):
    triangle = [[0, 0, 4, 0, 0, 4]]
    box = {"bbox": [0, 0, 10, 10], "area": None}
    content = document(box | {"segmentation": triangle}, box | {"keypoints": [1, 1, 2]}, box)
    written, codes = round_trip(files, content)
    pixels = sum(plain(drawn(triangle, content["images"][0]))["counts"][1::2])
    assert [annotation["area"] for annotation in written["annotations"]] == [pixels, 53, 100]
    assert codes == {"areas-from-shapes"}


def test_parquet_is_scored_whole_and_read_in_parts(files):
    truth, results = mask_scene(4, with_boxes=False, image_count=12)
    files({"truth.json": truth, "results.json": results})
    for name in ("truth", "results"):
        detbench.convert(f"{name}.json", name, format="parquet", checks=False)
    assert list(detbench.evaluate("truth", "results")["coco"].values()) == reference_figures(truth, results, "segm")
    boxes_only = detbench.load("truth")
    assert (boxes_only.shapes, boxes_only.unread) == ({}, {"masks": len(truth["annotations"])})

    whole = detbench.load("truth", geometry="mask")
    parts = registry_with(()).formats.get("parquet").item.parts(Source(whole.origin), whole.origin.format_options)
    first, *others = (part().shapes["mask"] for part in parts)
    assert len(others) > 1
    for name, array in first.concat(others).arrays().items():
        np.testing.assert_array_equal(array, whole.shapes["mask"].arrays()[name])


def test_a_part_without_shapes_has_them_missing(files):
    box = {"bbox": [0, 0, 10, 10]}
    files({"a.json": document(box), "b.json": document(box | {"keypoints": [1, 1, 2]})})
    Path("both").mkdir()
    for name in "ab":
        detbench.convert(f"{name}.json", f"both/{name}.parquet", format="parquet")
    assert detbench.load("both", geometry="keypoints").shapes["keypoints"].missing().tolist() == [True, False]
