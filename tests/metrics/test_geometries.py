"""Every geometry, with every metric and through every interface."""

import json

import numpy as np
import pytest
from PIL import Image

import detbench
from detbench.testing import check_metric
from geometry_scenes import HEIGHT, WIDTH
from report_page import Page
from scenes import note_codes

ANALYSES = ["thresholds", "confusion", "errors", "calibration", "worst-images"]
METRICS = ["coco", "lvis", "voc07", "voc12", "dota", "open-images", "ultralytics", *ANALYSES]
OVERLAPS = {"box": "box IoU", "mask": "mask IoU", "boundary": "boundary IoU", "keypoints": "OKS"}
OVERLAPS |= {"rotated": "rotated IoU"}
CANNOT = {("lvis", "keypoints"), ("dota", "keypoints"), ("dota", "mask"), ("dota", "boundary")}
CANNOT |= {("ultralytics", "boundary")}
FILES = ("truth.json", "results.json")
POSE = np.random.default_rng(0).random((17, 2))  # as shares of a box
IMAGES = range(1, 25)


def record(image_id, category_id, box, **more):
    """A whole-pixel box, which is also its mask and has a pose stretched over it."""
    left, top, width, height = map(int, box)
    right = left + width
    bottom = top + height
    points = np.column_stack([POSE * (width, height) + (left, top), np.full(len(POSE), 2)])
    return more | {
        "image_id": image_id,
        "category_id": int(category_id),
        "bbox": [left, top, width, height],
        "segmentation": [[left, top, right, top, right, bottom, left, bottom]],
        "keypoints": points.ravel().tolist(),
        "attributes": {"rotation": 0},
    }


def document(annotations):
    return {
        "images": [{"id": key, "file_name": f"{key}.png", "width": WIDTH, "height": HEIGHT} for key in IMAGES],
        "categories": [{"id": key, "name": str(key)} for key in (1, 2)],
        "annotations": [annotation | {"id": number} for number, annotation in enumerate(annotations, 1)],
    }


def synthetic_scene():
    rng = np.random.default_rng(0)
    annotations = []
    results = []
    for image_id in np.repeat(IMAGES, 2).tolist():
        box = np.array([*rng.integers(6, 30, 2), *rng.choice([20, 40, 100], 2)])
        label = rng.integers(1, 3)
        annotations.append(record(image_id, label, box, iscrowd=int(rng.random() < 0.1), area=int(box[2] * box[3])))
        for _ in range(rng.integers(3)):
            guess = box + rng.integers(-5, 6, 4) * rng.integers(2)
            results.append(record(image_id, label if rng.random() < 0.9 else 3 - label, guess, score=rng.random()))
    return document(annotations), results


@pytest.fixture
def scene(files):
    truth, results = synthetic_scene()
    files(dict(zip(FILES, (truth, results), strict=True)))
    return truth, results


def without(key, records):
    return [{name: value for name, value in record.items() if name != key} for record in records]


def batch(records, **keys):
    """One dict an image, for an Evaluator."""
    keys |= {"boxes": "bbox", "labels": "category_id"}
    images = []
    for image_id in IMAGES:
        rows = [record for record in records if record["image_id"] == image_id]
        columns = {name: np.array([row[key] for row in rows]) for name, key in keys.items()}
        columns["masks"] = np.zeros((len(rows), HEIGHT, WIDTH), dtype=np.bool_)
        for bitmap, (left, top, width, height) in zip(columns["masks"], columns["boxes"], strict=True):
            bitmap[top : top + height, left : left + width] = True
        columns["keypoints"] = np.reshape([row["keypoints"] for row in rows], (-1, len(POSE), 3))
        columns["rotated"] = np.reshape([row["segmentation"] for row in rows], (-1, 4, 2))
        images.append(columns | {"image_id": image_id})
    return images


def summaries(result):
    return {name: dict(figures) for name, figures in result.items()}


@pytest.mark.parametrize("geometry", OVERLAPS)
def test_every_interface_gives_the_same_figures(geometry, scene, cli):
    truth, results = scene
    metrics = [metric for metric in METRICS if (metric, geometry) not in CANNOT]
    evaluated = detbench.evaluate(*FILES, metrics, geometry=geometry)
    expected = summaries(evaluated)
    for name, result in evaluated.items():
        overlap = "ProbIoU" if (name, geometry) == ("ultralytics", "rotated") else OVERLAPS[geometry]
        assert result.geometry == geometry
        assert overlap in " ".join([result.title, *result.legend.values()])
        assert 0 < next(iter(result.values())) < 1

    flags = [word for metric in metrics for word in ("-m", metric)]
    gate = f"require.coco.AP={expected['coco']['AP'] + 0.01}"
    outcome = cli("run", *FILES, "-g", geometry, *flags, "--intervals", "--resamples", 50, "--set", gate, "--json", "-")
    assert outcome.status == 1
    printed = outcome.json["metrics"]
    assert {name: result["summary"] for name, result in printed.items()} == expected
    assert {name for name in printed if printed[name].get("intervals")} == {*METRICS[:7]} & {*metrics}

    with open("fewer.json", "w") as file:
        json.dump(results[::2], file)
    comparison = detbench.compare(*FILES, "fewer.json", metrics, geometry=geometry, intervals={"resamples": 50})
    candidate, baseline = comparison.results.values()
    assert summaries(candidate) == expected
    assert baseline["coco"].geometry == geometry
    assert baseline["coco"]["AP"] < candidate["coco"]["AP"]

    evaluator = detbench.Evaluator(metrics, geometry=geometry, box_format="xywh")
    evaluator.update(batch(results, scores="score"), batch(truth["annotations"], iscrowd="iscrowd", area="area"))
    assert summaries(evaluator.compute()) == expected


