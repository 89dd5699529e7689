from dataclasses import replace

import numpy as np
import pytest

import detbench
from detbench.plugin import Tags
from detbench.testing import check_metric
from open_images_oracle import node, open_images_aps
from scenes import as_datasets, awkward_scene, note_codes, street_scene

BOX, ELSEWHERE = [0, 0, 10, 10], [50, 0, 60, 10]


# 3 has two parents, and children in only one of its places. No scene has the class 20.
NUMBERS = node("root", node(0, node(1, node(2), node(3, node(4))), node(5)), node(20, node(3), node(6, node(7))))
ANIMALS = node("entity", node("animal", node("cat") | {"Part": [node("tail")]}, node("dog")), node("tail"))


def labelled(truth, **facts):
    """With the sets of (image, class) as tags."""
    images, classes = list(truth.images.keys), list(truth.classes.ids or truth.classes.keys)

    def tags(pairs):
        rows = np.array([(classes.index(label), images.index(image)) for image, label in pairs], dtype=np.int64)
        return Tags(*rows.reshape(-1, 2).T)

    return replace(truth, tags={fact: tags(pairs) for fact, pairs in facts.items()})


def boxes(rows, **columns):
    image, label, corners = zip(*rows, strict=True)
    return detbench.Dataset.from_arrays(image=image, label=label, boxes=corners, box_format="xyxy", **columns)


def score(truth, detections, **options):
    return detbench.evaluate(truth, detections, {"open-images": options}, checks=False)


def aps(result):
    return {name: row["AP"] for name, row in result["open-images"].per_class.items() if row["AP"] is not None}


@pytest.mark.parametrize("seed", range(120))
def test_equals_the_loop_oracle(files, seed):
    rng = np.random.default_rng(seed)
    truth, results = awkward_scene(seed, most_boxes=30)
    pairs = [(image["id"], category["id"]) for image in truth["images"] for category in truth["categories"]]
    present, absent = ({pair for pair in pairs if rng.random() < 0.2} for _ in range(2))
    options = {"iou": float(rng.choice([0.5, 0.5, 0.25, 1])), "group_weight": int(rng.random() < 0.7)}
    hierarchy = NUMBERS if seed % 2 else None
    objects, detections = as_datasets(truth, results)
    if seed % 5:
        objects = labelled(objects, present=present, absent=absent)
    files({"tree.json": NUMBERS})
    if not {category["id"] for category in truth["categories"]} & set(range(8)):
        hierarchy = None

    result = score(objects, detections, hierarchy=hierarchy and "tree.json", **options)
    expected = open_images_aps(
        truth["annotations"], results, present, absent if seed % 5 else None, hierarchy, **options
    )
    assert {int(name.removeprefix("class")): ap for name, ap in aps(result).items()} == pytest.approx(
        expected, abs=1e-14
    )
    mean = pytest.approx(np.mean(list(expected.values())), abs=1e-14) if expected else None
    assert result["open-images"]["mAP"] == mean


@pytest.mark.filterwarnings("ignore:hotcoco")
@pytest.mark.parametrize("seed", range(6))
def test_equals_hotcoco_where_the_rules_agree(files, seed):
    """It has no verified labels, and looks past a taken object, which these scenes do not call for."""
    hotcoco = pytest.importorskip("hotcoco")
    rng = np.random.default_rng(seed)
    truth, results = street_scene(seed, clutter=6)
    results = [record | {"score": rng.uniform(0.01, 1)} for record in results]
    groups = (rng.random(len(truth["annotations"])) < 0.2).tolist()

    def flagged(key, kind):
        pairs = zip(truth["annotations"], groups, strict=True)
        return truth | {"annotations": [record | {key: kind(group)} for record, group in pairs]}

    files({"truth.json": flagged("is_group_of", bool), "results.json": results})
    files({"tree.json": node("root", node(1, node(2, node(3))), node(4))})
    reference = hotcoco.COCO("truth.json")
    tree = hotcoco.Hierarchy.from_parent_map({2: 1, 3: 2}) if seed % 2 else None
    evaluation = hotcoco.COCOeval(reference, reference.load_res("results.json"), "bbox", oid_style=True, hierarchy=tree)
    evaluation.run()
    result = score(*as_datasets(flagged("iscrowd", int), results), hierarchy=tree and "tree.json")
    assert result["open-images"]["mAP"] == pytest.approx(evaluation.stats[0], abs=1e-14)


def test_a_group_is_one_object_found_by_its_best_detection():
    truth = boxes([("a", "cat", [0, 0, 40, 40])], crowd=[True])
    detections = boxes([("a", "cat", box) for box in (ELSEWHERE, BOX, BOX)], score=[0.9, 0.8, 0.7])
    assert aps(score(truth, detections)) == {"cat": 1 / 2}
    assert aps(score(truth, detections, group_weight=0)) == {}


def test_only_verified_classes_are_judged():
    truth = boxes([("a", "cat", BOX)], all_images=["a", "b", "c", "d"])
    detections = boxes([(image, "cat", BOX) for image in "dcba"], score=[0.9, 0.8, 0.7, 0.6])
    assert aps(score(labelled(truth, absent=[("b", "cat")], present=[("c", "cat")]), detections)) == {"cat": 1 / 3}
    without = score(truth, detections)
    assert (aps(without), note_codes(without)) == ({"cat": 1 / 4}, {"no-verified-labels": 1})


