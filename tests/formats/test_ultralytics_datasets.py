"""Synthetic datasets and runs, laid out as Ultralytics and labelling tools write them."""

import io
import os

import pytest
from PIL import Image

import detbench
from scenes import note_codes, rows_of

ROW = "0 .5 .5 .4 .4\n"
TP = "0 .5 .5 .4 .4 .9\n"
YAML = "train:\nval: images/val\nnames: [cat, dog]\n"
PERFECT = pytest.approx(0.995)  # What `yolo val` prints: its last trapezoid, 0.01 wide, falls to 0.


def picture(side=100):
    data = io.BytesIO()
    Image.new("L", (side, side)).save(data, "PNG")
    return data.getvalue()


def dataset(labels, root=".", split="val"):
    images = {f"{root}/images/{split}/{name}.png": picture() for name in labels}
    return images | {f"{root}/labels/{split}/{name}.txt": text for name, text in labels.items()}


def map50(truth, detections):
    return detbench.evaluate(truth, detections, "ultralytics")["ultralytics"]["mAP50"]


def error_of(function, *arguments, **options):
    with pytest.raises(detbench.InputError) as caught:
        function(*arguments, **options)
    return caught.value


def link(target, name):
    try:
        os.symlink(os.path.abspath(target), name, target_is_directory=True)
    except OSError:
        pytest.skip("links cannot be made here")


def write_run(files, indices, numbers, class_count, file_names):
    """One image for each class index, with a perfect detection under the class number."""
    files(dataset({f"im{index}": f"{index} .5 .5 .4 .4" for index in indices}))
    records = [
        {"image_id": f"im{index}", "category_id": number, "bbox": [30, 30, 40, 40], "score": 0.9}
        | ({"file_name": f"im{index}.png"} if file_names else {})
        for index, number in zip(indices, numbers, strict=True)
    ]
    names = [f"c{index}" for index in range(class_count)]
    files({"data.yaml": f"val: images/val\nnames: {names}", "run/predictions.json": records})


@pytest.mark.parametrize("truth", ["data.yaml", "labels/val"])
@pytest.mark.parametrize(
    ("indices", "numbers", "class_count", "file_names"),
    [
        ([0, 1], [0, 1], 2, False),
        ([1], [1], 3, False),
        ([0, 1], [1, 2], 2, False),
        ([0, 1], [1, 2], 5, True),
        ([0, 11, 79], [1, 12, 80], 80, True),
        ([0, 11, 79], [1, 13, 90], 80, True),
        ([0, 11, 79], [1, 13, 90], 80, False),
        ([0, 11, 24], [1, 13, 27], 80, True),
        ([0, 12, 26], [1, 13, 27], 80, True),
    ],
)
def test_class_numbers_of_each_release(files, truth, indices, numbers, class_count, file_names):
    write_run(files, indices, numbers, class_count, file_names)
    assert map50(truth, "run") == map50(truth, "run/predictions.json") == PERFECT


def test_stated_names_are_counted_from_one_too(files):
    write_run(files, [0, 1], [1, 2], 5, file_names=True)
    assert map50("data.yaml", {"path": "run", "classes": "data.yaml"}) == PERFECT


def test_a_stated_first_class_wins(files):
    write_run(files, [1, 2], [1, 2], 3, file_names=True)
    assert map50("data.yaml", {"path": "run", "first_class": 0}) == PERFECT


def test_numbers_that_fit_both_ways_but_objects_only_from_one(files):
    write_run(files, [0, 1], [1, 2], 5, file_names=False)
    error = error_of(map50, "data.yaml", "run")
    assert (error.code, "first_class: 1" in str(error)) == ("misread-class-numbers", True)
    assert map50("data.yaml", {"path": "run", "first_class": 1}) == PERFECT


@pytest.mark.parametrize("saved", [TP, ROW, None], ids=["with scores", "without scores", "empty"])
def test_a_run_folder_with_both_outputs(files, saved):
    write_run(files, [0], [1], 2, file_names=True)
    files({"run/args.yaml": "name: val\nnms: false", "run/val_batch0_pred.jpg": picture()})
    os.mkdir("run/labels")
    files({"run/labels/im0.txt": saved} if saved else {})
    assert map50("data.yaml", "run") == PERFECT


@pytest.mark.parametrize(
    ("names", "saved"),
    [(["a/1", "b/1"], ["a_1", "b_1"]), (["x/a/1", "x/b/2"], ["a_1", "b_2"]), (["1", "a/2"], ["1", "a_2"])],
)
def test_flattened_names(files, names, saved):
    files(dataset(dict.fromkeys(names, ROW)) | {"data.yaml": YAML} | {f"run/labels/{name}.txt": TP for name in saved})
    files({"run/predictions.json": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1], "score": 1}]})
    assert map50("data.yaml", "run") == PERFECT


