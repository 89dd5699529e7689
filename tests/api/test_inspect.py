"""`detbench inspect` counts rightly, and finds what is wrong and nothing else."""

import pytest

import detbench
from conftest import ROOT
from detbench.api.inspect import inspect
from scenes import street_scene

SAMPLE = ROOT / "configs/sample"
BOXES = [
    (1, 1, [0, 0, 31, 32]),
    (1, 1, [0, 0, 32, 32]),
    (1, 1, [0, 0, 32, 32]),  # a duplicate
    (1, 2, [0, 0, 32, 32]),  # the same box, of another class
    (2, 1, [104, 4, 96, 96]),  # touches two borders
    (2, 2, [104, 0, 97, 96]),  # outside
    (2, 2, [5, 5, 0, 9]),
    (2, 2, [5, 5, -2, 9]),
]
DOCUMENT = {
    "images": [
        {"id": key, "file_name": name, "width": 200, "height": 100}
        for key, name in enumerate(["a.png", "a.jpg", "b.jpg"])
    ],
    "categories": [{"id": key, "name": name} for key, name in enumerate(["[red]x", "Person", "person\x1b"])],
    "annotations": [{"image_id": image, "category_id": label, "bbox": box} for image, label, box in BOXES],
}


def test_counts_and_findings(cli, files):
    files({"in.json": DOCUMENT})
    outcome = cli("inspect", "in.json", "--json", "-").json
    assert outcome["counts"] == {
        "images": 3, "images_without_boxes": 1, "images_of_unknown_size": 0, "classes": 3, "classes_without_boxes": 1,
        "boxes": 8, "crowd": 0, "difficult": 0,
    }  # fmt: skip
    assert outcome["size_bands"] == {"small": 3, "medium": 4, "large": 1, "unsized": 0}
    assert outcome["per_class"]["Person"] == {
        "boxes": 4,
        "images": 2,
        "small": 1,
        "medium": 3,
        "large": 0,
        "unsized": 0,
    }
    assert outcome["boxes_per_image"] == {"min": 0, "median": 4, "mean": 8 / 3, "max": 4}
    assert {item["code"]: (item["count"], item["examples"][0].split(":")[0]) for item in outcome["findings"]} == {
        "duplicate-rows": (1, "in.json, annotation 3"),
        "conflicting-classes": (1, "in.json, annotation 4"),
        "outside-image": (1, "in.json, annotation 6"),
        "zero-size": (1, "in.json, annotation 7"),
        "negative-size": (1, "in.json, annotation 8"),
        "same-image-name": (1, "'a.png' and 'a.jpg'"),
    }


def test_names_print_as_typed(cli, files):
    files({"in.json": DOCUMENT})
    outcome = cli("inspect", "in.json")
    assert outcome.status == 0
    assert "\n[red]x " in outcome.out
    assert "\x1b" not in outcome.out
    assert "is among this run's input" in cli("inspect", "in.json", "--json", "in.json").err


@pytest.mark.parametrize("path", ["voc", "yolo", "coco/instances.json"])
def test_one_clean_dataset_looks_the_same_in_each_format(path):
    inspection = inspect(SAMPLE / path)
    assert inspection.findings == []
    assert inspection.per_class == inspect(SAMPLE / "voc-xywh").per_class
    assert "Nothing looks wrong." in str(inspection)


def test_detections_get_names_and_sizes_from_a_ground_truth():
    path = SAMPLE / "yolo/predictions"
    scores = [float(line.split()[-1]) for file in path.glob("scene*") for line in file.read_text().splitlines()]
    alone, joined = inspect(path), inspect(path, ground_truth=SAMPLE / "yolo")
    assert (alone.scores["min"], alone.scores["max"]) == (min(scores), max(scores))
    assert (alone.size_bands["unsized"], joined.size_bands["unsized"]) == (len(scores), 0)
    assert set(joined.per_class) == {"bicycle", "cat", "dog", "person"}


def with_classes(names, **columns):
    empty = {"image": [], "label": [], "boxes": []}
    return detbench.Dataset.from_arrays(**(empty | columns), box_format="xywh", classes=names)


