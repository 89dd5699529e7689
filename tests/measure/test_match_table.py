"""The match table agrees with pycocotools row by row, and with every metric's own counts."""

import csv
import json
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detbench
from detbench import engine
from detbench.plugin import FromMatches, InputError, Metric, MetricResult, hookimpl
from geometry_scenes import mask_scene, pose_scene
from protocol_scenes import lvis_scene
from scenes import awkward_scene


@pytest.fixture
def write(tmp_path):
    def paths(truth, results):
        (tmp_path / "truth.json").write_text(json.dumps(truth))
        (tmp_path / "results.json").write_text(json.dumps(results))
        return tmp_path / "truth.json", tmp_path / "results.json"

    return paths


def evaluate(paths, metric, **settings):
    (result,) = detbench.evaluate(*paths, metric, checks=False, **settings).values()
    return result


def small_scene():
    """Synthetic. One detection for each type of error, beside a TP, a miss and a crowd."""
    objects = [(71, 1, 0), (72, 1, 100), (73, 2, 200), (74, 2, 300), (75, 1, 400)]
    annotations = [
        {"id": key, "image_id": 7, "category_id": label, "bbox": [x, 0, 40, 40], "area": 1600,
         "iscrowd": int(key == 75), "note": f"=n{key}", "score_by": [key], "weather": "dry"}
        for key, label, x in objects
    ]  # fmt: skip
    truth = {
        "images": [{"id": 7, "file_name": "007.jpg", "width": 640, "height": 480, "weather": "rain"}],
        "categories": [{"id": 1, "name": "=cat"}, {"id": 2, "name": "dog"}],
        "annotations": annotations,
    }
    lefts = [0, 4, 120, 200, 320, 550, 400]
    results = [
        {"image_id": 7, "category_id": 1, "bbox": [x, 0, 40, 40], "score": 0.9 - rank / 10}
        for rank, x in enumerate(lefts)
    ]
    return truth, results


def test_every_column_of_a_small_scene(write):
    table = evaluate(write(*small_scene()), "coco").matches(iou=0.5).to_pydict()
    assert table["outcome"] == ["tp", *["fp"] * 5, "ignored", *["fn"] * 3]
    assert table["error"] == [None, "Dupe", "Loc", "Cls", "Both", "Bkg", None, None, None, "Miss"]
    assert table["object_id"] == [71, *[None] * 5, 75, 72, 73, 74]
    assert table["iou"] == [1, *[None] * 5, 1, *[None] * 3]
    assert table["nearest_class"] == [None, "=cat", "=cat", "dog", "dog", *[None] * 5]
    assert table["nearest_iou"][1:5] == pytest.approx([36 / 44, 20 / 60, 1, 20 / 60])
    assert table["class"][-3:] == ["=cat", "dog", "dog"]
    assert [table[name][-1] for name in ("left", "top", "right", "bottom", "score")] == [300, 0, 340, 40, None]
    assert [table[name][0] for name in ("image_id", "weather", "object.weather")] == [7, "rain", "dry"]
    assert (table["note"][:2], table["score_by"][0]) == (["=n71", None], "[71]")


@pytest.mark.parametrize(
    ("scene", "options", "params"),
    [
        (awkward_scene(1), {}, {}),
        (awkward_scene(2), {"max_detections": [1, 2]}, {"maxDets": [1, 2]}),
        (awkward_scene(3), {"class_agnostic": True}, {"useCats": 0}),
        (mask_scene(0), {"geometry": "mask"}, {"iouType": "segm"}),
        (pose_scene(0), {"geometry": "keypoints"}, {"iouType": "keypoints"}),
    ],
)
def test_rows_equal_those_of_pycocotools(write, scene, options, params):
    truth, results = scene
    truth = truth | {"annotations": [record | {"id": 900 - 3 * row} for row, record in enumerate(truth["annotations"])]}
    result = evaluate(write(truth, results), {"coco": options})
    reference = reference_matches(truth, results, **params)
    for position, iou in ((0, 0.5), (5, 0.75)):
        expected = [("ignored", None)] * len(results)
        missed = []
        for entry in reference:
            for key, match, is_ignored in zip(
                entry["dtIds"], entry["dtMatches"][position], entry["dtIgnore"][position], strict=True
            ):
                expected[key - 1] = ("ignored" if is_ignored else "tp" if match else "fp", int(match) or None)
            is_missed = (entry["gtMatches"][position] == 0) & (entry["gtIgnore"] == 0)
            missed += [("fn", key) for key in np.array(entry["gtIds"])[is_missed]]
        table = result.matches(iou=iou).to_pydict()
        rows = list(zip(table["outcome"], table["object_id"], strict=True))
        assert rows == [*expected, *sorted(missed, reverse=True)]


