import io

import pytest
from PIL import Image

import detbench
from scenes import note_codes, rows_of

ROW = "1 0.5 0.5 0.25 0.5\n"
BOX = [0.375, 0.25, 0.625, 0.75]
NAMES = "names: [cat, no]\n"  # YAML would take `no` for false.


def picture(width=200, height=100, orientation=1):
    exif = Image.Exif()
    data = io.BytesIO()
    exif[0x0112] = orientation
    Image.new("L", (width, height)).save(data, "JPEG", exif=exif)
    return data.getvalue()


def tree(images, labels):
    return {f"{images}/a.jpg": picture(), f"{images}/empty.JPG": picture(), f"{labels}/a.txt": ROW}


ULTRALYTICS = tree("set/images/val", "set/labels/val")
ROBOFLOW = tree("set/valid/images", "set/valid/labels")
DARKNET = tree("set/obj_train_data", "set/obj_train_data") | {
    "set/obj.names": "cat\nno\n\n",
    "set/train.txt": "data/obj_train_data/a.jpg\ndata/obj_train_data/empty.JPG\n",
}
LIST = {"set/val.txt": "./images/val/a.jpg\r\n./images/val/empty.JPG"}
LAYOUTS = {
    "yaml": ("set/data.yaml", ULTRALYTICS | {"set/data.yaml": NAMES + "train: images/train\nval: images/val"}),
    "folder of the yaml": ("set", ULTRALYTICS | {"set/data.yaml": NAMES + "val: images/val"}),
    "path, names by number": (
        "d.yml",
        ULTRALYTICS | {"d.yml": "path: set\nval: [images/val]\nnames: {'1': no, 0: cat}"},
    ),
    "moved": ("set/data.yaml", ULTRALYTICS | {"set/data.yaml": NAMES + "path: /gone/set\nval: images/val"}),
    "list file": ("set/data.yaml", ULTRALYTICS | LIST | {"set/data.yaml": NAMES + "val: val.txt"}),
    "roboflow": ("set/data.yaml", ROBOFLOW | {"set/data.yaml": NAMES + "val: ../valid/images"}),
    "roboflow split folder": ("set/valid", ROBOFLOW | {"set/data.yaml": NAMES}),
    "labels folder": ("set/labels/val", ULTRALYTICS | {"set/labels/classes.txt": "cat\nno"}),
    "root without yaml": ("set", ULTRALYTICS | {"set/labels/classes.txt": "cat\nno"}),
    "one folder": ("set", tree("set", "set") | {"set/classes.txt": "cat\nno", "set/README.txt": "Ours"}),
    "darknet root": ("set", DARKNET),
    "darknet list": ("set/train.txt", DARKNET),
    "darknet folder": ("set/obj_train_data", DARKNET),
}


