"""What one matching can answer, and what the engine needs of a geometry."""

import gc
import weakref
from dataclasses import dataclass, replace

import numpy as np
import pytest

import detbench
from detbench import engine
from detbench.api.evaluate import read_pair
from detbench.engine import part, pipeline
from detbench.hooks.registry import registry_with
from detbench.measure.choosing import choose_metrics
from detbench.measure.metrics import measure
from detbench_metrics.shared.coco import RECALLS
from oracles import pycocotools_eval, voc_iou
from scenes import as_datasets, awkward_scene, street_scene

REGISTRY = registry_with(())


def pair_of(truth, results):
    return read_pair(*as_datasets(truth, results), REGISTRY, checks=False)[0]


def coco_task(pair):
    (metric,) = choose_metrics(["coco"], REGISTRY)
    return metric.registered.item.stages.task(pair, metric.options)


def as_pycocotools(curves):
    """Precision as (thresholds, recalls, classes, ranges), and recall as (thresholds, classes, ranges, maxDets)."""
    precision = curves.precision_at(RECALLS).transpose(1, 3, 2, 0)
    return np.nan_to_num(precision, nan=-1), np.nan_to_num(curves.recall().transpose(2, 3, 1, 0), nan=-1)


@pytest.fixture(params=["whole", "in parts"])
def parts(request, monkeypatch):
    if request.param == "in parts":
        monkeypatch.setattr(part, "PART_DETECTIONS", 9)


@pytest.mark.parametrize("seed", range(15))
def test_masking_images_equals_pycocotools_with_img_ids(seed, parts):
    truth, results = awkward_scene(seed, most_boxes=60)
    pair = pair_of(truth, results)
    chosen = np.random.default_rng(seed).random(len(pair.truth.images)) < 0.5
    chosen[0] = True
    reference = pycocotools_eval(truth, results, imgIds=np.array(pair.truth.images.ids)[chosen].tolist())

    matching = engine.compute_matching(*coco_task(pair))
    sliced = matching.where(chosen[pair.detections.image[matching.row]], objects=chosen[pair.truth.image])
    precision, recall = as_pycocotools(sliced.curves())
    np.testing.assert_array_equal(precision, reference.eval["precision"][..., -1])
    np.testing.assert_array_equal(recall, reference.eval["recall"])


@pytest.mark.parametrize("seed", range(15))
def test_masking_by_rank_equals_pycocotools_at_every_max_dets(seed, parts):
    truth, results = awkward_scene(seed, most_boxes=60)
    reference = pycocotools_eval(truth, results, maxDets=[1, 3, 100])
    matching = engine.compute_matching(*coco_task(pair_of(truth, results)))
    for position, limit in enumerate(reference.params.maxDets):
        precision, _ = as_pycocotools(matching.where(matching.rank_in_image() < limit).curves())
        np.testing.assert_array_equal(precision, reference.eval["precision"][..., position])


def test_each_match_keeps_its_overlap(parts):
    pair = pair_of(*street_scene(0))
    matching = engine.compute_matching(*coco_task(pair))
    detected = pair.detections.boxes.to("xyxy")
    objects = pair.truth.boxes.to("xyxy")
    expected = [
        voc_iou(detected[row], objects[matched], 0) if matched >= 0 else np.nan
        for row, matched in zip(matching.row, matching.verdicts(threshold=5).object, strict=True)
    ]
    assert np.isfinite(expected).sum() > 50
    np.testing.assert_allclose(matching.overlaps(threshold=5), expected)


@pytest.mark.parametrize("seed", range(8))
def test_an_object_slice_ignores_the_other_objects(seed, parts):
    truth, results = awkward_scene(seed, most_boxes=60)
    task = coco_task(pair_of(truth, results))
    occluded = np.random.default_rng(seed).random(len(task.objects)) < 0.5
    task = task._replace(objects=replace(task.objects, slices={"occluded": occluded}))
    precision, _ = as_pycocotools(engine.compute_curves(*task))

    for annotation, is_occluded in zip(truth["annotations"], occluded, strict=True):
        annotation["area"] = annotation["area"] if is_occluded else -1  # pycocotools ignores what is outside its range.
    assert task.range_names()[:4] == ["all", "small", "medium", "large"]
    np.testing.assert_array_equal(precision[..., 4:], pycocotools_eval(truth, results).eval["precision"][..., -1])


