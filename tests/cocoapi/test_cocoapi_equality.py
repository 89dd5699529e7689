"""`detbench.cocoapi` beside pycocotools, to the last bit."""

import copy
import os
from pathlib import Path

import numpy as np
import pytest

from coco_shape_scenes import keypoint_scene
from cocoapi_callers import REAL, assert_same, batch_by_batch, finished, in_steps, indexed, prepared, scene, scored
from detbench import cocoapi

IOU_TYPES = ("bbox", "segm", "keypoints")
SEEDS = range(int(os.environ.get("DETBENCH_SEEDS", 12)))


@pytest.fixture(autouse=True)
def unchecked(monkeypatch):
    """These scenes are too odd to pass for a detector's."""
    monkeypatch.setattr(cocoapi.COCOeval, "checks", False)


def random_params(seed, truth, iou_type, points):
    rng = np.random.default_rng([seed, 1])

    def some(values, fewest=1, most=6):
        return rng.choice(values, rng.integers(fewest, most + 1)).tolist()

    class_ids = [category["id"] for category in truth["categories"]]
    names = rng.permutation(["all", "small", "medium", "large", "other"])[: rng.integers(1, 6)].tolist()
    limits = rng.permutation([1, 2, 3, 5, 300])[: rng.integers(2, 4)].tolist()
    choices = [
        {"imgIds": some([77, *(image["id"] for image in truth["images"])])},
        {"catIds": rng.permutation([77, *class_ids])[: rng.integers(1, 5)].tolist()},
        {"iouThrs": np.array(some([0, 0.1, 0.25, 1 / 3, 0.5, 0.75, 0.9, 1], most=20), rng.choice([float, "f4"]))},
        {"recThrs": np.linspace(0, 1, rng.choice([1, 11, 101]), dtype=rng.choice([float, "f4"])).astype(float)},
        {"maxDets": [20 if iou_type == "keypoints" else 100, *limits]},
        {"areaRng": [sorted(some([0, 64, 1024, 9216, 1e10], 2, 2)) for _ in names], "areaRngLbl": names},
        {"useCats": int(iou_type == "keypoints")},
    ]
    params = {name: value for choice in choices if rng.random() < 0.5 for name, value in choice.items()}
    return params | ({"kpt_oks_sigmas": rng.uniform(0.02, 0.2, points)} if points != 17 else {})


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("seed", SEEDS)
def test_any_params(seed, iou_type, files):
    points = 5 if seed % 3 else 17
    inputs = scene(seed, iou_type, points)
    params = random_params(seed, inputs[0], iou_type, points)
    reference = scored(REAL, *inputs, iou_type, **params)
    if seed % 4 > 1:
        files({"truth.json": inputs[0], "results.json": inputs[1]})
        inputs = "truth.json", "results.json"
    actual = scored(cocoapi, *inputs, iou_type, **params)
    assert_same(actual, reference)
    assert (actual.params.imgIds, actual.params.maxDets) == (reference.params.imgIds, reference.params.maxDets)

    assert list(actual.ious) == list(reference.ious)
    for key, overlaps in reference.ious.items():
        assert np.array_equal(actual.ious[key], overlaps)
    for entry, expected in zip(actual.evalImgs, reference.evalImgs, strict=True):
        assert list(entry or ()) == list(expected or ())
        assert all(np.array_equal(entry[key], value) for key, value in (expected or {}).items())
    assert_same(finished(actual, evaluate=False), reference)  # Now from the entries, since they were read.


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 6])
@pytest.mark.parametrize("stepwise", [False, True])
def test_batches_joined_across_ranks(seed, iou_type, stepwise):
    truth, results = scene(seed, iou_type)
    first, *others = (image["id"] for image in truth["images"])
    ranks = [[[first], others[:2]], [[key] for key in [*others[2:], first]]]  # A sampler pads with a repeat.
    steps = {"evaluate": in_steps} if stepwise else {}
    actual = batch_by_batch(cocoapi, indexed(cocoapi, truth), results, iou_type, ranks, **steps)
    assert_same(actual, scored(REAL, truth, results, iou_type))