def reference_matches(truth, results, iouType="bbox", **params):
    dataset = COCO()
    dataset.dataset = json.loads(json.dumps({"info": {}} | truth))
    dataset.createIndex()
    evaluation = COCOeval(dataset, dataset.loadRes(json.loads(json.dumps(results))), iouType)
    vars(evaluation.params).update(params)
    evaluation.evaluate()
    return [entry for entry in evaluation.evalImgs if entry and entry["aRng"] == evaluation.params.areaRng[0]]


def outcomes_by_class(table):
    by_class = {}
    for row in sorted(table.to_pylist(), key=lambda row: -(row["score"] or 0)):
        if row["outcome"] != "ignored":
            by_class.setdefault(row["class"], []).append(row["outcome"])
    return by_class


def envelope(outcomes):
    """Recall and interpolated precision at each detection."""
    tp = np.cumsum([outcome == "tp" for outcome in outcomes if outcome != "fn"])
    precision = tp / np.arange(1, len(tp) + 1)
    return tp / (len(outcomes) - outcomes.count("fp")), np.maximum.accumulate(precision[::-1])[::-1]


def all_points(recall, precision):
    return float(np.diff(recall, prepend=0) @ precision)


def sampled_at(recalls, side="left"):
    return lambda recall, precision: np.append(precision, 0)[np.searchsorted(recall, recalls, side)].mean()


def with_distinct_scores(truth, results):
    scores = np.random.default_rng(0).permutation(len(results)) / len(results) + 0.001
    return truth, [record | {"score": score} for record, score in zip(results, scores.tolist(), strict=True)]


@pytest.mark.parametrize(
    ("metric", "figure", "average"),
    [
        ("coco", "AP50", sampled_at(np.linspace(0, 1, 101))),
        ({"lvis": {"max_detections": 5}}, "AP50", sampled_at(np.linspace(0, 1, 101))),
        ("voc07", "AP", sampled_at(np.arange(0, 1.1, 0.1))),
        ({"dota": {"geometry": "box"}}, "AP", sampled_at(np.arange(0, 1.1, 0.1))),
        ("voc12", "AP", all_points),
        ("open-images", "AP", all_points),
        ({"open-images": {"group_weight": 0}}, "AP", all_points),
        ({"errors": {"max_detections": 9}}, "baseline", sampled_at(np.arange(101) / 100)),
    ],
)
@pytest.mark.parametrize("seed", [1, 4])
def test_the_table_gives_the_metrics_own_ap(write, metric, figure, average, seed):
    truth, results = with_distinct_scores(*(lvis_scene if "lvis" in metric else awkward_scene)(seed)[:2])
    result = evaluate(write(truth, results), metric)
    table = result.matches()
    assert sum(outcome != "fn" for outcome in table["outcome"].to_pylist()) == len(results)
    by_class = {name: rows for name, rows in outcomes_by_class(table).items() if set(rows) != {"fp"}}
    expected = {name: figures[figure] for name, figures in result.per_class.items() if figures[figure] is not None}
    assert expected
    assert {name: average(*envelope(rows)) for name, rows in by_class.items()} == pytest.approx(expected)


def test_ultralytics_has_no_rows_for_the_objects_that_it_drops(write):
    truth, results = with_distinct_scores(*awkward_scene(1))
    truth["annotations"][0]["iscrowd"] = 1
    result = evaluate(write(truth, results), "ultralytics")
    by_class = outcomes_by_class(result.matches(iou=0.55))
    for name, counts in result.counts.items():
        counted = Counter(by_class.get(name, []))
        assert counts == {"objects": counted["tp"] + counted["fn"], "detections": counted["tp"] + counted["fp"]}
    crowds = {record["id"] for record in truth["annotations"] if record["iscrowd"]}
    assert crowds
    assert crowds.isdisjoint(result.matches()["object_id"].to_pylist())


