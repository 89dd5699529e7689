"""Masks against pycocotools' own encoder, decoder and rasteriser."""

import numpy as np
import pytest
from pycocotools import mask as reference

from detbench.base.errors import RowError
from detbench.base.ragged import Ragged
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.masks.runs import runs_of_bitmaps


def of_polygons(instances, width, height):
    parts = [np.reshape(part, (-1, 2)) for parts in instances for part in parts]
    lengths = np.array(list(map(len, parts))), np.array(list(map(len, instances)))
    return Masks.of_polygons(np.vstack(parts), *lengths).on_images(np.tile([width, height], (len(instances), 1)))


def of_text(texts, width, height):
    text = Ragged.of(np.frombuffer(b"".join(texts), np.uint8), list(map(len, texts)))
    return Masks.absent(len(texts)).with_rle(text, np.tile([width, height], (len(texts), 1)))


def texts_of(masks):
    encoded = Masks.of_runs(masks.runs(), masks.size)
    return [encoded.text[row].tobytes() for row in range(len(masks))]


def random_bitmaps(rng):
    height, width = rng.choice([1, 2, 7, 40, 300], 2)
    coarse = rng.random((8, height // 5 + 1, width // 5 + 1)) < rng.choice([0, 0.02, 0.5, 0.95, 1], (8, 1, 1))
    bitmaps = coarse.repeat(5, axis=1).repeat(5, axis=2)[:, :height, :width]
    return bitmaps ^ (rng.random(bitmaps.shape) < rng.choice([0, 0, 0.1]))


@pytest.mark.parametrize("seed", range(60))
def test_polygons_get_the_pixels_of_pycocotools(seed):
    """Points lie on a coarse grid or anywhere, repeat, and fall outside the image."""
    rng = np.random.default_rng(seed)
    width, height = rng.choice([1, 5, 33, 200], 2).tolist()

    def part():
        points = rng.uniform(-0.4, 1.4, (rng.integers(3, 9), 2)) * (width, height)
        step = rng.choice([1e-9, 0.1, 0.5, 1, 7])
        return (np.round(points / step) * step).ravel().tolist()

    instances = [[part() for _ in range(rng.integers(1, 4))] for _ in range(30)]
    expected = [reference.merge(reference.frPyObjects(parts, height, width)) for parts in instances]
    assert texts_of(of_polygons(instances, width, height)) == [rle["counts"] for rle in expected]


@pytest.mark.parametrize("seed", range(40))
def test_bitmaps_text_areas_boxes_and_outlines(seed):
    bitmaps = random_bitmaps(np.random.default_rng(seed))
    _, height, width = bitmaps.shape
    expected = reference.encode(np.asfortranarray(bitmaps.transpose(1, 2, 0), dtype=np.uint8))
    texts = [rle["counts"] for rle in expected]
    masks = of_text(texts, width, height)
    assert texts_of(Masks.of_runs(runs_of_bitmaps(bitmaps), masks.size)) == texts_of(masks) == texts
    assert masks.areas().tolist() == reference.area(expected).tolist()
    assert masks.enclosing().values.tolist() == reference.toBbox(expected).tolist()

    redrawn = np.zeros((height, width), dtype=bool)
    for outline in masks.polygons(0)[:200]:
        redrawn ^= reference.decode(reference.frPyObjects([outline.ravel().tolist()], height, width))[:, :, 0] > 0
    assert len(masks.polygons(0)) > 200 or (redrawn == bitmaps[0]).all()


@pytest.mark.parametrize("text", [b"032O1O", b"032O1O<", b"032O1Oo", b"032O1O;~", b"0O2", b"o" * 40 + b"0", b"0 2"])
def test_runs_that_do_not_add_up(text):
    with pytest.raises(RowError) as caught:
        of_text([b"032O1O;", text, b"032O1O;"], 5, 5)
    assert caught.value.row == 1


def test_rows_of_both_kinds_can_be_taken_and_joined():
    triangle = of_polygons([[[0, 0, 4, 0, 0, 4]]], 5, 5)
    masks = triangle.concat([of_text([b"i0"], 5, 5), Masks.absent(1)]).take(np.array([1, 2, 0, 0]))
    masks = masks.with_arrays(masks.arrays())
    assert (masks.areas().tolist(), masks.missing().tolist()) == ([0, 0, 6, 6], [False, True, False, False])
