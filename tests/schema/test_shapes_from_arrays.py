"""Masks, keypoints and rotated boxes given as arrays. All the data is synthetic."""

import numpy as np
import pytest
from pycocotools import mask as reference

import detbench
from detbench import Dataset, InputError

HEIGHT = 12
WIDTH = 16
POLYGON = [2, 1, 9, 1, 9, 7, 2, 7]
RLE = reference.frPyObjects([POLYGON], HEIGHT, WIDTH)[0]
BITMAP = reference.decode(RLE)
PLAIN = {"size": [HEIGHT, WIDTH], "counts": [25, *[6, 6] * 6, 6, 89]}
POINTS = np.reshape(POLYGON, (4, 2))


def dataset(rows, **columns):
    sizes = {"all_images": [0], "image_sizes": [(WIDTH, HEIGHT)]}
    return Dataset.from_arrays(image=[0] * rows, label=[0] * rows, **sizes, **columns)


def test_every_form_of_a_mask_gives_the_same_pixels():
    forms = [RLE, [POLYGON], BITMAP, {**RLE, "counts": RLE["counts"].decode()}, PLAIN, POLYGON, BITMAP > 0]
    forms += [BITMAP * 255, POINTS, [POINTS], POINTS.tolist(), BITMAP[None].astype(np.float32)]
    built = dataset(len(forms), masks=forms)
    masks = built.shapes["mask"].on_images(np.tile([WIDTH, HEIGHT], (len(forms), 1)))
    assert built.boxes_derived
    assert (built.boxes.to("xywh") == reference.toBbox(RLE)).all()
    assert (masks.runs().start.reshape(len(forms), -1) == 25 + HEIGHT * np.arange(7)).all()
    assert (masks.areas() == reference.area(RLE)).all()


@pytest.mark.parametrize("stack", [BITMAP[None], BITMAP[None, None] > 0, np.ascontiguousarray(BITMAP[None]) * 1.0])
def test_masks_are_the_default_where_detections_have_no_boxes(stack):
    detections = dataset(1, masks=stack, score=[0.5])
    assert detections.shapes["mask"].text[0].tobytes() == RLE["counts"]
    result = detbench.evaluate(dataset(1, masks=[[POLYGON]]), detections)["coco"]
    assert (result.geometry, result["AP"]) == ("mask", pytest.approx(1))


def test_the_box_of_ground_truth_leaves_out_points_that_are_not_labelled():
    points = [[(0, 0, 0), (4, 5, 2), (8, 7, 1)]]
    assert dataset(1, keypoints=points).boxes.to("xyxy").tolist() == [[4, 5, 8, 7]]
    assert dataset(1, keypoints=points, score=[1]).boxes.to("xyxy").tolist() == [[0, 0, 8, 7]]


@pytest.mark.parametrize("key", ["masks", "keypoints", "rotated"])
def test_there_may_be_no_rows(key):
    assert len(dataset(0, **{key: []})) == len(dataset(0, **{key: np.empty((0, 4, 2))})) == 0


@pytest.mark.parametrize(
    ("mask", "code"),
    [
        (BITMAP * 0.7, "soft-masks"),
        (BITMAP * 3, "soft-masks"),
        (BITMAP * np.nan, "soft-masks"),
        (BITMAP.tolist(), "bad-arrays"),
        (np.stack([BITMAP, BITMAP]), "bad-arrays"),
        ({"counts": RLE["counts"]}, "bad-arrays"),
        ({**PLAIN, "counts": [1, 2]}, "bad-arrays"),
        ({**PLAIN, "counts": [200, -8]}, "bad-arrays"),
        ({**RLE, "size": [10**6, 10**6]}, "too-large"),
        ([[1, 2, 3, 4, 5]], "bad-arrays"),
        ([[1, 2, 3, 4, 5, np.inf]], "bad-arrays"),
        ("abc", "bad-arrays"),
        (7, "bad-arrays"),
        (None, "bad-arrays"),
    ],
)
def test_a_bad_mask_is_refused_at_its_row(mask, code):
    with pytest.raises(InputError) as raised:
        dataset(4, masks=[RLE, [POLYGON], BITMAP, mask])
    assert (raised.value.code, raised.value.place) == (code, "row 3")


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"boxes": [[1, 2, 3, 4]]},
        {"masks": BITMAP},
        {"masks": RLE},
        {"masks": [RLE, RLE]},
        {"keypoints": np.ones((1, 17, 2))},
        {"keypoints": [[(1, np.nan, 2)]]},
        {"rotated": [[5, 5, 2, 2, 30]]},
    ],
)
def test_bad_columns_are_refused(columns):
    with pytest.raises(InputError) as raised:
        dataset(1, **columns)
    assert raised.value.code == "bad-arrays"
