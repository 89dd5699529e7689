"""Misread input stops with the setting that mends it. Poor detectors get their score."""

import re

import numpy as np
import pytest

import detbench
from oracles import pycocotools_figures
from scenes import corners, note_codes, street_scene

AS_FORMAT = {
    "xyxy": corners,
    "cxcywh": lambda box: [box[0] + box[2] / 2, box[1] + box[3] / 2, *box[2:]],
    "yxyx": lambda box: [corners(box)[at] for at in (1, 0, 3, 2)],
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


def assert_named_and_mended(run, truth, results, message, expected, **mending):
    with pytest.raises(detbench.InputError, match=f"{message}.*checks: false"):
        run(truth, results)
    assert run(truth, results, **mending) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("images", [3, 60])
@pytest.mark.parametrize("box_format", AS_FORMAT)
def test_box_formats(run, box_format, images):
    truth, results = street_scene(0, images)
    expected = pycocotools_figures(truth, results)[0]
    wrong = changed(results, "bbox", AS_FORMAT[box_format])
    assert_named_and_mended(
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
    assert_named_and_mended(run, truth, results, "`detections.normalized: true`", expected, normalized=True)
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
    assert_named_and_mended(run, truth, wrong, "`detections.first_class: 1`", run(truth, results), first_class=1)


@pytest.mark.parametrize("ids", [[1, 2, 3, 4, 5], [1, 2, 3, 5, 9]])
def test_indices_for_ids(run, ids):
    truth, results = street_scene(0)
    expected = run(truth, results)
    truth["categories"] = changed(truth["categories"], "id", lambda key: ids[key - 1])
    truth["annotations"] = changed(truth["annotations"], "category_id", lambda key: ids[key - 1])
    wrong = changed(results, "category_id", lambda key: key - 1)
    assert_named_and_mended(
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
    results = [own for own in results if own["image_id"] <= 30]
    files({"set.txt": "\n".join(f"im{key}" for key in range(1, 31))})
    expected = pycocotools_figures(truth, results, imgIds=list(range(1, 31)))[0]
    assert_named_and_mended(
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
    truth["images"] = [own | {"file_name": f"{61 - own['id']:04}.jpg"} for own in truth["images"]]
    wrong = changed(results, "image_id", lambda key: 61 - key)
    assert_named_and_mended(run, truth, wrong, "`detections.image_ids: names`", expected, image_ids="names")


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