@pytest.mark.parametrize("geometry", ["mask", "rotated"])
def test_boxes_drawn_as_other_shapes_give_the_box_values(geometry, scene):
    differ = CANNOT | {("ultralytics", "rotated")}  # ProbIoU is not the IoU.
    metrics = [metric for metric in METRICS if (metric, geometry) not in differ]
    as_boxes = {
        metric: {"inclusive_pixels": False} if metric in ("voc07", "voc12", "dota") else {} for metric in metrics
    }
    expected = detbench.evaluate(*FILES, as_boxes, geometry="box")
    result = detbench.evaluate(*FILES, metrics, geometry=geometry)
    assert summaries(result) == summaries(expected)
    assert "pixels" in expected["voc12"].title
    assert "pixels" not in result["voc12"].title


@pytest.mark.parametrize(("metric", "geometry"), sorted(CANNOT))
def test_a_metric_without_the_geometry(metric, geometry, scene):
    with pytest.raises(detbench.InputError) as raised:
        detbench.evaluate(*FILES, metric, geometry=geometry)
    assert (raised.value.code, raised.value.setting) == ("bad-setting", f"metrics.{metric}.geometry")


def test_several_geometries_get_suffixes(scene):
    result = detbench.evaluate(*FILES, ["coco", "voc12"], geometry=["box", "mask"])
    assert list(result) == ["coco-box", "coco-mask", "voc12-box", "voc12-mask"]
    assert "unused-shapes" not in note_codes(result)


def test_a_report_does_not_ask_for_a_geometry_that_was_scored(scene, cli):
    report = "reports=[{csv: {table: worst-images.images}}]"
    outcome = cli("run", *FILES, "-g", "box", "-g", "mask", "--set", report)
    assert (outcome.status, "[unused-shapes]" in outcome.err) == (0, False)


def test_the_default_geometry(scene, files):
    result = detbench.evaluate(*FILES, ["coco"])
    assert result["coco"].geometry == "box"
    assert "unused-shapes" in note_codes(result)
    assert detbench.evaluate(*FILES, "dota")["dota"].geometry == "rotated"

    for geometry, other in (("mask", "keypoints"), ("keypoints", "segmentation")):
        files({"results.json": without("attributes", without("bbox", without(other, scene[1])))})
        result = detbench.evaluate(*FILES)
        assert result["coco"].geometry == geometry
        assert "unused-shapes" not in note_codes(result)


def test_dota_wants_more_than_the_threshold(files):
    files(
        {
            "truth.json": document([record(1, 1, [0, 0, 40, 40])]),
            "results.json": [record(1, 1, [0, 0, 20, 40], score=1)],
        }
    )
    result = detbench.evaluate(*FILES, ["dota", "voc07"], geometry="rotated", checks=False)
    assert (result["dota"]["mAP"], result["voc07"]["mAP"]) == (0, 1)


def test_dota_conforms():
    check_metric("dota", geometry="box")


def three_objects(files, key):
    """The second lacks its shape and is detected, with the top score. The third is missed."""
    objects = [record(image_id, 1, [10, 10, 50, 50], area=2500) for image_id in (1, 2, 3)]
    results = [record(image_id, 1, [10, 10, 50, 50], score=image_id / 3) for image_id in (1, 2)]
    del objects[1][key]
    files({"truth.json": document(objects), "results.json": results})


@pytest.mark.parametrize("metric", ["voc12", "open-images"])
@pytest.mark.parametrize(
    ("geometry", "key", "rule", "expected"),
    [
        ("mask", "segmentation", "box", 2 / 3),
        ("mask", "segmentation", "drop", 1 / 2 * 1 / 2),
        ("mask", "segmentation", "ignore", 1 / 2),
        ("keypoints", "keypoints", "drop", 1 / 2 * 1 / 2),
        ("keypoints", "keypoints", "ignore", 1 / 2),
    ],
)
def test_missing_shapes(metric, geometry, key, rule, expected, files):
    three_objects(files, key)
    with pytest.raises(detbench.InputError) as raised:
        detbench.evaluate(*FILES, metric, geometry=geometry)
    assert (raised.value.code, raised.value.setting) == ("missing-shapes", "ground_truth.missing_shapes")

    truth = {"path": "truth.json", "missing_shapes": rule}
    result = detbench.evaluate(truth, "results.json", metric, geometry=geometry)
    assert result[metric]["mAP"] == pytest.approx(expected)
    assert note_codes(result)["shapes-missing"] == 1
    assert detbench.crosscheck(truth, "results.json", geometry=geometry).to_dict()["agrees"]


