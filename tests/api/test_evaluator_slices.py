"""Slices by the attributes in an evaluator's targets, against pycocotools. All data is synthetic."""

import copy
import pickle

import numpy as np
import pytest

import detbench
from oracles import pycocotools_figures
from scenes import street_scene

PREDICTION = {"boxes": [[0, 0, 9, 9]], "labels": [1], "scores": [0.5]}
TARGET = {"boxes": [[0, 0, 9, 9]], "labels": [1], "image_id": 1}


def weather(image_id):
    return ("rain", "sun", None)[image_id % 3]


def batch_of(truth, results, image_id):
    objects = [record for record in truth["annotations"] if record["image_id"] == image_id]
    detections = [record for record in results if record["image_id"] == image_id]
    keys = {"boxes": "bbox", "labels": "category_id"}
    prediction = {key: [record[name] for record in detections] for key, name in (keys | {"scores": "score"}).items()}
    keys |= {"area": "area", "iscrowd": "iscrowd"}
    target = {key: [record[name] for record in objects] for key, name in keys.items()} | {"image_id": image_id}
    target["attributes"] = {"cover": np.array([0.7 * (record["id"] % 2) for record in objects], dtype=np.float32)}
    if weather(image_id):
        target["image_attributes"] = {"weather": weather(image_id)}
    return [prediction], [target]


def test_slices_across_merged_ranks():
    truth, results = street_scene(0, images=15)
    image_ids = [image["id"] for image in truth["images"]]
    ranks = [detbench.Evaluator(box_format="xywh", slices=["weather", {"cover": [0.7]}]) for _ in range(2)]
    for turn, image_id in enumerate([*image_ids[::-1], image_ids[-1]]):  # A sampler repeats one.
        ranks[turn % 2].update(*batch_of(truth, results, image_id))
    slices = ranks[0].merge(pickle.loads(pickle.dumps(ranks[1]))).compute()["coco"].slices

    for value in ("rain", "sun", None):
        expected = pycocotools_figures(truth, results, imgIds=[key for key in image_ids if weather(key) == value])
        assert list(slices[f"weather:{value or '(missing)'}"].values()) == expected
    moved = copy.deepcopy(truth)
    for record in moved["annotations"]:
        record["area"] = record["area"] if record["id"] % 2 else 1e11
    assert list(slices["cover:0.7.."].values()) == pycocotools_figures(moved, results)


@pytest.mark.parametrize(
    "stated", [{"attributes": {"cover": [1, 2]}}, {"attributes": {"cover": 1}}, {"attributes": [1]}]
)
def test_bad_attributes_stop_only_a_run_with_slices(stated):
    detbench.Evaluator().update([PREDICTION], [TARGET | stated])
    with pytest.raises(detbench.InputError) as caught:
        detbench.Evaluator(slices="cover").update([PREDICTION], [TARGET | stated])
    assert (caught.value.code, caught.value.place) == ("bad-arrays", "targets[0]")


def test_an_attribute_that_no_target_has():
    evaluator = detbench.Evaluator(slices="weather")
    evaluator.update([PREDICTION], [TARGET])
    with pytest.raises(detbench.InputError) as caught:
        evaluator.compute()
    assert (caught.value.code, caught.value.setting) == ("bad-setting", "slices")


def test_an_image_may_not_come_again_with_other_attributes():
    evaluator = detbench.Evaluator(slices="weather")
    evaluator.update([PREDICTION], [TARGET | {"image_attributes": {"weather": "rain"}}])
    with pytest.raises(detbench.InputError) as caught:
        evaluator.update([PREDICTION], [TARGET | {"image_attributes": {"weather": "sun"}}])
    assert caught.value.code == "bad-arrays"
