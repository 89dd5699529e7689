"""Doing what an error says ends in the right value or in another error, never in a wrong value."""

import io
import re
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
import yaml
from PIL import Image

import detbench
from conftest import ROOT
from oracles import pycocotools_figures
from scenes import corners, street_scene

NAMES = ["class1", "class2", "class3"]
SIZE = np.array([640, 480, 640, 480])
MISTAKES = {}


@dataclass
class Case:
    """Files that differ from the clean ones, the settings that a user starts with, and the first error's code."""

    code: str
    files: dict
    truth: dict = field(default_factory=dict)
    detections: dict = field(default_factory=dict)
    known: dict = field(default_factory=dict)  # What the user knows, where a message can name only the key.
    meant: tuple | None = None  # The scene whose AP is right, if not the clean one.


def mistake(build):
    MISTAKES[build.__name__] = build
    return build


@cache
def clean(seed=0):
    """Scores are distinct, since formats without image ids break ties by name."""
    truth, results = street_scene(seed, images=40, classes=3)
    return truth, [record | {"score": record["score"] * (1 - number / 1e6)} for number, record in enumerate(results)]


def changed(records, key, change):
    return [record | {key: change(record[key])} for record in records]


def with_annotations(truth, annotations):
    return truth | {"annotations": annotations}


def centre_and_size(box):
    return [box[0] + box[2] / 2, box[1] + box[3] / 2, *box[2:]]


def text_files(folder, records, row):
    files = {f"{folder}/im{key}.txt": "" for key in range(1, 41)}
    for record in records:
        files[f"{folder}/im{record['image_id']}.txt"] += " ".join(map(str, row(record))) + "\n"
    return files


def yolo_row(record):
    score = [record["score"]] if "score" in record else []
    return [record["category_id"] - 1, *(centre_and_size(record["bbox"]) / SIZE).tolist(), *score]


def image_files(folder):
    data = io.BytesIO()
    Image.new("1", (640, 480)).save(data, "png")
    return {f"{folder}/im{key}.png": data.getvalue() for key in range(1, 41)}


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


YOLO = {"path": "labels", "classes": NAMES}


@mistake
def corners_for_sizes(truth, results):
    return Case("misread-box-format", {"results.json": changed(results, "bbox", corners)})


@mistake
def corners_on_both_sides(truth, results):
    wrong = with_annotations(truth, changed(truth["annotations"], "bbox", corners))
    return Case("misread-box-format", {"truth.json": wrong, "results.json": changed(results, "bbox", corners)})


@mistake
def fractions_for_pixels(truth, results):
    return Case("misread-units", {"results.json": changed(results, "bbox", lambda box: (box / SIZE).tolist())})


@mistake
def score_second(truth, results):
    def row(record):
        label, *box, score = yolo_row(record)
        return [label, score, *box]

    return Case("misread-score-column", text_files("labels", results, row), detections=YOLO)


@mistake
def pixel_corners_with_class_numbers(truth, results):
    def row(record):
        return [record["category_id"] - 1, *([record["score"]] if "score" in record else []), *corners(record["bbox"])]

    files = text_files("objects", truth["annotations"], row) | text_files("labels", results, row)
    return Case(None, files, {"path": "objects"}, {"path": "labels"}, known={"box_format": "xyxy"})


@mistake
def classes_from_zero(truth, results):
    return Case("misread-class-numbers", {"results.json": changed(results, "category_id", lambda key: key - 1)})


@mistake
def names_in_another_order(truth, results):
    stated = YOLO | {"classes": [NAMES[1], NAMES[0], NAMES[2]]}
    return Case("misread-class-order", text_files("labels", results, yolo_row), {}, stated, {"classes": NAMES})


@mistake
def no_names(truth, results):
    files = text_files("labels", results, yolo_row)
    return Case("no-class-names", files, {}, {"path": "labels"}, {"classes": NAMES})


@mistake
def one_class_under_two_names(truth, results):
    stated = YOLO | {"classes": ["couch", *NAMES[1:]]}
    return Case("misread-class-name", text_files("labels", results, yolo_row), detections=stated)


