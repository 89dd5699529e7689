"""Masks, keypoints and rotated boxes, read from COCO files."""

import tracemalloc

import numpy as np
import pytest

import detbench
from coco_shape_scenes import drawn, keypoint_scene, mask_scene, reference_figures
from detbench_formats.decoders import coco as decoder

IMAGE = {"id": 1, "file_name": "a.jpg", "width": 5, "height": 4}
KEYS = {"image_id": 1, "category_id": 1}
BOX = {"bbox": [1, 1, 2, 2]}


def figures(files, truth, results, **settings):
    files({"truth.json": truth, "results.json": results})
    return list(detbench.evaluate("truth.json", "results.json", **settings)["coco"].values())


def document(*annotations, image=IMAGE, categories=({"id": 1, "name": "cat"},)):
    return {"images": [image], "categories": list(categories), "annotations": [KEYS | keys for keys in annotations]}


@pytest.mark.parametrize("with_boxes", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_masks_equal_pycocotools(files, seed, with_boxes):
    scene = mask_scene(seed, with_boxes)
    assert figures(files, *scene, geometry="mask") == reference_figures(*scene, "segm")


@pytest.mark.parametrize("with_boxes", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_keypoints_equal_pycocotools(files, seed, with_boxes):
    scene = keypoint_scene(seed, with_boxes)
    assert figures(files, *scene, geometry="keypoints") == reference_figures(*scene, "keypoints")


@pytest.mark.parametrize(("make", "kind"), [(mask_scene, "segm"), (keypoint_scene, "keypoints")])
def test_results_without_boxes_need_no_geometry_and_give_box_figures_too(files, monkeypatch, make, kind):
    monkeypatch.setattr(decoder, "PIECE", 900)  # Some records are longer than a piece.
    monkeypatch.setattr(decoder, "SPAN", 2700)
    scene = make(20, with_boxes=False)
    assert figures(files, *scene) == reference_figures(*scene, kind)
    assert figures(files, *scene, geometry="box") == reference_figures(*scene, "bbox")


def test_a_box_run_counts_shapes_and_does_not_decode_them(files):
    nonsense = BOX | {"segmentation": "not a mask", "keypoints": "not a point"}
    files({"truth.json": document(nonsense, BOX), "results.json": [KEYS | nonsense | {"score": 1}]})
    for name in ("truth.json", "results.json"):
        dataset = detbench.load(name)
        assert (dataset.shapes, dataset.unread) == ({}, {"masks": 1, "keypoints": 1})


def test_a_late_record_without_a_box_gets_its_shapes(files):
    triangle = {"segmentation": [[0, 0, 4, 0, 0, 3]]}
    files({"truth.json": document(*[BOX | {"id": number} for number in range(1, 4000)], triangle)})
    dataset = detbench.load("truth.json")
    assert dataset.boxes.values[-2:].tolist() == [[1, 1, 2, 2], [0, 0, 4, 3]]
    assert not dataset.boxes_derived


def test_the_ways_to_say_no_mask_and_untidy_polygons(files):
    triangle = [0, 0, 4, 0, 0, 4]
    forms = [None, [], [[]], {}, [[1, 1, 2, 2]], triangle, [[*triangle, 9]], [triangle, [1, 1]]]
    files({"truth.json": document(*(BOX | {"segmentation": form} for form in forms))})
    masks = detbench.load("truth.json", geometry="mask").shapes["mask"]
    assert masks.missing().tolist() == [True] * 5 + [False] * 3
    assert [masks.polygons(row)[0].ravel().tolist() for row in (5, 6, 7)] == [triangle] * 3


def test_classes_may_differ_in_their_points(files):
    categories = [
        {"id": 1, "name": "cat", "keypoints": ["nose", "tail"], "skeleton": [[1, 2], [2, 9]]},
        {"id": 2, "name": "ball", "keypoints": ["centre"]},
    ]
    cat = BOX | {"keypoints": [1, 1, 2, 3, 3, 1], "num_keypoints": 1}
    files({"truth.json": document(cat, BOX | {"category_id": 2, "keypoints": [2, 2, 2]}, BOX, categories=categories)})
    dataset = detbench.load("truth.json", geometry="keypoints")
    keypoints = dataset.shapes["keypoints"]
    assert keypoints.values[:2].tolist() == [[[1, 1, 2], [3, 3, 1]], [[2, 2, 2], [0, 0, 0]]]
    assert keypoints.missing().tolist() == [False, False, True]
    assert (keypoints.limbs, dataset.extras["num_keypoints"][0]) == (((0, 1),), 1)


# A box of 10 x 5 around (20, 30), whose width points along (0.8, 0.6).
TURN = float(np.arctan2(3, 4))
CORNERS = [17.5, 25, 25.5, 31, 22.5, 35, 14.5, 29]


@pytest.mark.parametrize(
    ("keys", "angles"),
    [
        ({"bbox": [20, 30, 10, 5, TURN]}, "radians-cw"),
        ({"bbox": [20, 30, 10, 5, -np.degrees(TURN)]}, "degrees-ccw"),
        ({"rbox": [20, 30, 10, 5, TURN], "poly": CORNERS}, None),
        ({"rbox": [20, 30, 10, 5, TURN]}, None),
        ({"poly": CORNERS}, None),
        ({"bbox": [15, 27.5, 10, 5], "attributes": {"rotation": np.degrees(TURN)}}, None),
    ],
)
def test_rotated_boxes(files, keys, angles):
    files({"a.json": document(keys) if "attributes" in keys else [KEYS | keys | {"score": 1}]})
    dataset = detbench.load("a.json", angles=angles)
    assert dataset.shapes["rotated"].corners.ravel() == pytest.approx(CORNERS)
    assert dataset.boxes.to("xyxy")[0] == pytest.approx([14.5, 25, 25.5, 35])
    assert dataset.boxes_derived


def test_upright_boxes_count_as_turned_by_nothing(files):
    files({"a.json": document(BOX)})
    corners = detbench.load("a.json", geometry="rotated").shapes["rotated"].corners
    assert corners.ravel().tolist() == [1, 1, 3, 1, 3, 3, 1, 3]


def rle(counts, size=(4, 5)):
    return BOX | {"segmentation": {"size": size, "counts": counts}}


@pytest.mark.parametrize(
    ("keys", "geometry", "code"),
    [
        (rle([3, 4]), "mask", "bad-file"),
        (rle([25, -5]), "mask", "bad-file"),
        (rle([2**32 + 10, 10]), "mask", "bad-file"),
        (rle("34"), "mask", "bad-file"),
        (rle("b'::'"), "mask", "bad-file"),
        (rle("é:"), "mask", "bad-file"),
        (rle([10, 10], (5, 4)), "mask", "mask-size"),
        (rle([10, 10], (10**6, 10**6)), "mask", "too-large"),
        (rle([10, 10], (-4, -5)), "mask", "bad-file"),
        (BOX | {"segmentation": {"counts": [10, 10]}}, "mask", "bad-file"),
        (BOX | {"segmentation": [[0, 0, 4, 0, 0, 4], 3]}, "mask", "bad-file"),
        (BOX | {"segmentation": [3, [0, 0, 4, 0, 0, 4]]}, "mask", "bad-file"),
        (BOX | {"segmentation": []}, "mask", "missing-shapes"),
        (BOX | {"keypoints": [1] * 50}, "keypoints", "keypoint-count"),
        (BOX | {"keypoints": [1] * 48}, "keypoints", "keypoint-count"),
        (BOX | {"keypoints": ["nan"] * 51}, "keypoints", "bad-file"),
        ({"bbox": [1, 1, 2, 2, 30]}, "box", "angles-needed"),
        ({"bbox": [1, 1, 2]}, "box", "bad-file"),
        ({}, "box", "bad-file"),
    ],
)
def test_a_bad_shape_stops_at_its_place(files, keys, geometry, code):
    sound = rle([10, 10]) | {"keypoints": [1] * 51}
    with pytest.raises(detbench.InputError) as caught:
        figures(files, document(sound, sound | {"area": 3}, keys), [KEYS | sound | {"score": 1}], geometry=geometry)
    assert (caught.value.code, str(caught.value.place)[-24:]) == (code, "truth.json, annotation 3")
    assert code != "angles-needed" or caught.value.setting == "ground_truth.angles"


@pytest.mark.parametrize("geometry", ["mask", "boundary"])
def test_a_bad_rle_among_many_results_stops_the_run_where_it_could_count(files, geometry):
    truth = document(rle([10, 10]) | {"area": 10}, categories=[{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}])
    dogs = [KEYS | rle([10, 10]) | {"category_id": 2, "score": 1 - row / 1000} for row in range(600)]
    cat = KEYS | rle([10, 10]) | {"score": 0.2}
    bad = KEYS | rle([3, 4]) | {"score": 0.1}
    with pytest.raises(detbench.InputError) as caught:
        figures(files, truth, [*dogs, bad, cat], geometry=geometry, checks=False)
    assert caught.value.code == "bad-file"
    assert str(caught.value.place).endswith("results.json, record 601")

    # There is no dog for this mask to be compared with.
    assert figures(files, truth, [*dogs, bad | {"category_id": 2}, cat], geometry=geometry, checks=False)[0] > 0.999
    with pytest.raises(detbench.InputError) as caught:
        detbench.load("results.json", geometry=geometry)
    assert str(caught.value.place).endswith("results.json, record 601")


@pytest.mark.parametrize("with_boxes", [False, True])
def test_small_blocks_give_the_same_figures(files, monkeypatch, with_boxes):
    monkeypatch.setattr("detbench.geometry.masks.BATCH_RUNS", 300)
    monkeypatch.setattr("detbench.geometry.keypoints.BLOCK_POINTS", 40)
    scene = mask_scene(0, with_boxes)
    assert figures(files, *scene, geometry="mask") == reference_figures(*scene, "segm")
    scene = keypoint_scene(0, with_boxes)
    assert figures(files, *scene, geometry="keypoints") == reference_figures(*scene, "keypoints")


def test_memory_follows_the_runs_on_a_huge_image(files):
    image = IMAGE | {"width": 8000, "height": 8000}
    diamonds = [[x, 4000, x + 300, 100, x + 600, 4000, x + 300, 7900] for x in range(0, 7000, 70)]
    truth = document(*({"segmentation": [diamond]} for diamond in diamonds), image=image)
    results = [KEYS | {"score": 1, "segmentation": drawn([diamond], image)} for diamond in diamonds]
    tracemalloc.start()
    try:
        assert figures(files, truth, results, geometry="mask")[0] == pytest.approx(1)
        assert tracemalloc.get_traced_memory()[1] < 8000 * 8000  # Less than one bitmap.
    finally:
        tracemalloc.stop()
