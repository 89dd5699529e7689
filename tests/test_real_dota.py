"""Real DOTA files, against the devkit's figures. They are not part of the project: see docs/architecture.md."""

import json
import os
import shutil
from pathlib import Path

import pytest

import detbench
from conftest import ROOT

DATA = Path(os.environ.get("DETBENCH_DATA", ROOT.parent / "shared" / "data"))
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public datasets are absent; set DETBENCH_DATA")
RUNS = [("voc07_iou50", {"dota": {}}), ("voc07_iou75", {"dota": {"iou": 0.75}}), ("allpoint_iou50", {"voc12": {}})]


def expected(folder, key):
    return json.loads((DATA / folder / "expected.json").read_text())[key]


def assert_devkit(truth, detections, metrics, mean, per_class):
    result = detbench.evaluate(truth, detections, metrics)[next(iter(metrics))]
    assert result["mAP"] == pytest.approx(mean, abs=1e-12)
    assert {name: result.per_class[name]["AP"] for name in per_class} == pytest.approx(per_class, abs=1e-12)


@pytest.fixture(scope="module")
def validation_set(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dota")
    for name in ("labelTxt", "detections"):
        shutil.unpack_archive(DATA / "dota-val" / f"{name}.zip", folder / name)
    return detbench.load(folder / "labelTxt"), detbench.load(folder / "detections")


@pytest.mark.parametrize(("key", "metrics"), RUNS)
def test_four_images(key, metrics):
    devkit = expected("dota-4img", key)["ties_in_file_order"]
    folder = DATA / "dota-4img"
    assert_devkit(folder / "labelTxt", folder / "detections", metrics, devkit["mAP"], devkit["per_class"])


@pytest.mark.parametrize(("key", "metrics"), RUNS)
def test_validation_set(validation_set, key, metrics):
    truth, detections = validation_set
    assert (len(truth.images), len(truth), truth.difficult.sum(), len(detections)) == (458, 28_853, 1_909, 71_560)
    devkit = expected("dota-val", key)["ties_in_file_order"]
    assert_devkit(truth, detections, metrics, devkit["mAP"], devkit["per_class"])


@pytest.mark.parametrize("table", [None, DATA / "dota-val/image_attributes.csv"])
def test_slices_by_image_source(validation_set, table):
    truth, detections = validation_set
    truth = detbench.load(truth.origin.path, image_attributes=table) if table else truth
    slices = detbench.evaluate(truth, detections, "dota", slices="imagesource")["dota"].slices
    for image_source in ("GoogleEarth", "JL", "GF"):
        devkit = expected("dota-val", "voc07_iou50_by_imagesource")[image_source]
        part = slices[f"imagesource:{image_source}"]
        assert part.images == devkit["images"]
        assert part["mAP"] == pytest.approx(devkit["mAP_over_classes_with_gt"], abs=1e-9)
