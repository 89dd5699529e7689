"""Slices, against pycocotools and against runs on those images alone. All data is synthetic."""

import copy
import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import detbench
from oracles import pycocotools_figures
from scenes import as_datasets, awkward_scene, note_codes, street_scene


def with_attributes(truth, results, of_images=None, of_objects=None):
    objects, detections = as_datasets(truth, results)
    by_id = {name: np.array([values[key] for key in objects.images.ids]) for name, values in (of_images or {}).items()}
    images = replace(objects.images, attributes=by_id)
    return replace(objects, images=images, extras={**(of_objects or {})}), detections


def on_images(truth, results, image_ids):
    part = {**truth, "images": [image for image in truth["images"] if image["id"] in image_ids]}
    part["annotations"] = [record for record in truth["annotations"] if record["image_id"] in image_ids]
    return part, [record for record in results if record["image_id"] in image_ids]


def weather_of(truth):
    return {image["id"]: ("rain", "sun", "fog")[image["id"] % 3] for image in truth["images"]}


@pytest.mark.parametrize("seed", range(10))
def test_an_image_slice_equals_img_ids(seed):
    truth, results = awkward_scene(seed)
    weather = weather_of(truth)
    sides = with_attributes(truth, results, {"weather": weather})
    coco = detbench.evaluate(*sides, slices=["weather"], checks=False)["coco"]
    assert list(coco.values()) == pycocotools_figures(truth, results)
    assert list(coco.slices) == [f"weather:{value}" for value in sorted(set(weather.values()))]
    for name, part in coco.slices.items():
        image_ids = [key for key, value in weather.items() if name.endswith(value)]
        assert list(part.values()) == pycocotools_figures(truth, results, imgIds=image_ids)
        objects = sum(not record["iscrowd"] for record in on_images(truth, [], image_ids)[0]["annotations"])
        assert (part.images, part.objects) == (len(image_ids), objects)


@pytest.mark.parametrize("seed", range(6))
def test_an_object_slice_equals_moving_the_others_out_of_every_size_range(seed):
    truth, results = awkward_scene(seed, most_boxes=40)
    level = np.random.default_rng(seed).integers(0, 10, len(truth["annotations"]))
    sides = with_attributes(truth, results, of_objects={"level": level})
    slices = detbench.evaluate(*sides, slices="level", checks=False)["coco"].slices
    for value in np.unique(level)[[0, -1]]:
        moved = copy.deepcopy(truth)
        for record, its_level in zip(moved["annotations"], level, strict=True):
            record["area"] = record["area"] if its_level == value else 1e11
        assert list(slices[f"level:{value}"].values()) == pycocotools_figures(moved, results)


@pytest.mark.parametrize("metric", ["voc07", "voc12", "lvis", "ultralytics", "open-images", "thresholds", "errors"])
def test_an_image_slice_equals_a_run_on_those_images(metric):
    truth, results = street_scene(1, images=24)
    weather = weather_of(truth)
    sides = with_attributes(truth, results, {"weather": weather})
    part = detbench.evaluate(*sides, metric, slices="weather", intervals={"resamples": 20})[metric].slices[
        "weather:sun"
    ]
    sunny = as_datasets(*on_images(truth, results, [key for key, value in weather.items() if value == "sun"]))
    alone = detbench.evaluate(*sunny, metric, intervals={"resamples": 20})[metric]
    assert (part.summary, part.per_class, part.counts) == (alone.summary, alone.per_class, alone.counts)
    assert part.intervals == alone.intervals


def test_object_slices_show_recall():
    boxes = [[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]]
    shared = {"box_format": "xyxy"}
    hidden = {"occluded": [True, True, False]}
    truth = detbench.Dataset.from_arrays(**shared, image=[1] * 3, label=[0] * 3, boxes=boxes, attributes=hidden)
    detections = detbench.Dataset.from_arrays(**shared, image=[1, 1], label=[0, 0], boxes=boxes[1:], score=[0.5, 0.9])
    result = detbench.evaluate(truth, detections, ["voc12", "thresholds"], slices="occluded")
    for metric in result.values():
        assert {name: part["recall"] for name, part in metric.slices.items()} == {
            "occluded:false": 1,
            "occluded:true": 0.5,
        }
    assert result["voc12"].slices["occluded:true"]["mAP"] == 0.5
    assert "recall" in result["voc12"].slice_tables()[0].columns


