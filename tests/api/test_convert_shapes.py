"""How a conversion fits synthetic shapes to what a format stores."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pycocotools import mask as reference

import detbench
from coco_shape_scenes import mask_scene, reference_figures
from detbench.hooks.shapes import Masks, RotatedBoxes
from detbench.plugin import Format, hookimpl
from detbench.schema.shapes.masks.runs import runs_of_bitmaps
from scenes import note_codes

SIDE = 20


def written(tmp_path, stores, **shapes):
    """What a third party's writer is handed, and the notes."""
    handed = []

    def write(dataset, path):
        handed.append(dataset.shapes)
        path.touch()

    class Plugin:
        @hookimpl
        def provide_formats(self):
            stored = ["image-sizes", *stores]
            return [Format(name="mine", summary="A test.", read=lambda *_: None, write=write, stores=stored)]

    dataset = detbench.Dataset.from_arrays(
        image=["a"],
        label=["cat"],
        boxes=[[0, 0, 10, 10]],
        box_format="xyxy",
        all_images=["a"],
        image_sizes=[[SIDE, SIDE]],
    )
    conversion = detbench.convert(replace(dataset, shapes=shapes), tmp_path / "out", format="mine", plugins=[Plugin()])
    return handed[0], note_codes(conversion)


def masks_of(bitmap):
    return Masks.of_runs(runs_of_bitmaps(bitmap[None]), np.array([[SIDE, SIDE]]))


def drawn(masks):
    polygons = [polygon.ravel().tolist() for polygon in masks.polygons(0)]
    return reference.decode(reference.merge(reference.frPyObjects(polygons, SIDE, SIDE))).astype(bool)


@pytest.mark.filterwarnings("ignore:__array__")
@pytest.mark.parametrize(
    ("stores", "parts", "notes"),
    [(["mask"], 1, {"holes-filled": 1, "parts-joined": 1}), (["mask", "mask.parts"], 2, {"holes-filled": 1})],
)
def test_polygons_cover_the_pixels_of_a_mask_and_its_holes(tmp_path, stores, parts, notes):
    filled = np.zeros((SIDE, SIDE), dtype=bool)
    filled[1:10, 1:10] = filled[14:17, 12:19] = True
    bitmap = filled.copy()
    bitmap[3:8, 3:8] = False
    bitmap[5, 5] = True  # An island in the hole.
    shapes, codes = written(tmp_path, stores, mask=masks_of(bitmap))
    assert (codes, len(shapes["mask"].polygons(0))) == (notes, parts)
    assert (drawn(shapes["mask"]) == filled).all()


def test_a_mask_is_kept_or_dropped_as_the_format_says(tmp_path):
    masks = masks_of(np.eye(SIDE, dtype=bool))
    assert written(tmp_path / "a", ["mask", "mask.parts", "mask.rle"], mask=masks) == ({"mask": masks}, {})
    assert written(tmp_path / "b", [], mask=masks) == ({}, {"not-stored": 1})
    assert written(tmp_path / "c", ["mask"], mask=masks_of(np.zeros((SIDE, SIDE), bool)))[1] == {"empty-masks": 1}


def test_a_quadrilateral_becomes_the_rectangle_around_it(tmp_path):
    trapezium = RotatedBoxes(np.array([[(0, 0), (10, 0), (9, 2), (1, 2)]], dtype=float))
    shapes, codes = written(tmp_path / "a", ["rotated"], rotated=trapezium)
    assert (shapes["rotated"].numbers.tolist(), codes) == ([[5, 1, 10, 2, 0]], {"made-rectangles": 1})
    assert written(tmp_path / "b", ["rotated", "rotated.quadrilaterals"], rotated=trapezium)[1] == {}


@pytest.mark.parametrize(
    ("format", "path", "gains_boxes"),
    [("coco", "out.json", True), ("cvat", "out.xml", True), ("labelme", "out", True), ("parquet", "out", False)],
)
def test_masks_that_gain_boxes_are_noted_and_the_advice_restores_their_figures(files, format, path, gains_boxes):
    truth, results = mask_scene(4, with_boxes=False)
    files({"truth.json": truth, "results.json": results})
    conversion = detbench.convert({"path": "results.json", "ground_truth": "truth.json"}, path, format=format)
    assert ("boxes-added" in note_codes(conversion)) == gains_boxes
    advice = {"geometry": "mask", "detection_area": "shape"} if gains_boxes else {}
    figures = detbench.evaluate("truth.json", path, {"coco": advice})["coco"]
    assert list(figures.values()) == reference_figures(truth, results, "segm")


def test_masks_without_boxes_keep_their_areas_in_a_coco_dataset(files):
    truth, results = mask_scene(4, with_boxes=False)
    root = files({"truth.json": truth, "results.json": results})
    detbench.convert({"path": "results.json", "ground_truth": "truth.json"}, "out.json", format="coco")
    areas = [annotation["area"] for annotation in json.loads((root / "out.json").read_text())["annotations"]]
    assert areas == [reference.area(result["segmentation"]) for result in results]


def test_a_box_that_is_turned_by_nothing_is_no_loss(tmp_path):
    upright = RotatedBoxes.of_numbers(np.array([[5.0, 5, 10, 10, 0]]), "degrees-cw")
    assert written(tmp_path, [], rotated=upright) == ({}, {})