@dataclass(frozen=True)
class Pixels:
    """Synthetic shapes that are no boxes: a set of pixels a row."""

    sets: list

    def take(self, rows):
        return Pixels([self.sets[row] for row in rows])

    def areas(self):
        return np.array([len(pixels) for pixels in self.sets], dtype=float)


class PixelOverlap(engine.Overlap):
    def prepare(self, shapes, area=None):
        return shapes.sets

    def candidates(self, detections, detection_group, objects, object_group, region, min_overlap):
        object_rows, detection_rows = np.nonzero(object_group[:, None] == detection_group)
        yield detection_rows, object_rows

    def between(self, detections, detection_rows, objects, object_rows, region):
        shapes = [(detections[row], objects[other]) for row, other in zip(detection_rows, object_rows, strict=True)]
        whole = [len(one if covers else one | other) for (one, other), covers in zip(shapes, region, strict=True)]
        return np.array([len(one & other) for one, other in shapes]) / whole


def test_another_geometry_needs_only_shapes_and_an_overlap(parts):
    truth, results = street_scene(0, images=20)
    for record in truth["annotations"] + results:
        record["bbox"] = [number // 12 + 1 for number in record["bbox"]]

    def as_pixels(side):
        corners = side.shapes.to("xyxy").astype(int).tolist()
        sets = [{(x, y) for x in range(x1, x2) for y in range(y1, y2)} for x1, y1, x2, y2 in corners]
        return replace(side, shapes=Pixels(sets))

    objects, detections, class_count, protocol = coco_task(pair_of(truth, results))
    protocol = replace(protocol, overlap=PixelOverlap())
    curves = engine.compute_curves(as_pixels(objects), as_pixels(detections), class_count, protocol)
    expected = pycocotools_eval(truth, results).eval["precision"][..., -1]
    np.testing.assert_array_equal(as_pycocotools(curves)[0], expected)


def test_a_given_area_puts_a_detection_in_its_size_range():
    task = coco_task(pair_of(*street_scene(0)))
    small = replace(task.detections, area=np.ones(len(task.detections)))
    matching = engine.compute_matching(*task._replace(detections=small))
    assert matching.in_range.all(axis=1).tolist() == matching.in_range.any(axis=1).tolist() == [1, 1, 0, 0]


@pytest.fixture
def matched_tasks(monkeypatch):
    """The number of classes in each task that the engine is given."""
    class_counts = []
    by_parts = pipeline._by_parts
    monkeypatch.setattr(
        pipeline, "_by_parts", lambda task, finish: class_counts.append(task[2]) or by_parts(task, finish)
    )
    return class_counts


def test_the_analyses_of_a_report_match_once(matched_tasks):
    pair = pair_of(*street_scene(0, classes=5))
    for name in ("thresholds", "errors", "confusion", "worst-images", "calibration"):
        measure(pair, choose_metrics([name], REGISTRY))
    assert matched_tasks == [5, 1]  # The second is confusion's left-over FPs and FNs, regardless of class.


def test_only_equal_tasks_are_shared(matched_tasks):
    datasets = as_datasets(*awkward_scene(3, most_boxes=60))
    metrics = [
        "voc07",
        "voc12",
        "thresholds",
        {"thresholds": {"name": "tight", "iou": 0.75}},
        {"thresholds": {"name": "all", "difficult": "count"}},
    ]
    together = detbench.evaluate(*datasets, metrics, checks=False)
    assert len(matched_tasks) == 4
    for metric, label in zip(metrics, together, strict=True):
        assert detbench.evaluate(*datasets, [metric], checks=False)[label].summary == together[label].summary


def test_a_shared_matching_goes_with_its_pair():
    pair = pair_of(*street_scene(0))
    measure(pair, choose_metrics(["thresholds"], REGISTRY))
    boxes = weakref.ref(pair.detections.boxes)
    del pair
    gc.collect()
    assert boxes() is None
