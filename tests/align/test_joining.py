"""How two datasets' images and classes are joined."""

import json

import pytest

import detbench
from detbench import Dataset, InputError
from oracles import pycocotools_figures
from scenes import note_codes, street_scene

NAMES = ["bicycle", "cat", "dog", "person"]
TRUTHS = ["voc", "voc-xywh", "coco/instances.json", "yolo/data.yaml"]
DETECTIONS = {
    "voc/results": {},
    "yolo/predictions": {"classes": NAMES},
    "coco/results.json": {"classes": NAMES, "first_class": 1},
}


@pytest.mark.parametrize("truth", TRUTHS)
@pytest.mark.parametrize("detections", DETECTIONS)
def test_every_pairing_of_the_sample_gives_pycocotools_figures(sample, truth, detections):
    document, results = (
        json.loads((sample / "coco" / name).read_text()) for name in ("instances.json", "results.json")
    )
    expected = pycocotools_figures(document, results)
    by_name = [record | {"image_id": f"scene{record['image_id']:02}"} for record in results]
    (sample / "coco/results.json").write_text(json.dumps(by_name))
    result = detbench.evaluate(sample / truth, {"path": sample / detections, **DETECTIONS[detections]})
    assert list(result["coco"].values()) == expected


def boxes(images, labels="cat", scored=False, **more):
    """One box an image, each in a place of its own."""
    labels = labels if isinstance(labels, list) else [labels] * len(images)
    values = [[50 * index, 0, 20, 20] for index in range(len(images))]
    score = [1 - index / 100 for index in range(len(images))] if scored else None
    return Dataset.from_arrays(image=images, label=labels, boxes=values, box_format="xywh", score=score, **more)


def mean_ap(truth, detections):
    return detbench.evaluate(truth, detections, "voc12")["voc12"]["mAP"]


@pytest.mark.parametrize(
    ("truth", "detections"),
    [
        (["a.1.jpg", "a.2.JPEG"], ["a.1", "a.2.png"]),
        (["val\\a.jpg", "val/b.jpg"], ["a", "b"]),
        (["x/a.jpg", "y/a.jpg"], ["x\\a.jpg", "y/a"]),
        (["0001.jpg", "0010.jpg"], [1, 10]),
        ([1, 10], ["1", "10"]),
        (["caf\u00e9"], ["cafe\u0301"]),
    ],
)
def test_images_that_join(truth, detections):
    assert mean_ap(boxes(truth), boxes(detections, scored=True)) == 1


@pytest.mark.parametrize(
    ("truth", "detections", "message"),
    [
        (["a.jpg", "a.png"], ["a"], "'a.jpg', 'a.png' have one name"),
        (["x/a.jpg", "y/a.jpg"], ["a"], "have one name"),
        (["a"], ["b"], "no image in common"),
        (["a"], ["a", "b"], "lacks this image.*all_images"),
    ],
)
def test_images_that_do_not(truth, detections, message):
    with pytest.raises(InputError, match=message):
        mean_ap(boxes(truth), boxes(detections, scored=True))


def test_unknown_images(files):
    files({"cat.txt": "stray 0.9 0 0 20 20\na 0.8 0 0 20 20", "truth/a.txt": "0 10 10 20 20", "set.txt": "a"})
    truth = {"path": "truth", "classes": ["cat"], "normalized": False, "box_format": "cxcywh"}
    with pytest.raises(InputError, match=r"cat.txt, line 1.*detections.unknown_images: background"):
        mean_ap(truth, "cat.txt")
    assert mean_ap(truth, {"path": "cat.txt", "unknown_images": "drop"}) == 1
    assert mean_ap(truth, {"path": "cat.txt", "unknown_images": "background"}) == 0.5
    result = detbench.evaluate(truth | {"image_set": "set.txt"}, "cat.txt", "voc12")
    assert (result["voc12"]["mAP"], note_codes(result)) == (1, {"outside-image-set": 1})
    files({"set.txt": "a\nstray"})  # Listed but without a label file: a background image.
    assert mean_ap(truth | {"image_set": "set.txt"}, "cat.txt") == 0.5


def test_case_and_spaces_in_class_names():
    result = detbench.evaluate(boxes([1], "person"), boxes([1], " Person ", scored=True), "voc12")
    assert (result["voc12"]["mAP"], note_codes(result)) == (1, {"class-spelling": 1})
    result = detbench.evaluate(boxes([1, 2], ["a", "A"]), boxes([1, 2], ["a", "a"], scored=True), "voc12")
    assert result["voc12"].per_class == {"A": {"AP": 0}, "a": {"AP": 1}}