def test_batches_from_a_file_and_from_a_list_are_joined(files):
    truth, results = scene(2, "bbox")
    files({"results.json": results})
    evaluation = cocoapi.COCOeval(indexed(cocoapi, truth), iouType="bbox")
    image_ids = sorted(evaluation.params.imgIds)
    parts = []
    for batch, given in [(image_ids[:2], "results.json"), (image_ids[2:], copy.deepcopy(results))]:
        evaluation.cocoDt = evaluation.cocoGt.loadRes(given)
        evaluation.params.imgIds = batch
        evaluation.evaluate()
        parts.append(np.reshape(evaluation.evalImgs, (-1, len(batch))))
    evaluation.evalImgs = np.hstack(parts)
    evaluation.params.imgIds = evaluation._paramsEval.imgIds = image_ids
    assert_same(finished(evaluation, evaluate=False), scored(REAL, truth, results))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_an_array_of_results(iou_type, dtype):
    truth, results = scene(2, "segm")
    table = np.array([[row["image_id"], *row["bbox"], row["score"], row["category_id"]] for row in results], dtype)
    assert_same(scored(cocoapi, truth, table, iou_type), scored(REAL, truth, table, iou_type))


@pytest.mark.parametrize("shapes", ["segm", "keypoints"])
def test_the_boxes_of_results_that_state_none(shapes, files):
    truth, results = scene(5, shapes)
    files({"results.json": results})
    for given in (results, "results.json"):
        assert_same(scored(cocoapi, truth, given), scored(REAL, truth, given))


def test_ids_that_are_text(files):
    truth, results = scene(4, "bbox")
    for image in truth["images"]:
        image["id"] = str(image["id"])
    for record in [*truth["annotations"], *results]:
        record["image_id"] = str(record["image_id"])
    files({"truth.json": truth, "results.json": results})
    for inputs in [(truth, results), ("truth.json", "results.json")]:
        assert_same(scored(cocoapi, *inputs), scored(REAL, *inputs))


def test_one_object_serves_for_each_class_in_turn():
    inputs = scene(7, "bbox")
    actual, reference = (prepared(api, *inputs) for api in (cocoapi, REAL))
    for class_ids in [*([key] for key in actual.params.catIds), []]:
        actual.params.catIds = reference.params.catIds = class_ids
        assert_same(finished(actual), finished(reference))


@pytest.mark.skipif("DETBENCH_DATA" not in os.environ, reason="DETBENCH_DATA does not name the folder of real data")
@pytest.mark.parametrize(
    ("folder", "iou_type"),
    [("coco-val2017-yolact-masks", "bbox"), ("coco-val2017-yolact-masks", "segm"), ("keypoints-coco", "keypoints")],
)
def test_real_files_pass_the_checks(folder, iou_type, monkeypatch):
    monkeypatch.setattr(cocoapi.COCOeval, "checks", True)
    paths = sorted((Path(os.environ["DETBENCH_DATA"]) / folder).glob("*.json"))
    (truth,) = (str(path) for path in paths if b'"annotations"' in path.read_bytes())
    key = {"bbox": b'"bbox"', "segm": b'"segmentation"', "keypoints": b'"keypoints"'}[iou_type]
    results = next(str(path) for path in paths if path.read_bytes().startswith(b"[") and key in path.read_bytes())
    assert_same(scored(cocoapi, truth, results, iou_type), scored(REAL, truth, results, iou_type))


@pytest.mark.parametrize("iou_type", ["bbox", "keypoints"])
def test_a_file_of_poses_whose_first_record_has_no_box(iou_type, files):
    truth, results = keypoint_scene(0, with_boxes=True)
    del results[0]["bbox"]
    files({"truth.json": truth, "results.json": results})
    assert_same(scored(cocoapi, "truth.json", "results.json", iou_type), scored(REAL, truth, results, iou_type))
