"""Masks, keypoints and rotated boxes in CVAT, LabelMe and roLabelImg files. All the data is synthetic."""

import base64
import io
import math

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

import detbench
from scenes import note_codes, rows_of

WIDTH = 64
HEIGHT = 48
RING = np.array([[1, 1, 1, 0], [1, 0, 1, 1], [1, 1, 1, 1]], dtype=np.uint8)
RING_COUNTS = "0, 3, 1, 1, 1, 6"
TRIANGLE = [30, 30, 50, 30, 40, 45]
# A box of 20 x 10 around (30, 20), turned clockwise by the angle whose cosine is 0.8 and whose sine is 0.6.
ANGLE = math.atan2(3, 4)
TURNED = [[25, 10], [41, 22], [35, 30], [19, 18]]
BOX = '<box label="cat" xtl="20" ytl="15" xbr="40" ybr="25" {}/>'
MASK = '<mask label="cat" rle="{}" left="5" top="6" width="4" height="3" group_id="1"/>'
POINTS = '<points label="cat" points="{}"/>\n'
SKELETON_LABELS = "<label><name>pose</name></label>" + "".join(
    f"<label><name>{name}</name><parent>pose</parent></label>" for name in ("head", "hip", "foot")
)
SKELETON = (
    '<skeleton label="pose" {}><points label="foot" points="5,6" occluded="1"/><points label="head" points="1,2"/>'
    '<points label="hip" points="30,40" outside="1"/></skeleton>'
)


def cvat(shapes, size=f'width="{WIDTH}" height="{HEIGHT}"'):
    meta = f"<meta><task><labels>{SKELETON_LABELS}</labels></task></meta>"
    return {"a.xml": f'<annotations>{meta}<image name="a.jpg" {size}>\n{shapes}</image></annotations>'}


def labelme(*shapes):
    return {"a.json": {"shapes": shapes, "imagePath": "a.jpg", "imageWidth": WIDTH, "imageHeight": HEIGHT}}


def shape(kind, points, label="cat", group=None, **more):
    return {"label": label, "points": points, "shape_type": kind, "group_id": group, **more}


def rolabelimg(box):
    return {"a.xml": f"<annotation>\n<object><name>cat</name><robndbox>{box}</robndbox></object></annotation>"}


def five_numbers(angle, width=20):
    return f"<cx>30</cx><cy>20</cy><w>{width}</w><h>10</h><angle>{angle}</angle>"


def png(bitmap):
    file = io.BytesIO()
    Image.fromarray(bitmap).save(file, format="PNG")
    return base64.b64encode(file.getvalue()).decode()


@pytest.fixture
def load(files):
    def load(content, geometry=None, **options):
        files(content)
        return detbench.load(next(iter(content)), **({"geometry": geometry} if geometry else {}), **options)

    return load


def bitmaps(dataset):
    """(rows, height, width)"""
    runs = dataset.shapes["mask"].on_images(np.tile([WIDTH, HEIGHT], (len(dataset), 1)).astype(float)).runs()
    pixels = np.zeros((len(dataset), WIDTH * HEIGHT), dtype=np.uint8)
    for row, start, stop in zip(np.repeat(range(len(dataset)), runs.count), runs.start, runs.stop, strict=True):
        pixels[row, start:stop] = 1
    return pixels.reshape(-1, WIDTH, HEIGHT).transpose(0, 2, 1)


def dataset_of(**columns):
    count = len(next(iter(columns.values())))
    images = {"image": ["a.jpg"] * count, "all_images": ["a.jpg"], "image_sizes": [[WIDTH, HEIGHT]]}
    return detbench.Dataset.from_arrays(label=["cat"] * count, box_format="xyxy", **images, **columns)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "content",
    [
        cvat(MASK.format(RING_COUNTS) + '<polygon label="cat" points="30,30;50,30;40,45" group_id="1"/>'),
        labelme(
            shape("mask", [[5, 6], [8, 8]], group=1, mask=png(RING)),
            shape("polygon", np.reshape(TRIANGLE, (3, 2)).tolist(), group=1),
        ),
    ],
)
def test_a_group_is_one_mask(load, content):
    expected = coco_mask.decode(coco_mask.frPyObjects([TRIANGLE], HEIGHT, WIDTH))[:, :, 0]
    expected[6:9, 5:9] = RING
    assert np.array_equal(bitmaps(load(content, "mask")), [expected])
    as_boxes = load(content)
    assert (as_boxes.shapes, as_boxes.unread, as_boxes.boxes_derived) == ({}, {"masks": 1}, False)
    assert rows_of(as_boxes) == rows_of(load(content, "mask")) == [("a.jpg", "cat", [5, 6, 50, 45])]


def test_a_mask_is_cut_at_the_edge_of_its_image(load):
    expected = np.zeros((1, HEIGHT, WIDTH))
    expected[0, :2, -2:] = RING[1:, :2]
    assert np.array_equal(bitmaps(load(labelme(shape("mask", [[62, -1], [65, 1]], mask=png(RING))), "mask")), expected)


