"""The built-in plugins pass detbench.testing's checks, and faulty ones do not."""

import json
from dataclasses import replace

import pytest

import detbench
from conftest import ROOT
from detbench.plugin import Boxes, Metric, MetricResult
from detbench.testing import check_metric, check_reader, check_writer
from detbench_formats import coco
from detbench_metrics.protocols import voc12
from oracles import pycocotools_figures
from scenes import corners

SAMPLE = ROOT / "configs/sample"
(COCO,) = coco.provide_formats()
DOCUMENT = json.loads((SAMPLE / "coco/instances.json").read_text())
FIRST = DOCUMENT["annotations"][0]
EXPECT = [("scene01", DOCUMENT["categories"][FIRST["category_id"] - 1]["name"], corners(FIRST["bbox"]))]


@pytest.mark.parametrize(
    ("name", "path", "expect"),
    [
        ("voc", "voc/Annotations", EXPECT),
        ("voc", "voc-xywh", EXPECT),
        ("coco", "coco/instances.json", EXPECT),
        ("yolo", "yolo", EXPECT),
        ("voc-results", "voc/results", []),
        ("coco", "coco/results.json", []),
        ("yolo", "yolo/predictions", []),
    ],
)
def test_readers(name, path, expect):
    check_reader(name, SAMPLE / path, expect)


@pytest.mark.parametrize(
    ("name", "target"),
    [("voc", {}), ("voc", {"box_format": "xywh"}), ("voc-results", {}), ("voc-results", {"prefix": ""}), ("coco", {}),
     ("yolo", {}), ("yolo", {"split": "test"}), ("yolo", {"layout": "flat"}), ("dota", {})],
)  # fmt: skip
def test_writers(name, target):
    check_writer(name, target)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("voc07", {}),
        ("voc12", {"iou": 0.7}),
        ("coco", {}),
        ("coco", {"class_agnostic": True}),
    ],
)
def test_metrics(name, options):
    check_metric(name, **options)


def as_centres(source, options):
    dataset = COCO.read(source, options)
    return replace(dataset, boxes=Boxes(dataset.boxes.values, "cxcywh"))


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (as_centres, "expected .* on scene01"),
        (lambda source, options: json.loads(source.path.read_text()) and COCO.read(source, options), "byte-order mark"),
        (lambda source, options: json.loads(source.text()) and COCO.read(source, options), "must raise InputError"),
        (lambda source, options: print("reading") or COCO.read(source, options), "printed"),
    ],
)
def test_faulty_readers(read, message):
    with pytest.raises(AssertionError, match=message):
        check_reader(replace(COCO, read=read), SAMPLE / "coco/instances.json", EXPECT)


def write_coco(dataset, path):
    COCO.write(dataset, path, COCO.write_options())


def write_by_name(dataset, path):
    write_coco(dataset, path)
    (path.parent / "written.d").mkdir()


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda dataset, path: write_coco(replace(dataset, crowd=None), path), "a crowd went in"),
        (
            lambda dataset, path: write_coco(replace(dataset, boxes=Boxes(dataset.boxes.values.round(), "xywh")), path),
            "a box",
        ),
        (lambda dataset, path: write_coco(replace(dataset, images=replace(dataset.images, sizes=None)), path), "sizes"),
        (lambda dataset, path: write_coco(replace(dataset, classes=replace(dataset.classes, ids=None)), path), "ids"),
        (write_by_name, "leave its path"),
    ],
)
def test_faulty_writers(write, message):
    with pytest.raises(AssertionError, match=message):
        check_writer(replace(COCO, write=write, write_options=None))


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        (lambda pair: pair.scores.max(), "with no detections"),
        (lambda pair: pair.scores[:1].sum(), "another order"),
        (lambda pair: pair.detections.boxes.values[:, 2].sum(), "another box format"),
        (lambda pair: -1, "not -1"),
    ],
)
def test_faulty_metrics(figure, message):
    with pytest.raises(AssertionError, match=message):
        check_metric(Metric(name="faulty", compute=lambda pair, options: MetricResult({"figure": figure(pair)})))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda figures: {"other": figures["mAP"]}, "names no figure"),
        (lambda figures: {"mAP": figures["mAP"][None]}, "flat array"),
        (lambda figures: {"mAP": figures["mAP"] / 2}, "its mean"),
    ],
)
def test_faulty_figures_for_intervals(spoil, message):
    (voc,) = voc12.provide_metrics()
    stages = replace(voc.stages, class_figures=lambda *arguments: spoil(voc.stages.class_figures(*arguments)))
    with pytest.raises(AssertionError, match=message):
        check_metric(replace(voc, name="faulty", stages=stages))


def test_saved_coco_is_read_rightly_by_pycocotools(tmp_path):
    detbench.save(detbench.load(SAMPLE / "voc"), tmp_path / "truth.json", format="coco")
    results = json.loads((SAMPLE / "coco/results.json").read_text())
    saved = json.loads((tmp_path / "truth.json").read_text())
    assert pycocotools_figures(saved, results) == pycocotools_figures(DOCUMENT, results)


def test_a_writer_must_keep_the_shapes_that_it_claims():
    def swapping_axes(dataset, *arguments):
        if "keypoints" in dataset.shapes:
            points = dataset.shapes["keypoints"]
            dataset = replace(dataset, shapes={"keypoints": replace(points, values=points.values[:, :, [1, 0, 2]])})
        return COCO.write(dataset, *arguments)

    with pytest.raises(AssertionError, match="keypoints came back changed"):
        check_writer(replace(COCO, write=swapping_axes, stores=["keypoints"]))
    with pytest.raises(AssertionError, match="masks did not come back"):
        check_writer(
            replace(COCO, write=lambda data, *rest: COCO.write(replace(data, shapes={}), *rest), stores=["mask"])
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda dataset: replace(dataset, shapes={}), "none are read"),
        (lambda dataset: replace(dataset, unread={"masks": 0}), "counted in `unread`"),
        (lambda dataset: replace(dataset, boxes=Boxes(dataset.boxes.values + 50, "xywh")), "outside their boxes"),
    ],
)
def test_a_reader_must_give_the_shapes_that_it_claims(tmp_path, change, message):
    annotation = FIRST | {"bbox": [1, 2, 8, 6], "area": 24, "segmentation": [[1, 2, 9, 2, 9, 8]]}
    (tmp_path / "masks.json").write_text(json.dumps(DOCUMENT | {"annotations": [annotation]}))
    check_reader("coco", tmp_path / "masks.json")
    faulty = replace(COCO, read=lambda source, options: change(COCO.read(source, options)), stores=["mask"])
    with pytest.raises(AssertionError, match=message):
        check_reader(faulty, tmp_path / "masks.json")


def test_a_metric_must_score_the_shapes_that_it_claims():
    def first_box(pair, options):
        best = pair.detections.boxes.areas()[pair.scores.argsort()[-1:]]
        return MetricResult({"area": float(best.sum())})

    check_metric(Metric(name="area", compute=first_box))
    with pytest.raises(AssertionError, match="on masks: the figures follow the boxes"):
        check_metric(Metric(name="area", compute=first_box, geometries=["box", "mask"]))
