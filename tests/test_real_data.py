"""Public datasets with known answers. They are not part of the project: see docs/architecture.md."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

import detbench
from conftest import EXAMPLE_PLUGINS, ROOT
from detbench.testing import check_reader
from scenes import note_codes

DATA = Path(os.environ.get("DETBENCH_DATA", ROOT.parent / "shared" / "data"))
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public datasets are absent; set DETBENCH_DATA")

MASKS = DATA / "yolo-masks"
CELLS = DATA / "yolo-txl-pbc"
REVIEW = DATA / "padilla-review/data/database"


def measured(folder, key):
    return json.loads((DATA / folder / "measured_pycocotools.json").read_text())[key]


def assert_recorded(figures, recorded):
    """To the last bit. Before 2.3, NumPy sums long arrays in another order, in pycocotools as well as here."""
    same_sums = np.lib.NumpyVersion(np.__version__) >= "2.3.0"
    assert list(figures.values()) == (recorded if same_sums else pytest.approx(recorded, abs=3e-16))


@pytest.mark.parametrize(("model", "voc07"), [("yolov2", 0.7213806028), ("yolov3", 0.6774832454)])
def test_voc2007(model, voc07):
    folder = DATA / "voc2007-test"
    truth = {"path": folder / "VOC2007", "image_set": folder / "VOC2007/ImageSets/Main/test.txt"}
    result = detbench.evaluate(truth, folder / "detections" / model, ["voc07", "voc12"])
    assert result["voc07"]["mAP"] == pytest.approx(voc07, abs=1e-9)
    for name, expected in json.loads((folder / "scores.json").read_text())[model].items():
        per_class = result[name.removeprefix("published_")].per_class
        assert {label: figures["AP"] for label, figures in per_class.items()} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("folder", "truth", "results", "key"),
    [
        *(
            ("coco-val2017-500-yolov8n", "instances_val2017_subset.json", f"yolov8n_{run}.json", run)
            for run in ("pytorch_640", "pytorch_320", "onnx_640", "onnx_320")
        ),
        ("coco-val2014-100-fake", "instances_val2014_100.json", "instances_val2014_fakebbox100_results.json", "bbox"),
        ("coco-val2017-yolact-masks", "gt.json", "yolact_base_bbox.json", "bbox"),
        ("padilla-review", "tests/test_coco_eval/gts", "tests/test_coco_eval/dets", "test_coco_eval"),
    ],
)
def test_coco_sets_exactly(folder, truth, results, key):
    result = detbench.evaluate(DATA / folder / truth, DATA / folder / results)
    assert_recorded(result["coco"], measured(folder, key))
    assert detbench.crosscheck(DATA / folder / truth, DATA / folder / results).agrees


@pytest.mark.parametrize("truth", ["labels/val", "Annotations"])
def test_yolo_masks_txt(truth):
    detections = {"path": MASKS / "predictions/labels", "classes": MASKS / "mask.yaml"}
    settings = {"path": MASKS / truth} | ({"classes": MASKS / "mask.yaml"} if truth == "labels/val" else {})
    result = detbench.evaluate(settings, detections)["coco"]
    assert (round(result["AP"], 4), round(result["AP50"], 4)) == (0.7865, 0.9546)


def test_yolo_masks_with_sizes_from_image_headers(tmp_path):
    from PIL import Image

    with (MASKS / "image_sizes.csv").open() as file:
        for row in csv.DictReader(file):
            Image.new("1", (int(row["width"]), int(row["height"]))).save(tmp_path / f"{row['stem']}.png")
    truth = detbench.load(MASKS / "labels/val", images=tmp_path)
    for key, path in {"txt": "predictions/labels", "json": "predictions/best_predictions.json"}.items():
        assert_recorded(detbench.evaluate(truth, MASKS / path)["coco"], measured("yolo-masks", key))


@pytest.mark.parametrize("split", ["val", "test"])
def test_blood_cells(split):
    detections = {"path": CELLS / "predictions" / split}
    result = detbench.evaluate({"path": CELLS / "data.yaml", "split": split}, detections)
    expected = dict(zip(result["coco"], measured("yolo-txl-pbc", split), strict=True))
    if split == "val":
        # One box is exactly 96 x 96, and so medium. The recorded run took its area as w * W * h * H, a hair more.
        del expected["APm"], expected["ARm"]
        assert detbench.crosscheck(CELLS / "data.yaml", detections).agrees
    assert {name: result["coco"][name] for name in expected} == expected
    assert note_codes(result).get("duplicate-rows") == {"test": 36}.get(split)


def test_blood_cells_mistakes_are_named():
    with pytest.raises(detbench.InputError, match="first_class: 1"):
        detbench.evaluate(CELLS / "data.yaml", {"path": CELLS / "predictions/val", "first_class": 0})
    with pytest.raises(detbench.InputError, match="save_conf=True"):
        detbench.evaluate({"path": CELLS, "split": "test"}, CELLS / "predictions/test-txt-noconf")


@pytest.mark.parametrize(
    "truth", ["pascalvoc_format", "imagenet_format", "coco_format_v1", "coco_format_v2", "yolo_format"]
)
def test_one_ground_truth_in_many_formats(truth):
    result = detbench.evaluate(REVIEW / "gts" / truth, REVIEW / "dets/coco_format")
    # The YOLO copy has six decimals, which moves a few IoUs across a threshold.
    assert result["coco"]["AP"] == pytest.approx(0.3469581863, abs=1e-3 if truth == "yolo_format" else 1e-10)


def test_text_detections_through_the_common_options():
    settings = {"path": REVIEW / "dets/abs_xyx2y2", "classes": REVIEW / "voc.names"}
    with pytest.raises(detbench.InputError, match=r"score_column: second.*box_format: xyxy.*normalized: false"):
        detbench.evaluate(REVIEW / "gts/pascalvoc_format", settings)
    settings |= {"score_column": "second", "box_format": "xyxy", "normalized": False}
    result = detbench.evaluate(REVIEW / "gts/pascalvoc_format", settings, ["voc07", "voc12"])
    assert [figures["mAP"] for figures in result.values()] == pytest.approx([0.607511, 0.613875], abs=1e-6)
    with pytest.raises(detbench.InputError, match="out of order"):
        detbench.evaluate(REVIEW / "gts/pascalvoc_format", settings | {"classes": REVIEW / "gts/yolo_format/obj.names"})


def test_roboflow_exports():
    folder = DATA / "roboflow-exports"
    assert detbench.load(folder / "sharks-tiny-coco/valid").classes.names == ["fish", "primary", "shark"]
    polygons = detbench.load(folder / "sharks-tiny-yolov9/data.yaml")
    rows = [row for file in folder.glob("sharks-tiny-yolov9/valid/labels/*") for row in file.read_text().splitlines()]
    assert (len(polygons.images), note_codes(polygons)["polygons"]) == (2, sum(len(row.split()) > 5 for row in rows))
    assert len(polygons.images.rejected) == 1  # It has both box and polygon rows.
    check_reader("voc", folder / "chess", expect=[("0af", "black-king", (555, 101, 623, 210))])


def test_createml_export_through_the_example_plugin():
    path = DATA / "roboflow-exports/sharks-tiny-createml/valid/_annotations.createml.json"
    dataset = detbench.load(path, plugins=EXAMPLE_PLUGINS)
    assert dataset.boxes.to("xyxy")[0].tolist() == [302.5 - 485 / 2, 244 - 367.5 / 2, 302.5 + 485 / 2, 244 + 367.5 / 2]


def test_bdd100k_slices():
    folder = DATA / "bdd100k-attributes"
    expected = json.loads((folder / "expected.json").read_text())
    slices = ["occluded", "truncated", {"frame_index": [0, 100, 202]}]
    measured = detbench.evaluate(detbench.load(folder / "gt.json"), folder / "predictions.json", slices=slices)["coco"]
    for name, part in measured.slices.items():
        if part.kind == "objects":
            recorded = expected["object_slices"][name.replace(":", "=")]
            assert part.objects == recorded["gt"]
        else:
            recorded = expected["image_slices"]["frame_index<100" if name.endswith("..100") else "frame_index>=100"]
        assert_recorded({figure: part[figure] for figure in ("AP", "AP50")}, [recorded["AP"], recorded["AP50"]])
    assert len(measured.slices) == 6