@mistake
def one_name_in_another_case(truth, results):
    rows = [
        [f"im{row['image_id']}", NAMES[row["category_id"] - 1], *corners(row["bbox"])] for row in truth["annotations"]
    ]
    rows[3][1] = rows[3][1].title()
    files = {"truth.csv": table("image,class,xmin,ymin,xmax,ymax", rows), **text_files("labels", results, yolo_row)}
    return Case("class-spelt-twice", files | image_files("images"), {"path": "truth.csv", "images": "images"}, YOLO)


@mistake
def detections_twice(truth, results):
    return Case("doubled-rows", {"results.json": results * 2})


@mistake
def objects_twice(truth, results):
    return Case("doubled-rows", {"truth.json": with_annotations(truth, truth["annotations"] * 2)})


@mistake
def areas_of_the_whole_image(truth, results):
    wrong = changed(truth["annotations"], "area", lambda _: 640 * 480)
    return Case("impossible-areas", {"truth.json": with_annotations(truth, wrong)})


@mistake
def every_object_a_crowd(truth, results):
    wrong = changed(truth["annotations"], "iscrowd", lambda _: 1)
    return Case("all-crowds", {"truth.json": with_annotations(truth, wrong)})


@mistake
def a_box_drawn_backwards(truth, results):
    first, *others = truth["annotations"]
    left, top, width, height = first["bbox"]
    wrong = with_annotations(truth, [first | {"bbox": [left + width, top, -width, height]}, *others])
    return Case("bad-file", {"truth.json": wrong}, known={"bad_boxes": "flip"})


@mistake
def two_sizes_swapped(truth, results):
    images = [image | {"width": 480, "height": 640} if image["id"] < 3 else image for image in truth["images"]]
    files = {
        "truth.json": truth | {"images": images},
        **text_files("labels", results, yolo_row),
        **image_files("photos"),
    }
    return Case("misread-image-sizes", files, {}, YOLO, {"images": "photos"})


@mistake
def half_of_the_images(truth, results):
    seen = [record for record in results if record["image_id"] <= 20]
    objects = [record for record in truth["annotations"] if record["image_id"] <= 20]
    files = {"results.json": seen, "seen.txt": "\n".join(f"im{key}" for key in range(1, 21))}
    return Case(
        "partial-detections", files, known={"image_set": "seen.txt"}, meant=(with_annotations(truth, objects), seen)
    )


@pytest.mark.parametrize("covered", [20, 40])
def test_detections_of_another_split_name_it_and_nothing_else(files, covered):
    """The splits share their file names. On fewer images than val has, the run would look partial."""
    files(another_split(*clean()).files)
    for file in list((files({}) / "detections").iterdir()):
        if int(file.stem[2:]) > covered:
            file.unlink()
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate("data.yaml", "detections")
    assert (caught.value.code, settings_in(caught.value, {})) == ("misread-split", [("ground_truth", "split", "test")])


@mistake
def another_split(truth, results):
    files = {
        "data.yaml": f"val: images/val\ntest: images/test\nnames: {NAMES}",
        **text_files("labels/val", clean(1)[0]["annotations"], yolo_row),
        **text_files("labels/test", truth["annotations"], yolo_row),
        **text_files("detections", results, yolo_row),
    }
    return Case("misread-split", files, {"path": "data.yaml"}, {"path": "detections"})


@mistake
def ids_that_are_file_names(truth, results):
    images = [image | {"file_name": f"{41 - image['id']:04}.jpg"} for image in truth["images"]]
    wrong = changed(results, "image_id", lambda key: 41 - key)
    return Case("misread-image-ids", {"truth.json": truth | {"images": images}, "results.json": wrong})


@mistake
def an_image_that_is_not_labelled(truth, results):
    """Which of the two ways on is right depends on that image, and the message says so."""
    stray = results[0] | {"image_id": 99, "score": 0.0}
    return Case("unknown-images", {"results.json": [*results, stray]})