def test_counts_equal_those_of_the_analyses(write):
    paths = write(*awkward_scene(4))
    kept = {"score": 0.4}
    metrics = [{"thresholds": kept}, {"worst-images": kept}, {"calibration": kept}, {"confusion": kept}, "errors"]
    result = detbench.evaluate(*paths, metrics, checks=False)
    counted, *others = (Counter(result[name].matches()["outcome"].to_pylist()) for name in list(result)[:4])
    assert others == [counted] * 3
    assert counted["tp"] / (counted["tp"] + counted["fp"]) == result["thresholds"]["precision"]
    assert counted["tp"] / (counted["tp"] + counted["fn"]) == result["thresholds"]["recall"]
    expected = {kind: count - ignored for kind, count, ignored, _ in result["errors"].tables[0].rows}
    types = Counter(filter(None, result["errors"].matches()["error"].to_pylist()))
    assert types == Counter(expected)


def test_filters_and_loaded_rows_keep_the_ids(write):
    truth, results = write(*small_scene())
    table = evaluate((truth, results), "voc12", filter={"only": ["dog"]}).matches()
    assert table["object_id"].to_pylist() == [73, 74]
    some = detbench.load(truth).take(np.array([3, 0]))
    assert evaluate((some, results), "coco").matches()["object_id"].drop_null().to_pylist() == [71, 74]


def test_a_coco_dict_keeps_its_ids():
    assert evaluate(small_scene(), "coco").matches()["object_id"].drop_null().to_pylist() == [71, 75, 72, 73, 74]


def plugin_with(compute):
    class Plugin:
        @hookimpl
        def provide_metrics(self):
            return [Metric(name="mine", summary="A third party's.", compute=compute)]

    return [Plugin()]


def test_a_third_partys_metric_that_reorders_rows(write):
    def task(pair, options):
        protocol = engine.Protocol((0.3,), engine.BoxOverlap("corners"), "best-free", "first", "row")
        return pair.take(objects=np.array([3, 1, 0])).task(protocol).take(detections=np.array([2, 1]))

    plugins = plugin_with(FromMatches(task=task, summarize=lambda *_: MetricResult({})))
    table = evaluate(write(*small_scene()), "mine", plugins=plugins).matches().to_pydict()
    assert table["outcome"] == ["ignored", "tp", "tp", *["ignored"] * 4, "fn"]
    assert table["object_id"] == [None, 71, 72, *[None] * 4, 74]


def test_results_without_a_table_say_so(write):
    paths = write(*small_scene())
    result = evaluate(paths, "coco", slices=["weather"])
    plain = evaluate(paths, "mine", plugins=plugin_with(lambda *_: MetricResult({})))
    for other in (pickle.loads(pickle.dumps(result)), replace(result, source=None), *result.slices.values(), plain):
        with pytest.raises(InputError) as caught:
            other.matches()
        assert caught.value.code == "no-matches"
    with pytest.raises(InputError) as caught:
        result.matches(iou=0.52)
    assert caught.value.setting == "iou"


def test_a_changed_file_gives_no_wrong_ids(write):
    truth, results = small_scene()
    result = evaluate(write(truth, results), "coco")
    write(truth | {"annotations": truth["annotations"][::-1]}, results)
    with pytest.raises(InputError) as caught:
        result.matches()
    assert caught.value.code == "missing-shapes"


def test_the_flag_writes_both_kinds_and_writes_them_again(write, cli, tmp_path):
    truth, results = write(*small_scene())
    common = [truth, results, "--set", "checks=false", "--matches"]
    for _ in range(2):
        assert cli("run", *common, tmp_path / "m.csv")[0] == 0
        assert cli("compare", *common, tmp_path / "m.parquet", "--against", results, "--names", "a", "b")[0] == 0
    assert pq.read_table(tmp_path / "m.parquet").equals(evaluate((truth, results), "coco").matches())
    with (tmp_path / "m.csv").open() as file:
        first, second, *_ = csv.DictReader(file)
    assert [first[name] for name in ("class", "object_id", "note", "error")] == ["'=cat", "71", "'=n71", ""]
    assert [second[name] for name in ("object_id", "error")] == ["", "Dupe"]


def test_the_flag_never_replaces_annotations(write, cli, tmp_path):
    truth, results = write(*small_scene())
    for name in ("labels.csv", "labels.parquet"):
        detbench.convert(truth, tmp_path / name, format=name.partition(".")[2])
    before = {file: file.read_bytes() for file in tmp_path.glob("labels.*")}
    for path in (*before, tmp_path / "m.txt"):
        assert cli("run", truth, results, "--set", "checks=false", "--matches", path)[0] == 2
    assert {file: file.read_bytes() for file in before} == before