@pytest.mark.parametrize(("rule", "small_ap"), [("auto", 1), ("box", 1), ("shape", 0.5)])
def test_detection_area(rule, small_ap, files):
    """The most confident detection is false, with a small mask in a large box."""
    small = record(1, 1, [0, 0, 10, 10])
    fp = record(1, 1, [50, 50, 10, 10], score=0.9) | {"bbox": [50, 50, 100, 100]}
    files({"truth.json": document([small]), "results.json": [fp, small | {"score": 0.5}]})
    result = detbench.evaluate(*FILES, {"coco": {"detection_area": rule}}, geometry="mask", checks=False)
    assert result["coco"]["APs"] == pytest.approx(small_ap)


@pytest.mark.parametrize(
    ("geometry", "setting", "read_options", "options"),
    [("mask", "ground_truth.area", {"area": "shape"}, {}), ("keypoints", "oks_area", {}, {"oks_area": "box"})],
)
def test_placeholder_areas_stop_the_run(geometry, setting, read_options, options, scene, files):
    expected = detbench.evaluate(*FILES, metrics={"coco": options}, geometry=geometry)
    files({"truth.json": document([annotation | {"area": 0} for annotation in scene[0]["annotations"]])})
    with pytest.raises(detbench.InputError) as raised:
        detbench.evaluate(*FILES, geometry=geometry)
    assert (raised.value.code, raised.value.setting) == ("impossible-areas", setting)
    corrected = detbench.evaluate({"path": "truth.json"} | read_options, FILES[1], {"coco": options}, geometry=geometry)
    assert summaries(corrected) == summaries(expected)


@pytest.mark.parametrize("metric", ["voc12", "open-images"])
def test_a_person_without_labelled_points_takes_no_match_from_a_neighbour(metric, files):
    person = record(1, 1, [10, 10, 50, 50], area=2500)
    unlabelled = person | {"keypoints": [0] * 51}
    files({"truth.json": document([unlabelled, person]), "results.json": [record(1, 1, [11, 10, 50, 50], score=1)]})
    assert detbench.evaluate(*FILES, metric, geometry="keypoints")[metric]["mAP"] == 1


@pytest.mark.parametrize(("geometry", "objects"), [("box", 1), ("rotated", 2)])
def test_ultralytics_counts_difficult_objects_as_its_converters_do(geometry, objects, files):
    easy = record(1, 1, [10, 10, 50, 50])
    difficult = record(2, 1, [10, 10, 50, 50], difficult=1)
    files({"truth.json": document([easy, difficult]), "results.json": [easy | {"score": 1}]})
    assert detbench.evaluate(*FILES, "ultralytics", geometry=geometry)["ultralytics"].counts["1"]["objects"] == objects


def test_ultralytics_keeps_objects_that_share_only_their_box(files):
    first = record(1, 1, [10, 10, 50, 50], area=2500)
    second = first | {"segmentation": [[10, 10, 60, 10, 60, 60]]}
    files({"truth.json": document([first, second, first]), "results.json": [first | {"score": 1}]})
    result = detbench.evaluate(*FILES, "ultralytics", geometry="mask")
    assert result["ultralytics"].counts["1"]["objects"] == 2
    assert "reduced-masks" in note_codes(result)


@pytest.mark.parametrize(("geometry", "lines", "dots"), [("mask", 1, 0), ("rotated", 1, 0), ("keypoints", 19, 17)])
def test_pictures_show_the_shapes(geometry, lines, dots, files, cli):
    missed = record(1, 1, [20, 30, 100, 60])
    files({"truth.json": document([missed]), "results.json": [missed | {"score": 0.01}]})
    Image.new("RGB", (WIDTH, HEIGHT)).save("1.png")
    assert cli("run", *FILES, "-g", geometry, "--set", "ground_truth.images=.", "-o", "report.html").status == 0
    with open("report.html", encoding="utf-8") as file:
        (picture,) = Page(file.read()).sections["worst-images"]["pictures"]
    (mark,) = picture["marks"]
    path = mark["lines"] + mark["dots"]
    assert (mark["verdict"], path.count("M"), path.count("h0")) == ("missed", lines + dots, dots)
    if not dots:
        assert path == "M20,30 120,30 120,90 20,90 20,30"