@pytest.mark.parametrize(
    "names", ["Car,car ", "traffic light,traffic_light", "dog,dogs", "person,persn", "bottle,bottel"]
)
def test_names_that_are_alike(names):
    (finding,) = inspect(with_classes(["tree", *names.split(",")])).findings
    assert (finding.code, finding.examples) == ("similar-class-names", [" and ".join(map(repr, names.split(",")))])


def test_names_that_are_not_alike():
    names = ["car", "cat", "mouse", "house", "bagel", "barge", "bus", *(f"class{number}" for number in range(20_000))]
    assert inspect(with_classes(names)).findings == []


def test_fractions_and_odd_scores_are_pointed_out():
    boxes = [[0.1, 0.2, 0.3, 0.1 * step] for step in (1, 2, 3)]
    dataset = with_classes(["a"], image=[1, 1, 1], label=[0, 0, 0], boxes=boxes, score=[0.5, 87, 1])
    assert {item.code: item.affected for item in inspect(dataset).findings} == {"misread": 3, "score-range": 1}


def yolo_splits(files, **paths):
    """One image with one cat in `train`, and two with two dogs each in `val` and `test`."""
    image = (SAMPLE / "yolo/images/val/scene01.png").read_bytes()
    dogs = "1 0.3 0.3 0.2 0.2\n1 0.7 0.7 0.2 0.2\n"
    for split, labels in {"train": ["0 0.5 0.5 0.2 0.2\n"], "val": [dogs] * 2, "test": [dogs] * 2}.items():
        for number, rows in enumerate(labels):
            files({f"images/{split}/{number}.png": image, f"labels/{split}/{number}.txt": rows})
    files({"data.yaml": "".join(f"{split}: {path}\n" for split, path in paths.items()) + "names: [cat, dog, bird]\n"})


def test_every_split_is_shown(cli, files):
    yolo_splits(files, train="images/train", val="images/val", test="images/test")
    outcome = cli("inspect", "data.yaml", "--json", "-").json
    sizes = {split: (counts["images"], counts["boxes"]) for split, counts in outcome["splits"].items()}
    assert sizes == {"train": (1, 1), "val": (2, 4), "test": (2, 4)}
    assert [outcome["counts"][key] for key in ("images", "boxes", "classes", "classes_without_boxes")] == [5, 9, 3, 1]
    assert {name: counts["images"] for name, counts in outcome["per_class"].items()} == {"cat": 1, "dog": 4, "bird": 0}
    assert outcome["boxes_per_image"]["mean"] == 9 / 5
    assert outcome["findings"] == []  # Each split has its own 0.png.
    assert "split" not in outcome["source"]
    assert all(split in cli("inspect", "data.yaml").out for split in sizes)


def test_a_stated_split_is_shown_alone(files):
    yolo_splits(files, train="images/train", val="images/val")
    inspection = inspect("data.yaml", split="train")
    assert (list(inspection.splits), inspection.counts["boxes"]) == (["train"], 1)


def test_splits_without_val(files):
    yolo_splits(files, train="images/train", test="images/test")
    assert inspect("data.yaml").counts["images"] == 3


@pytest.mark.parametrize(("dead", "images"), [("train", 2), ("val", 1)])
def test_a_dead_split_is_named(cli, files, dead, images):
    yolo_splits(files, **{"train": "images/train", "val": "images/val", dead: "gone"})
    outcome = cli("inspect", "data.yaml", "--json", "-")
    assert (outcome.status, outcome.json["counts"]["images"], outcome.json["splits"][dead]) == (0, images, None)
    assert [finding["code"] for finding in outcome.json["findings"]] == ["unreadable-split"]


def test_no_readable_split_stops(files):
    yolo_splits(files, train="gone", val="gone-too")
    with pytest.raises(detbench.InputError) as caught:
        inspect("data.yaml")
    assert caught.value.code == "bad-path"


def test_what_would_stop_a_run_is_a_finding_beside_a_ground_truth(files):
    truth, results = street_scene(0)
    files({"truth.json": truth, "detections.json": results * 2})
    findings = inspect("detections.json", ground_truth="truth.json").findings
    assert {"misread", "duplicate-rows"} <= {finding.code for finding in findings}