def test_ellipses_and_circles(load):
    turned = load(
        cvat(f'<ellipse label="cat" cx="30" cy="20" rx="20" ry="5" rotation="{math.degrees(ANGLE)}"/>'), "mask"
    )
    reach = np.array([math.hypot(16, 3), math.hypot(12, 4)])
    assert turned.boxes.values[0] == pytest.approx(np.hstack([-reach, reach]) + np.tile([30, 20], 2))
    x, y = (turned.shapes["mask"].polygons(0)[0] - [30, 20]).T
    assert np.hypot((0.8 * x + 0.6 * y) / 20, (0.8 * y - 0.6 * x) / 5) == pytest.approx(1, abs=1e-4)
    points = load(labelme(shape("circle", [[30, 20], [36, 28]])), "mask").shapes["mask"].polygons(0)[0]
    assert np.hypot(*((points[1:] + points[:-1]) / 2 - [30, 20]).T) == pytest.approx(10, abs=0.02)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (cvat(BOX.format(f'rotation="{math.degrees(ANGLE)}"')), {}),
        (labelme(shape("oriented_rectangle", TURNED)), {}),
        (labelme(shape("polygon", TURNED)), {"geometry": "rotated"}),
        (rolabelimg(five_numbers(ANGLE)), {}),
        (rolabelimg(five_numbers(-math.degrees(ANGLE))), {"angles": "degrees-ccw"}),
    ],
)
def test_rotated_boxes(load, content, options):
    dataset = load(content, **options)
    assert dataset.shapes["rotated"].corners[0] == pytest.approx(np.array(TURNED))
    assert dataset.boxes.to("xyxy")[0] == pytest.approx([19, 10, 41, 30])


def test_an_upright_box_is_turned_by_0(load):
    corners = load(cvat(BOX.format("") * 10), "rotated").shapes["rotated"].corners
    assert corners.tolist() == [[[20, 15], [40, 15], [40, 25], [20, 25]]] * 10


def test_a_skeleton_belongs_to_the_box_in_its_group(load):
    content = cvat(SKELETON.format('group_id="7"') + BOX.format('group_id="7"') + SKELETON.format(""))
    dataset = load(content, "keypoints")
    assert dataset.shapes["keypoints"].values.tolist() == [[[1, 2, 2], [30, 40, 0], [5, 6, 1]]] * 2
    assert rows_of(dataset) == [("a.jpg", "cat", [20, 15, 40, 25]), ("a.jpg", "pose", [1, 2, 5, 6])]
    as_boxes = load(content)
    assert (len(as_boxes), as_boxes.unread, note_codes(as_boxes)) == (1, {"keypoints": 2}, {"shapes-skipped": 2})


def test_unread_keypoints_are_counted_by_object_and_apart_from_skipped_shapes(load):
    points = [shape("point", [[1, 2]], name, group) for name, group in [("1", 0), ("2", 0), ("1", None)]]
    dataset = load(labelme(shape("rectangle", [[0, 0], [9, 9]], group=0), *points))
    assert {note.code for note in dataset.notes} == {"shapes-skipped"}
    assert [(note.noun, note.count) for note in dataset.notes] == [("shape", 1), ("object", 1)]


def test_many_boxes_keep_their_attributes_and_groups(load):
    coloured = BOX.format('occluded="1"').replace("/>", '><attribute name="colour">red</attribute></box>')
    boxes = BOX.format("") * 250 + coloured + BOX.format('group_id="7"') * 8
    dataset = load(cvat(SKELETON.format('group_id="7"') + boxes), "keypoints")
    assert dataset.extras["colour"].tolist() == [""] * 250 + ["red"] + [""] * 8
    assert dataset.extras["occluded"].tolist() == ["0"] * 250 + ["1"] + ["0"] * 8
    assert np.flatnonzero(~dataset.shapes["keypoints"].missing()).tolist() == [251]


def test_an_entity_that_may_hold_shapes_stops(load):
    with pytest.raises(detbench.InputError) as caught:
        load({"a.xml": '<!DOCTYPE annotations [<!ENTITY more "x">]>' + cvat("&more;")["a.xml"]}, format="cvat")
    assert caught.value.code == "bad-file"


@pytest.mark.parametrize("format", ["cvat", "open-images"])
def test_occlusion_as_numbers_becomes_a_flag(tmp_path, format):
    """KITTI's detections have -1 for unknown, and its ground truth 2 for largely occluded."""
    written = dataset_of(boxes=[[1, 2, 3, 4]] * 5, attributes={"occluded": [0, 1, 2, -1, np.nan]})
    detbench.save(written, tmp_path / "out", format=format)
    assert detbench.load(tmp_path / "out", format=format).extras["occluded"].astype(int).tolist() == [0, 1, 1, 0, 0]