def test_bins_are_closed_below_and_lose_no_image():
    truth, results = street_scene(0, images=6)
    speed = dict(zip([image["id"] for image in truth["images"]], [-1, 0, 9.5, 10, 30, np.nan], strict=True))
    result = detbench.evaluate(*with_attributes(truth, results, {"speed": speed}), slices={"speed": [0, 10, 20, 30]})
    images = {name.removeprefix("speed:"): part.images for name, part in result["coco"].slices.items()}
    assert images == {"..0": 1, "0..10": 2, "10..20": 1, "20..30": 0, "30..": 1, "(missing)": 1}


@pytest.mark.parametrize(
    ("slices", "setting"),
    [
        ("wether", "slices"),
        ("number", "slices"),
        ({"weather": [0, 1]}, "slices.weather"),
        ({"area": [5, 1]}, "slices.area"),
    ],
)
def test_bad_slices(slices, setting):
    truth, results = street_scene(0, images=400)
    numbers = {"number": np.arange(len(truth["annotations"]))}
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate(*with_attributes(truth, results, {"weather": weather_of(truth)}, numbers), slices=slices)
    assert (caught.value.code, caught.value.setting) == ("bad-setting", setting)


@pytest.fixture
def weather_files(files):
    """The candidate misses everything in the rain. The table lacks one image, and is as a spreadsheet saves it."""
    truth, results = street_scene(2, images=60)
    weather = weather_of(truth)
    lines = [f"{value};{key}\r\n" for key, value in list(weather.items())[1:]]
    worse = [record | {"bbox": [0, 0, 2, 2]} if weather[record["image_id"]] == "rain" else record for record in results]
    table = "".join(["\ufeffweather;Image ID\r\n", *lines])
    files({"truth.json": truth, "old.json": results, "new.json": worse, "weather.csv": table})
    return truth, results, dict(list(weather.items())[1:])


BY_WEATHER = ("--by", "weather", "--set", "ground_truth.image_attributes=weather.csv", "--set", "checks=false")


def test_the_command_gates_and_reports_slices(cli, weather_files):
    truth, results, weather = weather_files
    rain = pycocotools_figures(truth, results, imgIds=[key for key, value in weather.items() if value == "rain"])[0]
    gate = ("--set", f"require.coco.slices.weather:rain.AP={rain + 0.01}")
    outcome = cli("run", "truth.json", "old.json", *BY_WEATHER, *gate, "-o", "a.md", "-o", "a.csv", "-o", "a.json")
    assert outcome.status == 1
    assert all("weather:(missing)" in text for text in (outcome.out, Path("a.json").read_text()))
    assert "rain" in Path("a.md").read_text(encoding="utf-8")
    rows = csv.DictReader(Path("a.csv").read_text(encoding="utf-8").splitlines())
    assert next(float(row["value"]) for row in rows if row["slice"] == "weather:rain") == rain
    loaded = detbench.load("truth.json", image_attributes="weather.csv")
    assert note_codes(loaded)["attributes-missing"] == 1


def test_compare_says_in_which_slices_the_candidate_is_worse(cli, weather_files):
    words = ("compare", "truth.json", "new.json", "--against", "old.json", *BY_WEATHER, "--resamples", 50)
    slices = cli(*words, "--json", "-").json["differences"]["old"]["coco"]["slices"]
    assert [name for name, figures in slices.items() if figures["AP"]["verdict"] == "worse"] == ["weather:rain"]
    assert "weather:rain" in cli(*words).out


@pytest.mark.parametrize(
    ("text", "code"),
    [("", "bad-file"), ("image,weather\nother.jpg,sun\n", "mismatch"), ("id,weather\n1,sun\n1,rain\n", "bad-file")],
)
def test_a_bad_table_of_attributes(weather_files, text, code):
    Path("weather.csv").write_text(text)
    with pytest.raises(detbench.InputError) as caught:
        detbench.load("truth.json", image_attributes="weather.csv")
    assert caught.value.code == code
