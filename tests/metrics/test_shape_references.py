"""Keypoints, masks and rotated boxes, against pycocotools and the recorded figures of other references."""

import json
from copy import deepcopy
from itertools import cycle

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detbench
from geometry_scenes import (
    SHAPE_SEEDS,
    lvis_mask_scene,
    mask_scene,
    pose_scene,
    ultralytics_pose_scene,
    ultralytics_rotated_scene,
)
from protocol_scenes import recorded
from scenes import note_codes
from test_real_data import DATA

KEYPOINT_FIGURES = ["AP", "AP50", "AP75", "APm", "APl", "AR", "AR50", "AR75", "ARm", "ARl"]
FILES = ("truth.json", "results.json")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public datasets are absent; set DETBENCH_DATA")


@pytest.fixture
def written(files):
    def write(truth, results):
        files(dict(zip(FILES, (truth, results), strict=True)))
        return FILES

    return write


def pycocotools_keypoints(truth, results, sigmas=None):
    objects = COCO()
    objects.dataset = deepcopy(truth)
    objects.createIndex()
    evaluation = COCOeval(objects, objects.loadRes(deepcopy(results)), "keypoints")
    if sigmas is not None:
        evaluation.params.kpt_oks_sigmas = np.array(sigmas)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    figures = [None if figure == -1 else figure for figure in evaluation.stats.tolist()]
    return list(zip(KEYPOINT_FIGURES, figures, strict=True)), evaluation


@pytest.mark.parametrize("seed", range(18))
def test_keypoints_equal_pycocotools(seed, written):
    point_count = [17, 4, 133][seed % 3]
    sigmas = None if point_count == 17 else np.random.default_rng(seed).uniform(0.02, 0.1, point_count).tolist()
    truth, results = pose_scene(seed, point_count, with_boxes=seed % 2)
    figures, evaluation = pycocotools_keypoints(truth, results, sigmas)
    metrics = {"coco": {"sigmas": sigmas}}
    result = detbench.evaluate(*written(truth, results), metrics, geometry="keypoints", checks=False)["coco"]
    assert list(result.items()) == figures
    precision = evaluation.eval["precision"][..., 0].transpose(3, 0, 2, 1)
    assert np.array_equal(np.nan_to_num(result.curves["precision"].y, nan=-1), precision)


@pytest.mark.parametrize("point_count", [4, 17, 133])
def test_oks_itself_equals_pycocotools(point_count, written):
    truth, results = pose_scene(5, point_count)
    results = results[::3][:20]  # It compares no more on an image.
    _, evaluation = pycocotools_keypoints(truth, results, [0.05] * point_count)
    reference_oks = {oks for table in evaluation.ious.values() for oks in np.ravel(table).tolist()}
    metrics = {"worst-images": {"score": 0, "iou": 0.01, "sigmas": 0.05}}
    result = detbench.evaluate(*written(truth, results), metrics, geometry="keypoints", checks=False)["worst-images"]
    oks_values = {oks for oks in result.columns["detections"]["iou"].tolist() if oks > 0}
    assert len(oks_values) > 3
    assert oks_values <= reference_oks


def test_the_scale_of_oks_from_the_box(written):
    truth, results = pose_scene(2)
    metrics = {"coco": {"oks_area": "box", "sigmas": 0.05}}
    result = detbench.evaluate(*written(truth, results), metrics, geometry="keypoints", checks=False)["coco"]
    for annotation in truth["annotations"]:
        annotation["area"] = annotation["bbox"][3] * annotation["bbox"][2] * 0.53
    assert list(result.items()) == pycocotools_keypoints(truth, results, [0.05] * 17)[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("geometry", "scene"), [("mask", mask_scene), ("keypoints", pose_scene)])
def test_crosscheck_of_the_files_and_of_our_reading(geometry, scene, seed, written):
    paths = written(*scene(seed, with_boxes=seed % 2))
    from_files = detbench.crosscheck(*paths, geometry=geometry, checks=False).to_dict()
    assert from_files["agrees"]
    assert "the original files" in json.dumps(from_files)

    # With an option that pycocotools lacks, it gets the shapes as they were read.
    metrics = {"coco": {"detection_area": "shape", "oks_area": "box"}}
    converted = detbench.crosscheck(*paths, metrics, geometry=geometry, checks=False).to_dict()
    assert converted["agrees"]
    assert "the original files" not in json.dumps(converted)


@pytest.mark.parametrize(
    "options", [{"max_detections": [1, 10, 100]}, {"size_bands": {"small": [0, 1024]}}, {"sigmas": 0.03, "iou": 0.6}]
)
def test_stated_options_replace_the_defaults_for_keypoints(options, written):
    paths = written(*pose_scene(3))
    assert detbench.crosscheck(*paths, {"coco": options}, geometry="keypoints", checks=False).to_dict()["agrees"]
    result = detbench.evaluate(*paths, {"coco": options}, geometry="keypoints", checks=False)["coco"]
    assert result.settings["max_detections"] == options.get("max_detections", [20])
    assert list(result.settings["size_bands"]) == list(options.get("size_bands", ["medium", "large"]))


