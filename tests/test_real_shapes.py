"""Public masks, keypoints and five-number boxes with known answers, through the command."""

import json
import subprocess
import sys

import pytest

import detbench
from test_real_data import DATA, assert_recorded, measured, pytestmark  # noqa: F401

FAKE = "coco-val2014-100-fake"


def run(folder, *words, truth="gt.json", results="predictions.json"):
    command = [sys.executable, "-m", "detbench", "run", DATA / folder / truth, DATA / folder / results, "--json", "-"]
    metrics = json.loads(subprocess.run([*command, *words], capture_output=True, check=True).stdout)["metrics"]
    return {name: metric["summary"] for name, metric in metrics.items()}


def assert_expected(figures, folder, key):
    expected = json.loads((DATA / folder / "expected.json").read_text())[key]
    assert_recorded(figures, [None if expected[name] == -1 else expected[name] for name in figures])


@pytest.mark.parametrize(
    ("folder", "truth", "results"),
    [
        ("coco-val2017-yolact-masks", "gt.json", "yolact_base_segm.json"),
        (FAKE, "instances_val2014_100.json", "instances_val2014_fakesegm100_results.json"),
    ],
)
def test_masks_without_boxes(folder, truth, results):
    assert_recorded(run(folder, truth=truth, results=results)["coco"], measured(folder, "segm"))


def test_pennfudan():
    folder = "masks-pennfudan"
    figures = run(folder, "-g", "box", "-g", "mask", "-g", "boundary")
    for name, key in {"box": "bbox", "mask": "segm_as_given", "boundary": "boundary_as_given"}.items():
        assert_expected(figures[f"coco-{name}"], folder, key)
    assert_expected(
        run(folder, "-g", "mask", "-m", "coco: {detection_area: shape}")["coco"], folder, "segm_bbox_removed"
    )


def test_roboflow():
    """The detector never saw the images without masks, which the checks rightly stop at."""
    folder = "masks-roboflow"
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate(DATA / folder / "gt.json", DATA / folder / "predictions.json", geometry="mask", checks=False)
    assert (caught.value.code, caught.value.setting) == ("missing-shapes", "ground_truth.missing_shapes")
    figures = run(folder, "-g", "mask", "--set", "ground_truth.missing_shapes=drop", "--set", "checks=false")
    assert_expected(figures["coco"], folder, "segm_maskless_gt_dropped_and_ids_plus_1")


@pytest.mark.parametrize(
    ("folder", "options", "key"),
    [
        ("keypoints-coco", "", "pycocotools 2.0.11"),
        ("keypoints-coco", "oks_area: box", "xtcocotools 1.14.3, use_area=False"),
        ("keypoints-crowdpose", "sigmas: crowdpose", "xtcocotools 1.14.3, keypoints, use_area=False"),
    ],
)
def test_keypoints(folder, options, key):
    assert_expected(run(folder, "-g", "keypoints", "-m", f"coco: {{{options}}}")["coco"], folder, key)


def test_five_number_boxes():
    angles = [word for side in ("ground_truth", "detections") for word in ("--set", f"{side}.angles=degrees-ccw")]
    figures = run("dota-4img", *angles, truth="xywha_gt.json", results="xywha_predictions.json")
    assert_expected(figures["coco"], "dota-4img", "coco_style_xywha")


@pytest.mark.parametrize("file", ["keypoints-coco/gt.json", f"{FAKE}/instances_val2014_100.json"])
def test_coco_to_coco_loses_nothing(tmp_path, file):
    detbench.convert(DATA / file, tmp_path / "out.json", format="coco")
    written = json.loads((tmp_path / "out.json").read_text())
    assert written == {"info": {}, "licenses": []} | json.loads((DATA / file).read_text())