def test_a_slice_without_labels_is_still_judged_on_verified_classes_only():
    truth = boxes([("a", "cat", BOX)], all_images=["a", "b", "c"], image_attributes={"site": ["x", "x", "y"]})
    detections = boxes([(image, "cat", BOX) for image in "ba"], score=[0.9, 0.8])
    result = detbench.evaluate(labelled(truth, absent=[("c", "cat")]), detections, "open-images", slices="site")
    assert result["open-images"].slices["site:x"]["mAP"] == 1  # Cats are not verified on b, so it has no FP.


def test_the_limits_on_scores_and_detections():
    truth = boxes([("a", "cat", BOX)])
    assert [aps(score(truth, boxes([("a", "cat", BOX)], score=[low])))["cat"] for low in (-9.9, -10)] == [1, 0]
    for fp_count, expected in [(9_999, 1 / 10_000), (10_000, 0)]:
        detections = boxes([("a", "cat", ELSEWHERE)] * fp_count + [("a", "cat", BOX)], score=[0.9] * fp_count + [0.1])
        assert aps(score(truth, detections)) == {"cat": expected}


def test_an_ancestor_that_only_the_detections_have(files):
    files({"tree.json": ANIMALS})
    truth = boxes([("a", "Cat", BOX), ("a", "tail", ELSEWHERE), ("a", "rock", BOX)])
    result = score(truth, boxes([("a", "Cat", BOX), ("a", "animal", BOX)], score=[0.9, 0.8]), hierarchy="tree.json")
    assert aps(result) == {"Cat": 1, "animal": 1, "tail": 0, "rock": 0}
    assert note_codes(result)["outside-hierarchy"] == 1


def test_an_ancestor_that_neither_side_has(files):
    files({"tree.json": ANIMALS})
    result = score(boxes([("a", "cat", BOX)]), boxes([("a", "cat", BOX)], score=[0.9]), hierarchy="tree.json")
    assert (aps(result), result["open-images"]["mAP"]) == ({"cat": 1, "animal": 0}, 0.5)
    assert note_codes(result)["undetected-ancestors"] == 1


def test_expanded_ground_truth_is_not_expanded_again(files):
    files({"tree.json": ANIMALS})
    rows = [("a", "cat", BOX), ("a", "animal", BOX)]
    result = score(boxes(rows), boxes(rows, score=[0.9, 0.8]), hierarchy="tree.json")
    assert (result["open-images"]["mAP"], note_codes(result)["already-expanded"]) == (1, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NUMBERS, "no class in common"),
        ({"cat": "animal"}, "Subcategory"),
        ("{", "cut off"),
        ('{"LabelName": "cat", "Subcategory": [' * 60 + "]}" * 60, "more than 50 levels"),
        (None, "cannot be read"),
    ],
    ids=["other classes", "other JSON", "cut off", "too deep", "missing"],
)
def test_a_wrong_hierarchy_stops(files, content, message):
    files({"tree.json": content} if content else {})
    with pytest.raises(detbench.InputError, match=f"^tree.json.*{message}"):
        score(boxes([("a", "cat", BOX)]), boxes([("a", "cat", BOX)], score=[0.9]), hierarchy="tree.json")


def test_coco_points_to_open_images():
    truth = labelled(boxes([("a", "cat", BOX)]), present=[("a", "cat")], absent=[])
    (note,) = detbench.evaluate(truth, boxes([("a", "cat", BOX)], score=[0.9]), "coco").notes
    assert (note.code, "`open-images`" in note.message) == ("federated-ground-truth", True)


def test_conformance(files):
    files({"tree.json": node("root", node("absent", node("cat")))})
    check_metric("open-images")
    check_metric("open-images", hierarchy="tree.json", group_weight=0)


def test_csv_files_with_ids_and_their_descriptions(files, cli):
    files(
        {
            "truth/boxes.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,/m/cat,0,0.5,0,0.5,0\n",
            "truth/labels.csv": "ImageID,LabelName,Confidence\na,/m/cat,1\nb,/m/animal,0\nc,/m/dog,1\n",
            "truth/class-descriptions.csv": "/m/animal,Animal\n/m/cat,Cat\n/m/dog,Dog\n",
            "tree.json": node("/m/entity", node("/m/animal", node("/m/cat"), node("/m/dog"))),
            "detections.csv": "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\n"
            + "".join(
                f"{row},0,0.5,0,0.5\n" for row in ["c,/m/cat,.9", "b,/m/cat,.8", "a,/m/cat,.7", "a,/m/animal,.7"]
            ),
        }
    )
    outcome = cli("run", "truth", "detections.csv", "-m", "open-images: {hierarchy: tree.json}", "--json", "-")
    # Cats are not verified on c. On b they are, since it has no animal.
    assert outcome.json["metrics"]["open-images"]["per_class"] == {
        "Animal": {"AP": 1},
        "Cat": {"AP": 1 / 2},
        "Dog": {"AP": None},
    }


def test_csv_boxes_without_their_labels(files):
    header = "ImageID,LabelName,XMin,XMax,YMin,YMax"
    files({"truth/boxes.csv": f"{header}\na,cat,0,1,0,1\n", "detections.csv": f"{header},Score\na,cat,0,1,0,1,0.9\n"})
    result = detbench.evaluate("truth", "detections.csv", ["open-images", "coco"])
    assert {"no-verified-labels", "federated-ground-truth"} <= set(note_codes(result))