@pytest.mark.parametrize(("geometry", "scene"), [("mask", mask_scene), ("keypoints", pose_scene)])
def test_crosscheck_of_another_format(geometry, scene, written, cli):
    truth, results = written(*scene(1))
    assert cli("convert", truth, "truth.parquet", "--to", "parquet").status == 0
    assert detbench.crosscheck("truth.parquet", results, geometry=geometry, checks=False).to_dict()["agrees"]


def test_poses_with_masks_and_no_boxes_have_the_masks_areas(written):
    truth, results = pose_scene(1, with_boxes=False)
    masks = cycle(result["segmentation"] for result in mask_scene(1)[1])
    results = [result | {"segmentation": next(masks)} for result in results]
    result = detbench.evaluate(*written(truth, results), geometry="keypoints", checks=False)["coco"]
    assert list(result.items()) == pycocotools_keypoints(truth, results)[0]


def test_crosscheck_of_the_boxes_around_masks(written):
    paths = written(*mask_scene(0, with_boxes=False))
    assert detbench.crosscheck(*paths, geometry="box", checks=False).to_dict()["agrees"]


def test_a_geometry_without_a_reference(written):
    paths = written(*mask_scene(0))
    with pytest.raises(detbench.InputError) as raised:
        detbench.crosscheck(*paths, geometry="boundary")
    assert (raised.value.code, raised.value.setting) == ("no-reference", "geometry")
    assert note_codes(detbench.crosscheck(*paths, geometry=["mask", "boundary"]))["no-reference"] == 1


@pytest.mark.parametrize("seed", SHAPE_SEEDS)
def test_lvis_on_masks_and_boundaries(seed, written):
    truth, results, max_detections = lvis_mask_scene(seed)
    metrics = {"lvis": {"max_detections": max_detections}}
    result = detbench.evaluate(*written(truth, results), metrics, geometry=["mask", "boundary"], checks=False)
    for geometry in ("mask", "boundary"):
        assert list(result[f"lvis-{geometry}"].values()) == recorded("lvis_shapes")[geometry][seed]


@pytest.mark.parametrize("seed", SHAPE_SEEDS)
def test_ultralytics_on_poses(seed, written):
    truth, results = ultralytics_pose_scene(seed)
    metrics = {"ultralytics": {"sigmas": truth.pop("sigmas", None)}}
    result = detbench.evaluate(*written(truth, results), metrics, geometry="keypoints", checks=False)
    assert list(result["ultralytics"].values()) == recorded("ultralytics_shapes")["keypoints"][seed]
    assert ("equal-sigmas" in note_codes(result)) == (seed % 4 == 2)


@pytest.mark.parametrize("seed", SHAPE_SEEDS)
def test_ultralytics_on_rotated_boxes(seed):
    def dataset(records, **keys):
        keys |= {"image": "image_id", "label": "category_id", "rotated": "corners"}
        return detbench.Dataset.from_arrays(**{name: [record[key] for record in records] for name, key in keys.items()})

    truth, results = ultralytics_rotated_scene(seed)
    result = detbench.evaluate(dataset(truth["annotations"]), dataset(results, score="score"), "ultralytics")
    assert list(result["ultralytics"].values()) == recorded("ultralytics_shapes")["rotated"][seed]


@needs_data
@pytest.mark.parametrize(
    ("folder", "options", "expected"),
    [("keypoints-coco", {}, 0.860890), ("keypoints-crowdpose", {"sigmas": "crowdpose", "oks_area": "box"}, 0.787722)],
)
def test_real_keypoints(folder, options, expected):
    paths = DATA / folder / "gt.json", DATA / folder / "predictions.json"
    result = detbench.evaluate(*paths, {"coco": options}, geometry="keypoints")["coco"]
    assert result["AP"] == pytest.approx(expected, abs=5e-7)
    assert detbench.crosscheck(*paths, {"coco": options}, geometry="keypoints").to_dict()["agrees"]


@needs_data
def test_crowdpose_levels_are_slices_by_crowd_index():
    folder = DATA / "keypoints-crowdpose"
    metrics = {"coco": {"sigmas": "crowdpose", "oks_area": "box", "geometry": "keypoints"}}
    paths = folder / "gt.json", folder / "predictions.json"
    result = detbench.evaluate(*paths, metrics, slices={"crowdIndex": [0.2, 0.8]})
    levels = {name: round(part["AP"], 4) for name, part in result["coco"].slices.items()}
    # AP easy, medium and hard from xtcocotools 1.14.3.
    assert levels == {"crowdIndex:..0.2": 1, "crowdIndex:0.2..0.8": 0.9802, "crowdIndex:0.8..": 0.4116}


@needs_data
def test_real_dota():
    result = detbench.evaluate(DATA / "dota-4img" / "labelTxt", DATA / "dota-4img" / "detections", "dota")
    assert result["dota"]["mAP"] == pytest.approx(0.714577, abs=5e-7)
