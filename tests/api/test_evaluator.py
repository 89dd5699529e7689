"""The Evaluator with shapes, with a ground-truth file, and with DETR's targets. All the data is synthetic."""

import json
import pickle

import numpy as np
import pytest
from pycocotools import mask

import detbench
from coco_shape_scenes import reference_figures
from cocoapi_callers import REAL, scored
from detbench import Evaluator, InputError
from oracles import pycocotools_figures
from scenes import note_codes, street_scene

HEIGHT = 120
WIDTH = 160
IMAGES = range(1, 7)


def shape_scene():
    """Each record has a box, an elliptic mask within it, and 17 keypoints."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:HEIGHT, :WIDTH]

    def record(image, label, box, points):
        left, top, width, height = box
        bitmap = (2 * (x - left) / width - 1) ** 2 + (2 * (y - top) / height - 1) ** 2 < 1
        rle = mask.encode(np.asfortranarray(bitmap, dtype=np.uint8))
        shapes = {"segmentation": rle | {"counts": rle["counts"].decode()}, "keypoints": points.ravel().tolist()}
        return {"image_id": image, "category_id": label, "bbox": box.tolist(), **shapes}

    annotations = []
    results = []
    for number, image in enumerate([*IMAGES[:-1]] * 4, 1):
        box = rng.integers([0, 0, 12, 12], [70, 40, 80, 70])
        points = np.column_stack([box[:2] + rng.random((17, 2)) * box[2:], np.full(17, 2)])
        annotation = record(image, 1 + number % 2, box, points)
        area = float(mask.area(annotation["segmentation"]))
        annotations.append(
            annotation | {"id": number, "area": area, "iscrowd": int(number % 7 == 0), "num_keypoints": 17}
        )
        for _ in range(2):
            moved = box + rng.integers(-3, 4, 4), points + rng.normal(0, 2, (17, 3)) * [1, 1, 0]
            results.append(record(image, 1 + number % 2, *moved) | {"score": rng.random()})
    images = [{"id": image, "file_name": f"p{image}.jpg", "width": WIDTH, "height": HEIGHT} for image in IMAGES]
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    return {"images": images, "annotations": annotations, "categories": categories}, results


TRUTH, RESULTS = shape_scene()
COLUMNS = {"boxes": "bbox", "labels": "category_id", "scores": "score", "area": "area", "iscrowd": "iscrowd"}


def official(iou_type, results=RESULTS):
    return reference_figures(TRUTH, results, iou_type)


def item(records, image, *shapes):
    rows = [record for record in records if record["image_id"] == image]
    columns = {name: [row[key] for row in rows] for name, key in COLUMNS.items() if key in records[0]}
    if "masks" in shapes:
        columns["masks"] = np.array([mask.decode(row["segmentation"]) for row in rows]).reshape(-1, HEIGHT, WIDTH)
    if "keypoints" in shapes:
        columns["keypoints"] = np.array([row["keypoints"] for row in rows]).reshape(-1, 17, 3)
    return columns | {"image_id": image}


def without(columns, *keys):
    return {key: value for key, value in columns.items() if key not in keys}


def figures(evaluator):
    return list(evaluator.compute()["coco"].values())


def code_of(call, *arguments, **keywords):
    with pytest.raises(InputError) as raised:
        call(*arguments, **keywords)
    return raised.value.code


def saved(folder, truth=TRUTH):
    (folder / "truth.json").write_text(json.dumps(truth))
    return folder / "truth.json"


@pytest.mark.parametrize(("geometry", "key", "iou_type"), [("mask", "masks", "segm"), ("keypoints",) * 3])
@pytest.mark.parametrize("from_file", [False, True])
def test_shapes_from_several_ranks_give_the_official_figures(tmp_path, geometry, key, iou_type, from_file):
    ranks = []
    for images in ([5, 2, 6, 1], [3, 4, 1]):
        evaluator = Evaluator(geometry=geometry, box_format="xywh", ground_truth=saved(tmp_path) if from_file else None)
        for batch in (images[:2], images[2:]):
            targets = None if from_file else [item(TRUTH["annotations"], image, key) for image in batch]
            evaluator.update([item(RESULTS, image, key) for image in batch], targets)
        ranks.append(pickle.loads(pickle.dumps(evaluator)))
    assert figures(ranks[0].merge(ranks[1])) == official(iou_type)
    assert not note_codes(ranks[0].compute())


@pytest.mark.parametrize("from_file", [False, True])
def test_masks_without_boxes_are_the_default_geometry(tmp_path, from_file):
    evaluator = Evaluator(box_format="xywh", ground_truth=saved(tmp_path) if from_file else None)
    for image in IMAGES:
        targets = None if from_file else [item(TRUTH["annotations"], image, "masks")]
        evaluator.update([without(item(RESULTS, image, "masks"), "boxes")], targets)
    assert figures(evaluator) == official("segm", [without(result, "bbox", "keypoints") for result in RESULTS])


def test_upright_corners_give_the_figures_of_the_boxes():
    def turned(columns):
        left, top, width, height = np.reshape(columns["boxes"], (-1, 4)).T
        corners = [left, top, left + width, top, left + width, top + height, left, top + height]
        return without(columns, "boxes") | {"rotated": np.column_stack(corners).reshape(-1, 4, 2)}

    evaluator = Evaluator(geometry="rotated")
    evaluator.update(*([turned(item(side, image)) for image in IMAGES] for side in (RESULTS, TRUTH["annotations"])))
    assert figures(evaluator) == official("bbox")


def test_only_runs_are_kept():
    masks = np.zeros((4, 1, 1000, 1000), dtype=bool)
    masks[..., 100:200, 100:200] = True
    evaluator = Evaluator()
    evaluator.update([{"masks": masks, "labels": [0] * 4, "scores": [1] * 4}], [{"masks": masks, "labels": [0] * 4}])
    assert len(pickle.dumps(evaluator)) < masks.size / 100


def test_soft_masks_are_refused_only_where_masks_are_scored():
    prediction = item(RESULTS, 1, "masks")
    batch = [prediction | {"masks": prediction["masks"][:, None] * 0.9}], [item(TRUTH["annotations"], 1, "masks")]
    assert code_of(Evaluator(geometry="mask").update, *batch) == "soft-masks"
    evaluator = Evaluator(box_format="xywh")
    evaluator.update(*batch)
    assert "unused-shapes" in note_codes(evaluator.compute())


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "bfloat16", "int64"])
def test_masks_as_tensors(dtype):
    torch = pytest.importorskip("torch")

    def tensors(columns):
        return columns | {"masks": torch.tensor(columns["masks"]).to(getattr(torch, dtype))[:, None]}

    evaluator = Evaluator(geometry="mask", box_format="xywh")
    sides = RESULTS, TRUTH["annotations"]
    evaluator.update(*([tensors(item(side, image, "masks")) for image in IMAGES] for side in sides))
    assert figures(evaluator) == official("segm")


def test_shapes_that_do_not_fit_are_refused():
    prediction = item(RESULTS, 1, "masks", "keypoints")
    target = item(TRUTH["annotations"], 1, "masks", "keypoints")
    evaluator = Evaluator(geometry=["mask", "keypoints"], box_format="xywh")
    assert code_of(evaluator.update, [prediction], [without(target, "masks")]) == "missing-shapes"
    assert code_of(evaluator.update, [prediction | {"masks": target["masks"]}], [target]) == "bad-arrays"
    evaluator.update([prediction | {"masks": prediction["masks"][:, 1:]}], [target])
    fewer_points = prediction | {"keypoints": prediction["keypoints"][:, 1:]}
    assert code_of(evaluator.update, [fewer_points], [target]) == "bad-arrays"
    assert code_of(evaluator.update, [without(prediction, "boxes")], [target]) == "bad-arrays"
    assert code_of(evaluator.compute) == "mask-size"


def test_polygons_are_drawn_at_the_original_size():
    square = {"masks": [[[2, 2, 12, 2, 12, 12, 2, 12]]], "labels": [0]}
    evaluator = Evaluator()
    evaluator.update([square | {"scores": [1]}], [square | {"orig_size": (20, 30)}])
    assert evaluator.compute()["coco"]["AP"] == pytest.approx(1)


def test_images_that_were_never_given_are_left_out_and_counted(tmp_path):
    truth, results = street_scene(0, images=20)
    given = [image["id"] for image in truth["images"]][::-2]
    evaluator = Evaluator(ground_truth=saved(tmp_path, truth), box_format="xywh")
    for image in given:
        evaluator.update({np.int64(image): without(item(results, image), "image_id")})
    result = evaluator.compute(intervals={"resamples": 20})
    assert list(result["coco"].values()) == pycocotools_figures(truth, results, imgIds=given)
    assert note_codes(result)["images-not-given"] == 10
    assert result["coco"].intervals
    assert detbench.evaluate(*evaluator.datasets(), intervals={"resamples": 20}).metrics == result.metrics


@pytest.mark.parametrize("from_file", [False, True])
def test_a_result_that_keeps_its_inputs_has_the_match_table(tmp_path, from_file):
    images = [4, 2]
    evaluator = Evaluator(box_format="xywh", ground_truth=saved(tmp_path) if from_file else None)
    targets = None if from_file else [item(TRUTH["annotations"], image) for image in images]
    evaluator.update([item(RESULTS, image) for image in images], targets)
    assert code_of(evaluator.compute()["coco"].matches) == "no-matches"

    rows = evaluator.compute(keep_inputs=True)["coco"].matches().to_pylist()
    tp_rows = [row for row in rows if row["outcome"] == "tp"]
    reference = scored(REAL, TRUTH, RESULTS, imgIds=images, areaRng=[[0, 1e10]], areaRngLbl=["all"])
    expected = {}
    for entry in filter(None, reference.evalImgs):
        is_tp = (entry["dtMatches"][0] > 0) & ~entry["dtIgnore"][0]
        expected |= zip(np.array(entry["dtScores"])[is_tp], entry["dtMatches"][0, is_tp], strict=True)
    assert {row["score"] for row in tp_rows} == set(expected) != set()
    if from_file:
        assert {row["score"]: row["object_id"] for row in tp_rows} == expected


def test_images_may_go_by_name_and_classes_by_position(tmp_path):
    evaluator = Evaluator(ground_truth=saved(tmp_path), box_format="xywh", classes="ground-truth")
    for image, key in zip(IMAGES, ["p1.jpg", "p2", "3", 4, 5, 6], strict=True):
        prediction = without(item(RESULTS, image), "image_id")
        evaluator.update({key: prediction | {"labels": np.array(prediction["labels"]) - 1}})
    assert figures(evaluator) == official("bbox")


def test_mistakes_with_a_ground_truth(tmp_path):
    evaluator = Evaluator(ground_truth=saved(tmp_path))
    prediction = item(RESULTS, 1)
    assert code_of(evaluator.update, [prediction | {"image_id": 99}]) == "unknown-images"
    for arguments in ([prediction], [{2: prediction}], [[without(prediction, "image_id")]], [[prediction]] * 2):
        assert code_of(evaluator.update, *arguments) == "bad-arrays"
    assert code_of(Evaluator().update, [prediction]) == "bad-arrays"
    assert code_of(Evaluator, ground_truth=saved(tmp_path), target_normalized=True) == "bad-setting"
    other = Evaluator(ground_truth=saved(tmp_path, TRUTH | {"annotations": TRUTH["annotations"][1:]}))
    assert code_of(evaluator.merge, other) == "bad-input"


def test_detr_targets_work_as_they_come():
    def as_detr(target):
        boxes = np.reshape(target["boxes"], (-1, 4))
        fractions = np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]]) / [WIDTH, HEIGHT, WIDTH, HEIGHT]
        sizes = {"orig_size": np.array([HEIGHT, WIDTH]), "size": np.array([4 * HEIGHT, 4 * WIDTH])}
        changed = {"boxes": fractions, "class_labels": target["labels"], "area": np.array(target["area"]) * 16}
        return without(target, "labels") | changed | sizes

    # Off whole pixels, no IoU lies so near a threshold that the fractions' rounding could decide.
    results = [result | {"bbox": [value + 0.137 for value in result["bbox"]]} for result in RESULTS]
    evaluator = Evaluator(box_format="xywh", target_box_format="cxcywh", target_normalized=True)
    targets = [as_detr(item(TRUTH["annotations"], image)) for image in IMAGES]
    evaluator.update([item(results, image) for image in IMAGES], targets)
    assert figures(evaluator) == official("bbox", results)