def test_the_order_of_named_points_is_never_guessed(load):
    points = shape("point", [[5, 6]], "tail", 0), shape("point", [[1, 2]], "head", 0)
    content = labelme(shape("rectangle", [[0, 0], [9, 9]], group=0), *points)
    ordered = load(content, "keypoints", keypoint_names=["head", "paw", "tail"])
    assert ordered.shapes["keypoints"].values.tolist() == [[[1, 2, 2], [0, 0, 0], [5, 6, 2]]]
    assert note_codes(load(content, "keypoints")) == {"shapes-skipped": 1}
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate("a.json", dataset_of(keypoints=np.ones((1, 3, 3)), score=[1]), geometry="keypoints")
    assert (caught.value.code, caught.value.setting) == ("bad-setting", "ground_truth.keypoint_names")


@pytest.mark.parametrize("format", ["cvat", "labelme"])
def test_masks_are_written_exactly(tmp_path, format):
    noise = np.random.default_rng(0).random((6, HEIGHT, WIDTH)) < np.array([0, 0.002, 0.1, 0.5, 0.9, 1])[:, None, None]
    parts = [TRIANGLE, [1.5, 1, 9, 1, 5, 8.25]]
    written = dataset_of(masks=[*noise, parts, None], boxes=[[1, 2, 3, 4]] * 8)
    detbench.save(written, tmp_path / "out", format=format)
    read = detbench.load(tmp_path / "out", format=format, geometry="mask")
    assert np.array_equal(bitmaps(read)[:6], noise)
    assert [polygon.ravel().tolist() for polygon in read.shapes["mask"].polygons(6)] == parts
    assert (read.shapes["mask"].missing()[7], read.boxes.values[7].tolist()) == (True, [1, 2, 3, 4])


@pytest.mark.parametrize("format", ["cvat", "labelme", "voc", "dota"])
def test_rotated_boxes_are_written(tmp_path, format):
    corners = np.array([TURNED, [[1, 2], [5, 2], [5, 4], [1, 4]]], dtype=float)
    detbench.save(dataset_of(rotated=corners), tmp_path / "out", format=format)
    assert detbench.load(tmp_path / "out", format=format).shapes["rotated"].corners == pytest.approx(corners, abs=1e-8)


@pytest.mark.parametrize("format", ["cvat", "labelme"])
@pytest.mark.parametrize("count", [12, 17])
def test_keypoints_are_written(tmp_path, format, count):
    points = np.random.default_rng(0).uniform(1, 40, (2, count, 3))
    points[:, :, 2] = 2
    points[0, 0] = 0
    points[1, 3, 2] = 1
    detbench.save(dataset_of(keypoints=points, boxes=[[1, 2, 3, 4], [2, 3, 4, 5]]), tmp_path / "out", format=format)
    read = detbench.load(tmp_path / "out", format=format, geometry="keypoints")
    assert np.array_equal(read.shapes["keypoints"].values, points)
    assert read.boxes.values.tolist() == [[1, 2, 3, 4], [2, 3, 4, 5]]


@pytest.mark.parametrize(
    ("content", "geometry", "code", "place"),
    [
        (cvat(MASK.format("0, 3")), "mask", "bad-file", "line 2"),
        (cvat(MASK.format("13, -1")), "mask", "bad-file", "line 2"),
        (cvat(MASK.format("a")), "mask", "bad-file", "line 2"),
        (cvat(MASK.format(RING_COUNTS), size=""), "mask", "bad-file", "line 2"),
        (cvat(MASK.format(RING_COUNTS), size='width="99999" height="99999"'), "mask", "too-large", "line 2"),
        (cvat('<ellipse label="cat" cx="1" cy="1" rx="nan" ry="1"/>'), "mask", "bad-file", "line 2"),
        (cvat(BOX.format("") * 9 + "\n" + BOX.replace("20", "x").format("")), None, "bad-file", "line 3"),
        (cvat(SKELETON.format("").replace("hip", "foot")), None, "bad-file", "line 2"),
        (cvat(SKELETON.format("").replace("30,40", "30")), None, "bad-file", "line 2"),
        (cvat(POINTS.format("1,2") + POINTS.format("1,2;3,4")), "keypoints", "keypoint-count", "line 3"),
        (labelme(shape("mask", [[5, 6], [8, 8]])), "mask", "bad-file", "shape 1"),
        (labelme(shape("mask", [[5, 6], [8, 8]], mask=png(RING)[:60])), "mask", "bad-file", "shape 1"),
        (rolabelimg(five_numbers(30)), None, "bad-file", "line 2"),
        (rolabelimg(five_numbers("x")), None, "bad-file", "line 2"),
        (rolabelimg(five_numbers(1, width=-2)), None, "bad-file", "line 2"),
    ],
)
def test_stops(load, content, geometry, code, place):
    with pytest.raises(detbench.InputError) as caught:
        load(content, geometry)
    assert (caught.value.code, caught.value.place) == (code, f"{next(iter(content))}, {place}")