def test_classes_that_the_ground_truth_lacks():
    result = detbench.evaluate(boxes([1, 2], "person"), boxes([1, 2], ["person", "persons"], scored=True), "voc12")
    assert result["voc12"].per_class == {"person": {"AP": 0.5}, "persons": {"AP": None}}
    assert "'persons' (near 'person')" in result.notes[0].message
    with pytest.raises(InputError, match="no class in common"):
        mean_ap(boxes([1], "cat"), boxes([1], "dog", scored=True))


def test_bare_indices_need_names(sample):
    with pytest.raises(InputError, match=r"bare numbers.*detections.classes.*ground-truth"):
        mean_ap(sample / "coco/instances.json", sample / "yolo/predictions")
    by_order = {"path": sample / "yolo/predictions", "classes": "ground-truth"}
    assert mean_ap(sample / "coco/instances.json", by_order) == mean_ap(
        sample / "coco/instances.json", sample / "voc/results"
    )
    with pytest.raises(InputError, match="no class order of its own"):
        mean_ap(sample / "voc", by_order)


def test_rename_merges_and_bare_ids_follow(sample):
    document, results = (
        json.loads((sample / "coco" / name).read_text()) for name in ("instances.json", "results.json")
    )
    for record in document["annotations"] + results:
        record["category_id"] = {3: 2}.get(record["category_id"], record["category_id"])
    truth = {"path": sample / "coco/instances.json", "rename": {"cat": "pet", "dog": "pet", "bicycel": "bike"}}
    result = detbench.evaluate(truth, sample / "coco/results.json")
    assert list(result["coco"].values()) == pycocotools_figures(document, results)
    assert list(result["coco"].per_class) == ["bicycle", "pet", "person"]
    assert "Did you mean 'bicycle'?" in result.notes[0].message


def test_swapped_arguments(sample):
    with pytest.raises(InputError, match="swapped"):
        mean_ap(sample / "coco/results.json", sample / "coco/instances.json")


def test_negative_sizes():
    inside_out = {"image": [1], "label": ["cat"], "boxes": [[9, 9, 5, 20]], "box_format": "xyxy"}
    with pytest.raises(InputError, match=r"negative width or height.*box_format"):
        mean_ap(Dataset.from_arrays(**inside_out), boxes([1], scored=True))
    result = detbench.evaluate(boxes([1]), Dataset.from_arrays(**inside_out, score=[1]))
    assert note_codes(result) == {"degenerate-detections": 1}


@pytest.mark.parametrize("on_both", [False, True])
def test_an_image_set_does_not_turn_ids_into_numbered_file_names(files, on_both):
    truth, results = street_scene(0)
    truth["images"] = [record | {"file_name": f"{record['id'] + 3:04}.jpg"} for record in truth["images"]]
    results = [
        record for record in results if record["image_id"] > 1
    ]  # More of the ids then fit the set's names than its ids.
    files({"truth.json": truth, "results.json": results, "set.txt": "\n".join(f"{key:04}" for key in range(4, 44))})
    detections = {"path": "results.json"} | ({"image_set": "set.txt"} if on_both else {})
    result = detbench.evaluate({"path": "truth.json", "image_set": "set.txt"}, detections)
    assert list(result["coco"].values()) == pycocotools_figures(truth, results, imgIds=list(range(1, 41)))


def test_an_image_set_on_bare_results_goes_by_the_ground_truths_names(sample, files):
    document, results = (
        json.loads((sample / "coco" / name).read_text()) for name in ("instances.json", "results.json")
    )
    files({"set.txt": "\n".join(f"scene{key:02}" for key in range(1, 10))})
    result = detbench.evaluate(
        sample / "coco/instances.json", {"path": sample / "coco/results.json", "image_set": "set.txt"}
    )
    assert list(result["coco"].values()) == pycocotools_figures(
        document, [record for record in results if record["image_id"] < 10]
    )


def test_class_numbers_in_a_column_of_names_need_their_names(files):
    header = "image,label,xmin,ymin,xmax,ymax"
    files({"truth.csv": f"{header}\na.jpg,cat,1,1,9,9", "detections.csv": f"{header},score\na.jpg,0,1,1,9,9,0.9"})
    with pytest.raises(detbench.InputError, match=r"bare numbers.*detections\.classes"):
        detbench.evaluate("truth.csv", "detections.csv")
    assert detbench.evaluate("truth.csv", {"path": "detections.csv", "classes": ["cat"]})["coco"]["AR100"] == 1