@pytest.mark.parametrize(
    "faulty",
    [
        dataset({"b": "0 .5 .5 1.02 .4"}),
        dataset({"b": "0 -.02 .5 .4 .4"}),
        dataset({"b": ROW + "0 .5 .5 .7 .5 .7 .7"}),
        {"images/val/b.gif": picture(), "labels/val/b.txt": ROW},
        {"images/val/b.png": picture(side=9), "labels/val/b.txt": ROW},
    ],
)
def test_only_the_ultralytics_metric_skips_images(files, faulty):
    files(dataset({"a": "0 .5 .5 1.01 .4"}) | faulty | {"data.yaml": YAML, "run/a.txt": "0 .5 .5 1.01 .4 .9"})
    result = detbench.evaluate("data.yaml", "run", ["ultralytics", "voc12"])
    assert (result["ultralytics"]["mAP50"], note_codes(result)["images-skipped"]) == (PERFECT, 1)
    assert result["voc12"]["mAP"] <= 0.5


@pytest.mark.parametrize(
    ("rows", "count"), [("", None), ("0 .1 .5 .2 .2 .1", 1), ("0 .1 .5 .2 .2 .1\n0 .1 .5 .3 .2 .1", None)]
)
def test_clipping_is_noted(files, rows, count):
    files(dataset({"a": ROW}) | {"data.yaml": YAML, "run/a.txt": TP + rows})
    assert note_codes(detbench.evaluate("data.yaml", "run", "ultralytics")).get("clipped-detections") == count


def test_path_is_relative_to_the_working_folder(files):
    files(dataset({"old": ROW}, "v1") | dataset({"new": ROW}, "v2") | {"v1/data.yaml": "path: v2\n" + YAML})
    assert detbench.load("v1/data.yaml").images.names == ["new.png"]
    files({"v3/readme.md": "", "v1/data.yaml": "path: v3\n" + YAML})
    assert error_of(detbench.load, "v1/data.yaml").code == "bad-path"
    files({"v1/data.yaml": "path: gone\n" + YAML})
    assert note_codes(detbench.load("v1/data.yaml")) == {"dataset-path": 1}


def test_path_is_then_relative_to_ultralytics_datasets_dir(files, monkeypatch):
    root = files(dataset({"old": ROW}, "datasets/pets") | dataset({"new": ROW}, "store/pets"))
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(root / "config"))
    files({"data.yaml": "path: pets\n" + YAML, "config/Ultralytics/settings.json": "{"})
    assert detbench.load("data.yaml").images.names == ["old.png"]
    files({"config/Ultralytics/settings.json": {"datasets_dir": str(root / "store")}})
    loaded = detbench.load("data.yaml")
    assert (loaded.images.names, note_codes(loaded)) == (["new.png"], {"dataset-path": 1})
    files(dataset({"near": ROW}, "pets"))
    assert detbench.load("data.yaml").images.names == ["near.png"]


def test_null_values(files):
    files(dataset({"a": ROW}) | {"d.yaml": "path: ~\ntest: null\nval: images/val\nkpt_shape: null\nnames: null\nnc: 1"})
    loaded = detbench.load("d.yaml")
    assert (loaded.origin.splits, len(loaded)) == (("val",), 1)


def test_a_dead_val_split_does_not_give_way_to_another(files):
    files(dataset({"a": ROW}, split="test") | {"data.yaml": YAML + "test: images/test"})
    assert error_of(detbench.load, "data.yaml").code == "bad-path"
    assert detbench.load("data.yaml", split="test").origin.splits == ("test",)


def test_the_label_rule_applies_to_each_image(files):
    files({"valid/x/images/a.png": picture(), "valid/x/labels/a.txt": ROW, "valid/x/labels/orphan.txt": ROW})
    files({"valid/images/b.png": picture(), "valid/labels/b.txt": ROW, "data.yaml": "val: valid\nnames: [cat]"})
    loaded = detbench.load("data.yaml")
    assert (len(loaded), note_codes(loaded)) == (2, {"labels-without-images": 1})


def test_list_lines_with_and_without_a_dot(files):
    files(dataset({"a": ROW}, "set") | dataset({"b": ROW}) | {"set/data.yaml": "val: val.txt\nnames: [cat]"})
    files({"set/val.txt": "./images/val/a.png\nimages/val/b.png"})
    assert len(detbench.load("set/data.yaml")) == 2


@pytest.mark.parametrize("split", ["slashes.txt", "spellings.txt", "[images/val, images/val]"])
def test_an_image_that_is_listed_twice_counts_once(files, split):
    files(dataset({"a": ROW}) | {"data.yaml": f"val: {split}\nnames: [cat]"})
    files(
        {"slashes.txt": "images/val/a.png\nimages/val//a.png", "spellings.txt": "./images/val/a.png\nimages/val/a.png"}
    )
    loaded = detbench.load("data.yaml")
    assert (loaded.images.names, len(loaded)) == (["a.png"], 1)


