"""Objects in memory, wherever a path is taken."""

import copy
import json
import pickle
import types

import numpy as np
import pytest
from pycocotools.coco import COCO

import detbench
from detbench import cocoapi
from detbench.plugin import Format, InMemory, hookimpl
from object_scenes import RESULTS, TRUTH, corners, error_of, indexed, of_image, reference_ap


@pytest.fixture(scope="module")
def expected():
    return reference_ap(TRUTH, RESULTS)


@pytest.mark.parametrize(("geometry", "iou_type"), [("box", "bbox"), ("mask", "segm")])
def test_dicts_equal_pycocotools_and_stay_as_they_are(geometry, iou_type):
    truth, results = copy.deepcopy((TRUTH, RESULTS))
    assert detbench.evaluate(truth, results, geometry=geometry)["coco"]["AP"] == reference_ap(truth, results, iou_type)
    assert (truth, results) == (TRUTH, RESULTS)


@pytest.mark.parametrize("kind", [COCO, cocoapi.COCO])
def test_coco_objects(kind, expected):
    truth = indexed(TRUTH, kind)
    assert detbench.evaluate(truth, truth.loadRes(copy.deepcopy(RESULTS)))["coco"]["AP"] == expected


def test_numpy_values_and_a_generator(expected):
    results = (
        {**row, "image_id": np.int64(row["image_id"]), "bbox": np.array(row["bbox"]), "score": np.float32(row["score"])}
        for row in RESULTS
    )
    assert detbench.evaluate(TRUTH, results)["coco"]["AP"] == expected


def test_no_results():
    assert detbench.evaluate(TRUTH, [])["coco"]["AP"] == 0


def test_run_with_a_config_and_crosscheck(expected, tmp_path):
    reports = [{"markdown": {"path": tmp_path / "a.md"}}]
    outcome = detbench.run({"ground_truth": TRUTH, "detections": iter(RESULTS)}, reports=reports)
    assert outcome.result["coco"]["AP"] == expected
    assert outcome.to_dict()["inputs"]["ground_truth"] == {"object": "dict", "format": "coco"}
    assert detbench.crosscheck(TRUTH, RESULTS, geometry=["box", "mask"]).agrees


@pytest.mark.parametrize(
    ("against", "count"),
    [
        (lambda: RESULTS, 1),
        (lambda: iter(RESULTS), 1),
        (lambda: {"path": RESULTS}, 1),
        (lambda: [RESULTS, {"path": iter(RESULTS)}], 2),
        (lambda: iter([RESULTS, RESULTS]), 2),
    ],
)
def test_a_list_of_results_is_one_baseline(against, count, expected):
    config = {"ground_truth": TRUTH, "detections": RESULTS, "reports": []}
    comparison = detbench.compare(config, against=against(), intervals=False)
    assert [result["coco"]["AP"] for result in comparison.results.values()] == [expected] * (count + 1)


def test_convert_and_inspect_read_a_generator_once(tmp_path, expected):
    detbench.convert(TRUTH, tmp_path / "truth.json", format="coco")
    assert json.loads((tmp_path / "truth.json").read_text())["images"] == TRUTH["images"]
    detbench.convert({"path": iter(RESULTS), "ground_truth": TRUTH}, tmp_path / "results.csv", format="csv")
    assert detbench.evaluate(tmp_path / "truth.json", tmp_path / "results.csv")["coco"]["AP"] == expected
    inspection = detbench.inspect(iter(RESULTS), ground_truth=TRUTH)
    assert inspection.counts["boxes"] == len(RESULTS)
    assert "coco" in str(inspection)


def test_a_loaded_object_may_change_afterwards():
    truth, results = copy.deepcopy((TRUTH, RESULTS))
    sides = [pickle.loads(pickle.dumps(detbench.load(side))) for side in (truth, iter(results))]
    truth["annotations"].clear()
    result = detbench.evaluate(*sides, geometry="mask", slices="weather")["coco"]
    assert result.slices["weather:rain"]["AP"] == reference_ap(TRUTH, RESULTS, "segm", [2, 4, 6, 8])


def test_evaluator(expected):
    evaluator = detbench.Evaluator(ground_truth=indexed(TRUTH))
    for image in TRUTH["images"]:
        rows = of_image(RESULTS, image)
        scores = [row["score"] for row in rows]
        labels = [row["category_id"] for row in rows]
        evaluator.update({image["id"]: {"boxes": corners(rows), "scores": scores, "labels": labels}})
    assert pickle.loads(pickle.dumps(evaluator)).compute()["coco"]["AP"] == expected


def test_a_misreading_names_the_option_that_corrects_it(expected):
    results = [{**row, "bbox": box} for row, box in zip(RESULTS, corners(RESULTS), strict=True)]
    assert error_of(detbench.evaluate, TRUTH, results).setting == "detections.box_format"
    assert detbench.evaluate(TRUTH, {"path": results, "box_format": "xyxy"})["coco"]["AP"] == expected


class Unprintable:
    def __repr__(self):
        raise AssertionError


@pytest.mark.parametrize(
    "value", [Unprintable(), [Unprintable()], {"a.jpg": Unprintable()}, {"path": Unprintable()}, iter([Unprintable()])]
)
def test_an_unknown_object_is_named_by_its_type(value):
    error = error_of(detbench.evaluate, TRUTH, value)
    assert (error.code, error.setting) == ("bad-setting", "detections.path")
    assert "Unprintable" in str(error)
    assert len(str(error)) < 400


@pytest.mark.parametrize(
    ("detections", "code", "setting"),
    [
        ({"format": "coco"}, "bad-setting", "detections.path"),
        (iter([]), "bad-setting", "detections.path"),
        ({"path": RESULTS, "format": "yolo"}, "bad-setting", "detections.format"),
        ({"path": __file__, "format": "dataframe"}, "bad-setting", "detections.format"),
        ([*RESULTS, {"image_id": 1}], "bad-file", ""),
        ([*RESULTS, 3], "bad-file", ""),
        ([*RESULTS, {**RESULTS[0], "score": np.nan}], "bad-file", ""),
        ([*RESULTS, {**RESULTS[0], "image_id": 99}], "unknown-images", "detections.unknown_images"),
    ],
)
def test_bad_input(detections, code, setting):
    error = error_of(detbench.evaluate, TRUTH, detections)
    assert (error.code, error.setting) == (code, setting)


def test_a_cluster_takes_no_object():
    from detbench import cluster

    assert (
        error_of(cluster.run, {"ground_truth": TRUTH, "detections": RESULTS, "cluster": "local"}).code
        == "not-on-cluster"
    )


def test_a_third_party_adds_a_kind(expected):
    def read(rows, source, options):
        return detbench.Dataset.from_arrays(
            image=rows[:, 0], boxes=rows[:, 1:5], score=rows[:, 5], label=rows[:, 6], box_format="xywh"
        )

    @hookimpl
    def provide_formats():
        kind = InMemory(
            kinds="an array", recognize=lambda value: type(value) is np.ndarray, snapshot=np.copy, read=read
        )
        return [Format(name="seven-columns", summary="Rows of seven numbers.", in_memory=kind)]

    plugin = types.ModuleType("seven_columns")
    plugin.provide_formats = provide_formats
    rows = np.array([[row["image_id"], *row["bbox"], row["score"], row["category_id"]] for row in RESULTS])
    comparison = detbench.compare(TRUTH, rows, against=rows, plugins=[plugin], intervals=False)
    assert comparison.results["baseline"]["coco"]["AP"] == expected
