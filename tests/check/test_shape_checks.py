"""Row options, misread checks and `inspect` on masks, keypoints and rotated boxes. All inputs are synthetic."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detbench
from detbench.plugin import Format, hookimpl
from scenes import note_codes

WIDTH = 320
HEIGHT = 160
IMAGES = [{"id": key, "file_name": f"{key}.jpg", "width": WIDTH, "height": HEIGHT} for key in range(12)]
PATHS = ("truth.json", "results.json")
DEGREES = "degrees-cw"


def boxes():
    """Two to an image, apart."""
    rng = np.random.default_rng(0)
    return [[*(rng.integers(5, 70, 2) + np.array([160 * (row % 2), 0])).tolist(), 70, 40] for row in range(24)]


def write(objects, detections):
    def records(fields, **more):
        return [{"image_id": row // 2, "category_id": 1, **more, **shape} for row, shape in enumerate(fields)]

    annotations = [{"id": row, **record} for row, record in enumerate(records(objects, iscrowd=0, area=2000), 1)]
    categories = [{"id": 1, "name": "thing"}]
    Path(PATHS[0]).write_text(json.dumps({"images": IMAGES, "categories": categories, "annotations": annotations}))
    Path(PATHS[1]).write_text(json.dumps(records(detections, score=0.9)))


def error_of(*sides, **options):
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate(*(sides or PATHS), **options)
    return caught.value


def findings(path, **options):
    return {finding.code: finding.affected for finding in detbench.inspect(path, **options).findings}


def reference_ap(kind):
    truth = COCO(PATHS[0])
    truth.dataset["info"] = {}
    evaluation = COCOeval(truth, truth.loadRes(PATHS[1]), kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


def bitmap(box):
    left, top, width, height = box
    pixels = np.zeros((HEIGHT, WIDTH), dtype=np.uint8)
    pixels[top : top + height, left : left + width] = 1
    return pixels


def rle(pixels):
    encoded = coco_mask.encode(np.asfortranarray(pixels))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def triangle(box, upper=True, scale=(1, 1)):
    left, top, width, height = box
    third = (left + width, top) if upper else (left, top + height)
    points = np.array([(left, top), third, (left + width, top + height)]) * scale
    return {"bbox": box, "segmentation": [points.ravel().tolist()]}


def masked(box, change=lambda pixels: pixels, with_box=True):
    return {"segmentation": rle(change(bitmap(box)))} | ({"bbox": box} if with_box else {})


def posed(box, change=lambda xy, box: xy, with_box=True):
    xy = np.random.default_rng(1).random((17, 2)) * box[2:] + box[:2]
    keypoints = np.column_stack([change(xy, np.array(box)), np.full(17, 2)])
    return {"keypoints": keypoints.ravel().tolist()} | ({"bbox": box} if with_box else {})


def turned(change=lambda degrees: degrees):
    angles = np.linspace(15, 90, 24)
    return [
        {"bbox": [x + 35, y + 20, 70, 16, change(angle)]} for (x, y, _, _), angle in zip(boxes(), angles, strict=True)
    ]


def with_angles(truth=DEGREES, detections=DEGREES):
    return {"path": PATHS[0], "angles": truth}, {"path": PATHS[1], "angles": detections}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("duplicates", ["auto", "drop"])
@pytest.mark.parametrize(("geometry", "kind"), [("box", "bbox"), ("mask", "segm")])
def test_equal_boxes_with_other_masks_are_no_duplicates(geometry, kind, duplicates):
    twins = [triangle(box, upper) for box in boxes()[:12] for upper in (True, False)]
    write(twins, [shape | {"segmentation": rle(bitmap(shape["bbox"]) * half(shape))} for shape in twins[:-3]])
    sides = [{"path": path, "duplicates": duplicates} for path in PATHS]
    result = detbench.evaluate(*sides, geometry=geometry)
    assert result["coco"]["AP"] == reference_ap(kind)
    assert "duplicate-rows" not in note_codes(result)


def half(shape):
    return coco_mask.decode(coco_mask.frPyObjects(shape["segmentation"], HEIGHT, WIDTH))[:, :, 0]


def test_equal_masks_are_duplicates():
    write(list(map(masked, boxes())), [masked(box) for box in boxes()[::2] for _ in range(2)])
    assert error_of(geometry="box").code == "doubled-rows"


def test_normalized_holds_for_polygons_too():
    scale = np.array([1 / WIDTH, 1 / HEIGHT])
    fractions = [triangle(box, scale=scale) | {"bbox": (box * np.tile(scale, 2)).tolist()} for box in boxes()]
    write(list(map(triangle, boxes())), fractions)
    assert error_of(geometry="mask").setting == "detections.normalized"
    assert detbench.evaluate(PATHS[0], {"path": PATHS[1], "normalized": True}, geometry="mask")["coco"]["AP"] == 1


@pytest.mark.parametrize("options", [{"box_format": "xyxy"}, {"normalized": True}])
def test_boxes_around_an_rle_have_no_format_or_unit(options):
    write(list(map(masked, boxes())), [masked(box, with_box=False) for box in boxes()])
    assert detbench.evaluate(PATHS[0], {"path": PATHS[1], **options}, geometry="box")["coco"]["AP"] == 1


@pytest.mark.parametrize("options", [{"box_format": "xywh"}, {"normalized": True}])
def test_five_numbers_have_one_layout(options):
    write(turned(), turned())
    truth, detections = with_angles()
    error = error_of(truth, detections | options)
    assert (error.code, error.setting) == ("bad-setting", f"detections.{next(iter(options))}")


def test_a_negative_side_of_a_rotated_box():
    objects = turned()
    objects[3]["bbox"][2] *= -1
    write(objects, turned())
    truth, detections = with_angles()
    assert error_of(truth, detections).setting == "ground_truth.bad_boxes"
    assert detbench.evaluate(truth | {"bad_boxes": "flip"}, detections)["coco"]["AP"] == 1


@pytest.mark.parametrize("change", [np.negative, np.radians, lambda degrees: -np.radians(degrees)])
@pytest.mark.parametrize("side", ["detections", "ground_truth"])
def test_the_advice_on_angles_holds_the_right_settings(side, change):
    write(*((turned(), turned(change)) if side == "detections" else (turned(change), turned())))
    error = error_of(*with_angles())
    assert error.code == "misread-angles"
    for choice in error.remedy.split("If ")[1:] or [error.remedy]:  # Here either side's mirror image is exact.
        settings = dict(re.findall(r"`(\w+)\.angles: ([\w-]+)`", choice))
        sides = with_angles(settings.get("ground_truth", DEGREES), settings.get("detections", DEGREES))
        assert detbench.evaluate(*sides)["coco"]["AP"] == 1


def test_both_sides_in_the_other_unit():
    write(turned(np.radians), turned(np.radians))
    assert error_of(*with_angles()).setting == "ground_truth.angles"
    assert findings(PATHS[0], angles=DEGREES)["misread"]


def test_mirrored_corners_stop_though_the_boxes_around_them_are_equal():
    centres = np.array(boxes())[:, None, :2] + 40.0
    corners = np.array([(-30, -20), (-20, -30), (30, 20), (20, 30)])
    columns = {"image": np.arange(24) // 2, "label": [0] * 24}
    truth = detbench.Dataset.from_arrays(**columns, rotated=centres + corners)
    detections = detbench.Dataset.from_arrays(**columns, rotated=centres + corners * [-1, 1], score=[0.9] * 24)
    assert error_of(truth, detections).code == "misread-angles"


@pytest.mark.parametrize("with_box", [True, False])
@pytest.mark.parametrize(
    ("change", "code"),
    [
        (np.transpose, "mask-size"),
        (lambda pixels: pixels[::2, ::4], "mask-size"),
        (lambda pixels: pixels.reshape(WIDTH, HEIGHT).T, "misread-masks"),
        (lambda pixels: np.pad(pixels[::2], ((40, 40), (0, 0))), "misread-input-size"),
    ],
)
def test_misread_masks(change, code, with_box):
    write(list(map(masked, boxes())), [masked(box, change, with_box) for box in boxes()])
    assert error_of(geometry="mask" if with_box else "box").code == code
    assert ("mask-size" if code == "mask-size" else "misread") in findings(PATHS[1], ground_truth=PATHS[0])


@pytest.mark.parametrize("side", [0, 1])
def test_polygons_in_fractions_beside_boxes_in_pixels(side):
    sides = [list(map(triangle, boxes()))] * 2
    sides[side] = [triangle(box, scale=(1 / WIDTH, 1 / HEIGHT)) for box in boxes()]
    write(*sides)
    error = error_of(geometry="mask")
    assert (error.code, error.place, error.setting) == ("misread-masks", PATHS[side], "")


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    "change",
    [
        lambda xy, box: xy / (WIDTH, HEIGHT),
        lambda xy, box: xy[:, ::-1],
        lambda xy, box: xy - box[:2],
        lambda xy, box: (xy - box[:2]) / box[2:],
    ],
)
def test_misread_keypoints(change, side):
    sides = [list(map(posed, boxes()))] * 2
    sides[side] = [posed(box, change) for box in boxes()]
    write(*sides)
    error = error_of(geometry="keypoints")
    assert (error.code, error.place, error.setting) == ("misread-keypoints", PATHS[side], "")


def test_bare_keypoints_in_fractions_name_normalized():
    write(list(map(posed, boxes())), [posed(box, lambda xy, box: xy / (WIDTH, HEIGHT), False) for box in boxes()])
    assert error_of().setting == "detections.normalized"
    assert detbench.evaluate(PATHS[0], {"path": PATHS[1], "normalized": True})["coco"]["AP"] == 1


def test_placeholders_and_images_without_labelled_points_get_their_score():
    """A top-down model is run only on the people who have labelled points."""
    objects = [posed(box) | {"num_keypoints": 17} for box in boxes()[:4]]
    objects += [{"bbox": box, "keypoints": [0] * 51, "num_keypoints": 0} for box in boxes()[4:]]
    write(objects, [posed(box, lambda xy, box: xy * (np.arange(17) > 1)[:, None], False) for box in boxes()[:4]])
    assert detbench.evaluate(*PATHS)["coco"]["AP"] == reference_ap("keypoints")


def test_inspect_counts_shapes_and_their_faults():
    objects = [masked(box) | posed(box) for box in boxes()]
    del objects[0]["segmentation"]
    objects[1] |= masked(boxes()[1], np.transpose)
    objects[2] |= masked(boxes()[2], np.zeros_like)
    objects[3]["num_keypoints"] = 0
    write(objects, [{"keypoints": posed(box)["keypoints"][:42]} for box in boxes()])
    counts = detbench.inspect(PATHS[0]).counts
    assert (counts["masks"], counts["keypoints"]) == (23, 24)
    assert findings(PATHS[0]) == {"missing-shapes": 1, "mask-size": 1, "empty-masks": 1, "stale-num-keypoints": 1}
    assert findings(PATHS[1], ground_truth=PATHS[0]) == {"keypoint-count": 24}

    objects[4]["keypoints"] = objects[4]["keypoints"][:42]
    write(objects, [])
    assert "keypoint-count" in findings(PATHS[0])


@pytest.mark.parametrize("geometry", ["mask", "boundary", "keypoints", "rotated"])
def test_the_config_of_each_geometry(cli, sample, geometry):
    outcome = cli("run", f"{geometry}.yaml", "--json", "-")
    coco = outcome.json["metrics"]["coco"]
    assert (outcome.status, coco["geometry"]) == (0, geometry)
    assert 0 < coco["summary"]["AP"] < 1


def test_a_box_before_each_yolo_polygon(files):
    files({"labels/a.txt": "0 .3 .4 .4 .4 .1 .2 .5 .2 .5 .6\n0 .5 .5 .2 .2 .4 .4 .6 .4 .6 .6 .4 .6"})
    with pytest.raises(detbench.InputError) as caught:
        detbench.load("labels")
    assert (caught.value.code, caught.value.setting) == ("ambiguous-rows", "rows")
    boxes = detbench.load("labels", rows="box-and-polygon").boxes.to("xyxy")
    assert boxes == pytest.approx(np.array([[0.1, 0.2, 0.5, 0.6], [0.4, 0.4, 0.6, 0.6]]))


def test_a_local_format_gets_the_check_for_another_split():
    def read(source, options):
        rows = boxes() if source.choose_split(["val", "test"]) == "test" else [[0, 0, 5, 5]] * 24
        return detbench.Dataset.from_arrays(image=np.arange(24) // 2, label=[1] * 24, boxes=rows, box_format="xywh")

    class Plugin:
        @hookimpl
        def provide_formats(self):
            return [Format(name="local", summary="Synthetic.", read=read)]

    write([], [{"bbox": box} for box in boxes()])
    assert error_of({"path": PATHS[0], "format": "local"}, PATHS[1], plugins=[Plugin()]).code == "misread-split"