def test_links(files):
    files(dataset({"a/1": ROW}, "store") | {"data.yaml": YAML, "images/.keep": "", "labels/val/a/1.txt": ROW * 2})
    link("store/images/val", "images/val")
    assert len(detbench.load("data.yaml")) == 1  # The labels beside the link's target
    link("store/images/val/a", "store/images/val/b")
    link("store/images/val", "store/images/val/a/loop")
    assert detbench.load("data.yaml").images.names == ["a/1.png", "b/1.png"]


def test_fractions_need_no_heic_codec(files):
    files({"images/val/a.heic": b"\0\0\0\x18ftypheic", "labels/val/a.txt": ROW, "data.yaml": YAML, "run/a.txt": TP})
    assert map50("data.yaml", "run") == PERFECT


SUBSETS = ("Train", "Validation", "night")
SPLIT_LAYOUTS = {
    "cvat ultralytics": {f"labels/{name}/{name}.txt": ROW for name in SUBSETS}
    | {f"{name}.txt": f"data/images/{name}/{name}.png" for name in SUBSETS}
    | {"data.yaml": "".join(f"{name}: {name}.txt\n" for name in SUBSETS) + "names: [cat]\npath: ."},
    "cvat darknet": {f"obj_{name}_data/{name}.txt": ROW for name in SUBSETS}
    | {f"{name}.txt": f"data/obj_{name}_data/{name}.png" for name in SUBSETS}
    | {"obj.names": "cat", "obj.data": "classes = 1"},
    "labels/SPLIT": {f"labels/{name}/{name}.txt": ROW for name in SUBSETS} | {"classes.txt": "cat"},
    "SPLIT/labels": {f"{name}/labels/{name}.txt": ROW for name in SUBSETS} | {"classes.txt": "cat", "docs/a.md": ""},
    "SPLIT": {f"{name}/{name}.txt": ROW for name in SUBSETS} | {f"{name}/_darknet.labels": "cat" for name in SUBSETS},
}


@pytest.mark.parametrize("layout", SPLIT_LAYOUTS)
def test_every_split_is_offered(files, layout):
    files({f"set/{name}": text for name, text in SPLIT_LAYOUTS[layout].items()})
    origin = detbench.load("set").origin
    assert (origin.split, origin.splits) == ("Validation", SUBSETS)
    [(image, label, _)] = rows_of(detbench.load("set", split="night"))
    assert (image.removesuffix(".png"), label) == ("night", "cat")


def test_label_studio_export(files):
    notes = {"categories": [{"id": 0, "name": "cat"}], "info": {"contributor": "Label Studio"}}
    files({"set/images/a.png": picture(), "set/labels/a.txt": ROW, "set/classes.txt": "cat", "set/notes.json": notes})
    assert detbench.load("set").classes.names == ["cat"]


def test_blank_lines_in_a_names_file(files):
    files({"labels/a.txt": ROW, "labels/classes.txt": "a\n\nb\n\nc\n\n"})
    assert detbench.load("labels").classes.names == ["a", "b", "c"]
    files({"labels/classes.txt": "a\nb\n\nc"})
    error = error_of(detbench.load, "labels")
    assert (error.code, "line 3" in str(error)) == ("no-class-names", True)


def test_composed_and_decomposed_names_are_one_class(files):
    files(dataset({"a": ROW, "b": "1" + ROW[1:]}) | {"run/a.txt": TP, "run/b.txt": TP})
    detections = {"path": "run", "classes": ["cafe\u0301"]}
    assert map50({"path": "labels/val", "classes": ["caf\u00e9", "cafe\u0301"]}, detections) == PERFECT


def test_rows_in_pixels_must_state_their_box_format(files):
    files({"labels/a.txt": "0 400 300 440 340"})
    error = error_of(detbench.load, "labels", normalized=False)
    assert (error.code, "box_format" in str(error)) == ("ambiguous-rows", True)
    assert rows_of(detbench.load("labels", normalized=False, box_format="xyxy")) == [("a", 0, [400, 300, 440, 340])]


@pytest.mark.parametrize("gap", [3, 20, 29])
def test_ids_that_are_numbered_names_with_a_gap(files, gap):
    numbers = [number for number in range(1, 32) if number != gap]
    images = [{"id": key, "file_name": f"{number:04}.jpg"} for key, number in enumerate(numbers, 1)]
    objects = [{"image_id": key, "category_id": 1, "bbox": [20 * key, 0, 15, 15]} for key in range(1, 31)]
    by_id = [record | {"score": 0.9} for record in objects[:-1]]
    by_name = [record | {"image_id": number} for record, number in zip(by_id, numbers, strict=False)]
    files({"truth.json": {"images": images, "annotations": objects}, "ids.json": by_id, "names.json": by_name})
    error = error_of(detbench.evaluate, "truth.json", "names.json")
    assert (error.code, "image_ids: names" in str(error)) == ("misread-image-ids", True)
    for detections in ("ids.json", {"path": "names.json", "image_ids": "names"}):
        assert detbench.evaluate("truth.json", detections)["coco"]["AR100"] == pytest.approx(29 / 30)