@mistake
def centres_called_x_and_y(truth, results):
    rows = [[row["image_id"], row["category_id"], *centre_and_size(row["bbox"]), row["score"]] for row in results]
    files = {"results.csv": table("image_id,category_id,x,y,w,h,score", rows)}
    return Case("misread-box-format", files, detections={"path": "results.csv"})


@mistake
def text_rows(truth, results):
    files = text_files("rows", results, lambda row: [NAMES[row["category_id"] - 1], row["score"], *row["bbox"]])
    return Case("box-format-needed", files, detections={"path": "rows", "format": "text"}, known={"box_format": "xywh"})


@mistake
def track_ids(truth, results):
    files = text_files("labels", results, lambda record: [*yolo_row(record), 7])
    return Case("ambiguous-rows", files, detections=YOLO)


@mistake
def another_encoding(truth, results):
    rows = [[row["image_id"], row["category_id"], *corners(row["bbox"]), row["score"], "é"] for row in results]
    files = {"results.csv": table("image_id,category_id,x1,y1,x2,y2,score,remark", rows).encode("cp1252")}
    return Case("encoding", files, detections={"path": "results.csv"}, known={"encoding": "cp1252"})


@mistake
def unknown_headers(truth, results):
    rows = [[row["image_id"], row["category_id"], *corners(row["bbox"]), row["score"]] for row in results]
    columns = ["image_id", "category_id", "xmin", "ymin", "xmax", "ymax", "score"]
    known = {"format": "csv", "columns": columns}
    return Case(
        "unknown-format", {"results.dat": table("", rows).strip()}, detections={"path": "results.dat"}, known=known
    )


def settings_in(error, known):
    """(side, key, value) for each setting that the message names, as a user would copy it."""
    named = re.findall(r"`(ground_truth|detections)\.(\w+)(?:: ([^`]+))?`", str(error))
    stated = [(side, key, yaml.safe_load(value)) for side, key, value in named if value and "..." not in value]
    open_ended = [(side, key) for side, key, value in named if not value or "..." in value]
    return stated + [(side, key, known[key]) for side, key in open_ended if key in known]


def outcomes(sides, known, errors_left=4):
    """The AP at the end of every way of following the advice: each setting alone, and all together."""
    try:
        yield detbench.evaluate(sides["ground_truth"], sides["detections"])["coco"]["AP"]
    except detbench.InputError as error:
        settings = settings_in(error, known) if errors_left else []
        for chosen in [*([setting] for setting in settings), *([settings] if len(settings) > 1 else [])]:
            followed = {side: dict(stated) for side, stated in sides.items()}
            for side, key, value in chosen:
                followed[side][key] = value
            if followed != sides:
                yield from outcomes(followed, known, errors_left - 1)


@pytest.mark.parametrize("name", MISTAKES)
def test_advice_leads_to_the_right_value_and_to_no_other(files, name):
    truth, results = clean()
    case = MISTAKES[name](truth, results)
    files({"truth.json": truth, "results.json": results} | case.files)
    sides = {
        "ground_truth": {"path": "truth.json"} | case.truth,
        "detections": {"path": "results.json"} | case.detections,
    }
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate(*sides.values())
    assert case.code in (None, caught.value.code)
    right = pycocotools_figures(*(case.meant or (truth, results)))[0]
    values = list(outcomes(sides, case.known))
    assert values
    assert values == pytest.approx([right] * len(values), abs=1e-9)


def test_every_error_whose_remedy_is_a_setting_of_a_side_is_tried():
    errors = (ROOT / "docs/codes.md").read_text(encoding="utf-8").partition("## Notes")[0]
    remedied = set(re.findall(r"^\| `([\w-]+)` \|[^|]*\| Set `", errors, re.MULTILINE))
    of_convert = {"unknown-classes"}
    of_shapes = {"misread-angles", "misread-keypoints"}  # Tried in test_shape_checks.py.
    of_filters = {"region-class"}  # Tried with KITTI's files.
    assert remedied - of_convert - of_shapes - of_filters <= {build(*clean()).code for build in MISTAKES.values()}