@pytest.mark.parametrize(("path", "contents"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(files, path, contents):
    files(contents | {"run/a.txt": "1 0.5 0.5 0.25 0.5 0.8", "run/empty.txt": "1 0.5 0.5 0.25 0.5 0.9"})
    assert rows_of(detbench.load(path)) == [("a.jpg", "no", BOX)]
    result = detbench.evaluate(path, "run", ["voc12", "coco"])
    # The detection on the background image ranks first, which halves precision. The box is 50 x 50: medium.
    assert (result["voc12"].per_class["no"]["AP"], result["coco"]["APm"], result["coco"]["APs"]) == (0.5, 0.5, None)


def test_splits(files):
    files(
        ULTRALYTICS
        | {"set/labels/test/t.txt": ROW, "set/data.yaml": NAMES + "val: images/val\ntest: images/test\ntrain: gone"}
    )
    assert detbench.load("set/data.yaml", split="test").images.names == ["t"]
    with pytest.raises(detbench.InputError, match=r"has no split 'tset'.*val, test, train"):
        detbench.load("set/data.yaml", split="tset")
    with pytest.raises(detbench.InputError, match="train split is at 'gone'"):
        detbench.load("set/data.yaml", split="train")


@pytest.mark.parametrize(("orientation", "corners"), [(3, [75, 25, 125, 75]), (6, [37.5, 50, 62.5, 150])])
def test_exif_orientation(files, orientation, corners):
    files({"labels/a.txt": ROW, "pictures/a.jpg": picture(orientation=orientation)})
    detections = detbench.Dataset.from_arrays(image=["a"], label=[1], boxes=[corners], box_format="xyxy", score=[1])
    result = detbench.evaluate({"path": "labels", "images": "pictures"}, detections, {"voc12": {"iou": 1}})
    assert result["voc12"]["mAP"] == 1


def test_without_sizes(files):
    files({"labels/a.txt": ROW, "run/a.txt": ROW.strip() + " .9"})
    result = detbench.evaluate("labels", "run")
    assert (result["coco"]["AR100"], result["coco"]["APl"], note_codes(result)) == (1, None, {"no-image-sizes": 1})
    with pytest.raises(detbench.InputError, match=r"ground_truth.images.*inclusive_pixels"):
        detbench.evaluate("labels", "run", "voc07")
    assert detbench.evaluate("labels", "run", {"voc12": {"inclusive_pixels": False}})["voc12"]["mAP"] == 1


@pytest.mark.parametrize(
    ("text", "options", "score"),
    [
        ('\ufeff\n1.0\t.5  5e-1 "0.25" 0.5 \r\n\r\n', {}, None),
        ("1 0.9 0.5 0.5 0.25 0.5", {"score_column": "second"}, 0.9),
        ("1 0.375 0.25 0.625 0.25 0.5 0.75", {"rows": "polygons"}, None),
        ("1 0.375 0.25 0.625 0.25 0.5 0.75 0.9", {"rows": "polygons"}, 0.9),
        ("1 0.5 0.5 0.25 0.5 0.9 17", {"rows": "tracks"}, 0.9),
        ("1 0.5 0.5 0.25 0.5 0.4 0.4 2 0.6 0.6 1 0.9", {"kpt_shape": [2, 3]}, 0.9),
        ("1 0.375 0.25 0.625 0.75", {"box_format": "xyxy"}, None),
    ],
)
def test_rows(files, text, options, score):
    files({"a.txt": text})
    dataset = detbench.load("a.txt", **options)
    assert rows_of(dataset) == [("a", 1, BOX)]
    assert (dataset.score is None) if score is None else (dataset.score.tolist() == [score])


def test_polygons_among_boxes_and_keypoints_from_the_yaml(files):
    files({"a.txt": ROW + "0 0.375 0.25 0.625 0.25 0.5 0.75"})
    dataset = detbench.load("a.txt")
    assert rows_of(dataset) == [("a", 1, BOX), ("a", 0, BOX)]
    assert note_codes(dataset) == {"polygons": 1, "ultralytics-would-skip": 1}
    files(
        {
            "set/labels/val/a.txt": "1 0.5 0.5 0.25 0.5 0.1 0.1",
            "set/data.yaml": NAMES + "val: images/val\nkpt_shape: [1, 2]",
        }
    )
    assert rows_of(detbench.load("set/data.yaml")) == [("a", "no", BOX)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 .1 .1 .3 .1 .3 .3 .1 .3", "line 1: every long row has 9 columns.*rows: polygons.*kpt_shape"),
        (ROW * 2 + "\n0 .5 .5 .1 .1 .9", "line 4: has 6 columns"),
        (ROW + "0 .5 .5", "line 2: has 3 of the 5"),
        (ROW + "cat .5 .5 .1 .1", "line 2: a value is 'cat'"),
        ("0.5 .5 .5 .1 .1", "line 1: a row starts with its class"),
        ("0 .5 .5 .1 .1 12", "track ids"),
        (ROW + "0 .5 nan .1 .1", "line 2: .*finite"),
        (ROW + "2 .5 .5 .1 .1", "line 2: class 2 has no name among the 2 classes.*first_class: 1"),
    ],
)
def test_stops(files, text, message):
    files({"a.txt": text})
    with pytest.raises(detbench.InputError, match=f"a.txt.*{message}"):
        detbench.load("a.txt", format="yolo", classes=["cat", "dog"])


def test_two_images_with_one_name(files):
    files(ULTRALYTICS | {"set/images/val/a.png": picture()})
    with pytest.raises(detbench.InputError, match=r"'a.jpg' differs from another file in its extension alone"):
        detbench.load("set/labels/val")


def test_a_second_run_appended_to_the_first_is_noted(files):
    files({"a.txt": "0 .5 .5 .1 .1 .9\n1 .5 .5 .1 .1 .9\n" * 2})
    dataset = detbench.load("a.txt")
    assert (len(dataset), note_codes(dataset)) == (4, {"duplicate-rows": 2})


@pytest.mark.parametrize("path", ["set/data.yaml", "set/labels/val"])
def test_labels_in_subfolders_and_under_other_spellings(files, path):
    images = ["one/0.jpg", "two/0.jpg", "night/b.jpg", "e\u0301.jpg", "c.jpg"]
    labels = ["one/0.txt", "two/0.txt", "Night/b.txt", "\u00e9.txt", "c.jpg.txt"]
    files({f"set/images/val/{name}": picture() for name in images} | {f"set/labels/val/{name}": ROW for name in labels})
    files({"set/data.yaml": NAMES + "val: images/val"})
    assert sorted(row[0] for row in rows_of(detbench.load(path))) == sorted(images)


def test_a_roboflow_path_that_fits_twice_resolves_as_in_ultralytics(files):
    files(
        ROBOFLOW
        | {"set/data.yaml": NAMES + "val: ../valid/images", "valid/images/x.jpg": picture(), "valid/labels/x.txt": ROW}
    )
    dataset = detbench.load("set/data.yaml")
    assert (dataset.images.names, note_codes(dataset)) == (["x.jpg"], {"dataset-path": 1})


def test_long_rows_of_one_length_among_boxes(files):
    files(
        {"poses.txt": ROW + "0 .5 .5 .2 .2 .4 .4 .6 .6\n" * 3, "tracks.txt": "1 .5 .5 .25 .5 .9\n1 .5 .5 .25 .5 .8 3"}
    )
    with pytest.raises(detbench.InputError, match="kpt_shape"):
        detbench.load("poses.txt")
    assert detbench.load("tracks.txt", rows="tracks").score.tolist() == [0.9, 0.8]


def test_an_empty_folder_of_predictions_scores_zero(files):
    (files({"labels/a.txt": ROW}) / "run").mkdir()
    assert detbench.evaluate("labels", "run")["coco"]["AP"] == 0
