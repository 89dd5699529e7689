"""Misread input stops with the setting that corrects it. Poor detectors get their score."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

import detbench
from detbench.base.errors import MisreadError
from detbench.check.misread import sample as sample_module
from detbench.engine import BoxOverlap
from oracles import pycocotools_figures
from scenes import corners, note_codes, street_scene

AS_FORMAT = {
    "xyxy": corners,
    "cxcywh": lambda box: [box[0] + box[2] / 2, box[1] + box[3] / 2, *box[2:]],
    "yxyx": lambda box: [corners(box)[index] for index in (1, 0, 3, 2)],
}


def changed(records, key, change):
    return [record | {key: change(record[key])} for record in records]


def fractions(box):
    return (np.array(box) / (640, 480, 640, 480)).tolist()


@pytest.fixture
def run(files):
    def evaluate(truth, results, truth_options=None, checks=True, **options):
        files({"truth.json": truth, "results.json": results})
        sides = {"path": "truth.json", **(truth_options or {})}, {"path": "results.json", **options}
        return detbench.evaluate(*sides, checks=checks)["coco"]["AP"]

    return evaluate


def assert_named_and_corrected(run, truth, results, message, expected, **correction):
    with pytest.raises(detbench.InputError, match=f"{message}.*checks: false"):
        run(truth, results)
    assert run(truth, results, **correction) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("images", [3, 60])
@pytest.mark.parametrize("box_format", AS_FORMAT)
def test_box_formats(run, box_format, images):
    truth, results = street_scene(0, images)
    expected = pycocotools_figures(truth, results)[0]
    wrong = changed(results, "bbox", AS_FORMAT[box_format])
    assert_named_and_corrected(
        run, truth, wrong, f"`detections.box_format: {box_format}`", expected, box_format=box_format
    )
    assert run(truth, wrong, checks=False) == pycocotools_figures(truth, wrong)[0]


@pytest.mark.parametrize("both", [False, True])
def test_ground_truth_as_corners(run, both):
    truth, results = street_scene(0)
    truth["annotations"] = changed(truth["annotations"], "bbox", corners)
    with pytest.raises(detbench.InputError, match=r"`ground_truth.box_format: xyxy`"):
        run(truth, changed(results, "bbox", corners) if both else results)


@pytest.mark.parametrize("side", ["ground_truth", "detections"])
@pytest.mark.parametrize("box_format", AS_FORMAT)
def test_a_needless_box_format_is_blamed_on_its_own_side(run, side, box_format):
    stated = {"box_format": box_format}
    with pytest.raises(detbench.InputError, match=f"`{side}.box_format: xywh`"):
        run(*street_scene(0), **(stated if side == "detections" else {"truth_options": stated}))


def test_fractions_taken_for_pixels(run):
    truth, results = street_scene(0)
    expected = pycocotools_figures(truth, results)[0]
    results = changed(results, "bbox", fractions)
    assert_named_and_corrected(run, truth, results, "`detections.normalized: true`", expected, normalized=True)
    truth["annotations"] = changed(truth["annotations"], "bbox", fractions)
    with pytest.raises(detbench.InputError, match=r"`ground_truth.normalized: true`"):
        run(truth, results)


def test_score_in_the_second_column(sample):
    for file in (sample / "yolo/predictions").iterdir():
        rows = [row.split() for row in file.read_text().splitlines()]
        file.write_text("\n".join(" ".join([row[0], row[5], *row[1:5]]) for row in rows))
    with pytest.raises(detbench.InputError, match=r"Set `detections.score_column: second`\."):
        detbench.evaluate(sample / "yolo", sample / "yolo/predictions")


@pytest.mark.parametrize("classes", [1, 5])
def test_classes_counted_from_one(run, classes):
    truth, results = street_scene(0, classes=classes)
    wrong = changed(results, "category_id", lambda key: key + 1)
    assert_named_and_corrected(run, truth, wrong, "`detections.first_class: 1`", run(truth, results), first_class=1)


@pytest.mark.parametrize("ids", [[1, 2, 3, 4, 5], [1, 2, 3, 5, 9]])
def test_indices_for_ids(run, ids):
    truth, results = street_scene(0)
    expected = run(truth, results)
    truth["categories"] = changed(truth["categories"], "id", lambda key: ids[key - 1])
    truth["annotations"] = changed(truth["annotations"], "category_id", lambda key: ids[key - 1])
    wrong = changed(results, "category_id", lambda key: key - 1)
    assert_named_and_corrected(
        run, truth, wrong, "Set `detections.classes: ground-truth`", expected, classes="ground-truth"
    )


@pytest.mark.parametrize("order", [[3, 1, 5, 2, 4], [2, 1, 3, 4, 5]])
def test_names_in_another_order(run, order):
    with pytest.raises(detbench.InputError, match=r"out of order.*`detections.classes`"):
        run(*street_scene(0), classes=[f"class{key}" for key in order], first_class=1)


def test_one_class_under_two_names(run):
    truth, results = street_scene(0)
    options = {"classes": ["class1", "couch", "class3", "class4", "class5"], "first_class": 1}
    with pytest.raises(detbench.InputError, match=r"`detections.rename: \{couch: class2\}`"):
        run(truth, results, **options)
    assert run(truth, results, **options, rename={"couch": "class2"}) == run(truth, results)


def test_detections_for_part_of_the_images(run, files):
    truth, results = street_scene(0)
    results = [record for record in results if record["image_id"] <= 30]
    files({"set.txt": "\n".join(f"im{key}" for key in range(1, 31))})
    expected = pycocotools_figures(truth, results, imgIds=list(range(1, 31)))[0]
    assert_named_and_corrected(
        run, truth, results, "ground_truth.image_set", expected, truth_options={"image_set": "set.txt"}
    )


@pytest.mark.parametrize(
    ("manner", "change"),
    [
        ("stretched to 416 x 416", lambda box: (np.array(fractions(box)) * 416).tolist()),
        (
            "stretched to 640 x 384 and read as corners",
            lambda box: corners((np.array(box) * [1, 0.8, 1, 0.8]).tolist()),
        ),
        ("letterboxed to 640 x 640", lambda box: [box[0], box[1] + 80, *box[2:]]),
    ],
)
def test_boxes_at_the_network_input_size(run, manner, change):
    truth, results = street_scene(0)
    with pytest.raises(detbench.InputError, match=f"{manner}.*input size"):
        run(truth, changed(results, "bbox", change))


def test_ids_that_are_really_file_names(run):
    truth, results = street_scene(0)
    expected = run(truth, results)
    truth["images"] = [record | {"file_name": f"{61 - record['id']:04}.jpg"} for record in truth["images"]]
    wrong = changed(results, "image_id", lambda key: 61 - key)
    assert_named_and_corrected(run, truth, wrong, "`detections.image_ids: names`", expected, image_ids="names")


def confused(results, share, seed):
    rng = np.random.default_rng(seed)
    return changed(results, "category_id", lambda key: 3 - key if key < 3 and rng.random() < share else key)


POOR = {
    "untrained": lambda seed, images: street_scene(seed, images, recall=0, clutter=30),
    "weak": lambda seed, images: street_scene(seed, images, recall=0.5, noise=0.3, clutter=5),
    "cautious": lambda seed, images: street_scene(seed, images + 20, recall=0.12, clutter=0),
    "confused": lambda seed, images: (
        (scene := street_scene(seed, images, classes=2))[0],
        confused(scene[1], 0.55, seed),
    ),
    "one answer": lambda seed, images: (
        (scene := street_scene(seed, images))[0],
        changed(scene[1], "category_id", lambda _: 2),
    ),
}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("detector", POOR)
def test_poor_detectors_get_their_score(run, detector, seed):
    truth, results = POOR[detector](seed, [3, 8, 30, 100][seed % 4])
    assert run(truth, results) == run(truth, results, checks=False)


def code_of(run, *sides, **options):
    with pytest.raises(MisreadError) as caught:
        run(*sides, **options)
    return caught.value.code


def test_the_message_gives_shares_the_reading_and_the_setting(cli, files):
    """Four objects, and four detections as corners, of which three lie on one."""
    truth, _ = street_scene(0, images=4)
    boxes = [[200 + 50 * index, 300 - 60 * index, 40, 50] for index in range(4)]
    truth["annotations"] = [{"image_id": index + 1, "category_id": 1, "bbox": box} for index, box in enumerate(boxes)]
    results = [record | {"bbox": corners(record["bbox"]), "score": 0.9} for record in truth["annotations"]]
    results[0]["bbox"] = [0, 0, 9, 9]
    files({"truth.json": truth, "results.json": results})
    assert (
        cli("run", "truth.json", "results.json")
        .err.splitlines()[-1]
        .startswith(
            "error [misread-box-format]: results.json: the boxes look misread. None of the 4 most confident detections "
            "match an object at IoU 0.7. Read as corners (xyxy), 75% do. Set `detections.box_format: xyxy`."
        )
    )


@pytest.mark.parametrize("box_format", ["xyxy", "yxyx"])
def test_both_sides_in_one_wrong_format_get_one_message(run, box_format):
    truth, results = street_scene(0)
    truth["annotations"] = changed(truth["annotations"], "bbox", AS_FORMAT[box_format])
    with pytest.raises(
        MisreadError, match=f"ground_truth.box_format: {box_format}.*detections.box_format: {box_format}"
    ):
        run(truth, changed(results, "bbox", AS_FORMAT[box_format]))


def test_a_letterbox_that_moves_boxes_by_a_few_pixels(run):
    truth, results = street_scene(0, noise=0.02)
    truth["images"] = changed(truth["images"], "height", lambda _: 484)  # Padded to 512: 14 pixels above.
    wrong = changed(results, "bbox", lambda box: [box[0], box[1] + 14, *box[2:]])
    assert code_of(run, truth, wrong) == "misread-input-size"


@pytest.mark.parametrize(
    ("seen", "scene"),
    [
        (lambda key: key % 8, {"clutter": 10}),
        (lambda key: key <= 85, {"clutter": 0, "recall": 0.99}),
        (lambda key: key in (7, 50), {"clutter": 4}),
    ],
    ids=["an eighth lacking", "cut short", "a handful"],
)
def test_partial_runs(run, seen, scene):
    truth, results = street_scene(0, images=100, **scene)
    assert code_of(run, truth, [record for record in results if seen(record["image_id"])]) == "partial-detections"


def test_a_detector_of_one_class_is_no_partial_run(run):
    truth, results = street_scene(0, images=100, classes=12, clutter=0, recall=1)
    results = [record | {"bbox": np.add(record["bbox"], step).tolist()} for record in results for step in range(3)]
    results = [record for record in results if record["category_id"] == 1]
    assert run(truth, results) == run(truth, results, checks=False)


def test_class_mistakes_under_low_scores(run):
    truth, results = street_scene(0, images=100, classes=14)
    results = changed(results, "score", lambda score: score / 4)
    names = [f"class{key}" for key in range(1, 15)]
    for order in ([names[1], names[0], *names[2:]], names[::-1]):
        assert code_of(run, truth, results, classes=order, first_class=1) == "misread-class-order"
    assert code_of(run, truth, results, classes=["couch", *names[1:]], first_class=1) == "misread-class-name"


def test_a_rename_can_be_pasted_and_keeps_those_already_set(run):
    truth, results = street_scene(0)
    options = {"classes": ["one", "couch, long: no", "class3", "class4", "class5"], "first_class": 1}
    with pytest.raises(MisreadError) as caught:
        run(truth, results, **options, rename={"one": "class1"})
    rename = yaml.safe_load(re.search("`detections.rename: (.*?)`", str(caught.value))[1])
    assert run(truth, results, **options, rename=rename) == run(truth, results)


@pytest.mark.parametrize(
    ("truth_name", "detected_name", "stops"), [("diningtable", "dining table", True), ("sku11", "sku1", False)]
)
def test_one_match_is_enough_between_near_spellings(run, truth_name, detected_name, stops):
    truth, results = street_scene(0, noise=0.01, recall=1)
    truth["categories"].append({"id": 6, "name": truth_name})
    truth["annotations"][0]["category_id"] = results[0]["category_id"] = 6
    options = {"classes": [*(f"class{key}" for key in range(1, 6)), detected_name], "first_class": 1}
    if stops:
        assert code_of(run, truth, results, **options) == "misread-class-name"
    else:
        assert run(truth, results, **options) == run(truth, results, checks=False, **options)


def test_a_broader_class_beside_the_true_one_is_no_synonym(run):
    truth, results = street_scene(0)
    broader = changed(results, "category_id", lambda _: 6)
    results = [record for record in results if record["category_id"] != 2] + broader
    options = {"classes": [*(f"class{key}" for key in range(1, 6)), "thing"], "first_class": 1}
    assert run(truth, results, **options) == run(truth, results, checks=False, **options)


def test_sound_input_is_compared_with_the_ground_truth_once(run, monkeypatch):
    calls = []
    between = BoxOverlap.between
    counting = SimpleNamespace(
        prepare=sample_module._IOU.prepare,
        between=lambda *sides: calls.append(1) or between(BoxOverlap("sizes"), *sides),
    )
    monkeypatch.setattr(sample_module, "_IOU", counting)
    run(*street_scene(0, images=200, noise=0.06))
    assert calls == [1]


def test_stale_image_sizes(sample):
    sides = {"path": sample / "voc"}, {"path": sample / "yolo/predictions", "classes": sample / "yolo/data.yaml"}
    expected = detbench.evaluate(*sides)["coco"]
    for number, file in enumerate(sorted((sample / "voc/Annotations").iterdir())):
        file.write_text(
            re.sub("<size>.*</size>", "<size><width>99</width><height>99</height></size>", file.read_text())
        )
        if number == 0:
            assert "objects-outside-image" in note_codes(detbench.evaluate(*sides))
    with pytest.raises(detbench.InputError, match=r"image sizes look wrong.*ground_truth.images"):
        detbench.evaluate(*sides)
    assert detbench.evaluate(sides[0] | {"images": sample / "yolo/images"}, sides[1])["coco"] == expected


def test_a_class_number_that_means_another_class_in_the_ground_truth(run):
    """The model's 3 is something else, and its 7 is the ground truth's 3."""
    truth, results = street_scene(0, classes=3)
    wrong = changed(results, "category_id", lambda key: 7 if key == 3 else key)
    wrong.append(wrong[0] | {"category_id": 3, "bbox": [0, 0, 5, 5]})
    with pytest.raises(detbench.InputError, match=r"has no 7.*`detections.classes`"):
        run(truth, wrong)


def scaled(box, factor):
    """About its centre. The IoU with the old box is factor ** 2, or the inverse of that."""
    left, top, width, height = box
    return [left + width * (1 - factor) / 2, top + height * (1 - factor) / 2, width * factor, height * factor]


def test_loose_boxes_with_shifted_class_numbers(run):
    """Only the first detection matches at IoU 0.7."""
    truth, _ = street_scene(0, images=10, classes=1)
    results = [record | {"score": 0.9} for record in truth["annotations"]]
    results[1:] = changed(results[1:], "bbox", lambda box: scaled(box, 0.75))
    wrong = changed(results, "category_id", lambda key: key + 1)
    expected = pycocotools_figures(truth, results)[0]
    assert_named_and_corrected(run, truth, wrong, "`detections.first_class: 1`", expected, first_class=1)


def test_boxes_at_the_input_size_in_another_format_name_the_format(run):
    truth, results = street_scene(0)
    wrong = changed(results, "bbox", lambda box: corners((np.array(box) * [1, 0.8, 1, 0.8]).tolist()))
    with pytest.raises(MisreadError) as caught:
        run(truth, wrong)
    assert (caught.value.code, caught.value.setting) == ("misread-input-size", "detections.box_format")
    assert code_of(run, truth, wrong, box_format="xyxy") == "misread-input-size"


def test_exchanged_axes_of_loose_boxes_are_no_turned_images(run):
    """On a square image, the first five boxes are the same whether transposed or turned. The rest match loosely."""
    boxes = [[40 + 10 * index, 200, 60, 80] for index in range(5)] + [
        [7 * index, 7 * index + 26, 100, 100] for index in range(45)
    ]
    truth, _ = street_scene(0, images=50)
    truth["images"] = changed(truth["images"], "width", lambda _: 480)
    truth["annotations"] = [{"image_id": key, "category_id": 1, "bbox": box} for key, box in enumerate(boxes, 1)]
    results = [record | {"score": 0.9} for record in truth["annotations"]]
    results[5:] = changed(results[5:], "bbox", lambda box: scaled(box, 1.22))
    with pytest.raises(MisreadError) as caught:
        run(truth, changed(results, "bbox", AS_FORMAT["yxyx"]), box_format="xyxy")
    assert (caught.value.code, caught.value.setting) == ("misread-box-format", "detections.box_format")


def test_the_only_class_under_two_names_with_low_scores(run):
    truth, results = street_scene(0, images=10, classes=1)
    results = changed(results, "score", lambda score: score / 2)
    options = {"classes": ["other"], "first_class": 1}
    with pytest.raises(detbench.InputError, match=r"`detections.rename: \{other: class1\}`"):
        run(truth, results, **options)
    assert run(truth, results, **options, rename={"other": "class1"}) == pycocotools_figures(truth, results)[0]
