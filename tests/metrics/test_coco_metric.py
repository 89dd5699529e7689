"""The coco metric against the real pycocotools, bit for bit."""

import numpy as np
import pytest

import detbench
from detbench.engine import curves, part, rank_order
from detbench.geometry import boxes as overlap
from detbench.geometry import grid
from oracles import pycocotools_eval, pycocotools_figures
from scenes import as_datasets, awkward_scene, note_codes, street_scene


def coco_result(truth, results, **options):
    return detbench.evaluate(*as_datasets(truth, results), {"coco": options}, checks=False)["coco"]


def assert_same_precision(truth, results, reference, **options):
    """Its array is (thresholds, recalls, classes, ranges, maxDets). Ours is for one maxDets, so each gets a run."""
    for position, limit in enumerate(reference.params.maxDets):
        precision = coco_result(truth, results, **options | {"max_detections": limit}).curves["precision"].y
        laid_out = np.nan_to_num(precision, nan=-1).transpose(1, 3, 2, 0)
        np.testing.assert_array_equal(laid_out, reference.eval["precision"][..., position])


@pytest.mark.parametrize("seed", range(120))
def test_figures_and_precision_array(seed):
    truth, results = awkward_scene(seed)
    reference = pycocotools_eval(truth, results)
    result = coco_result(truth, results)
    assert list(result.values()) == [None if value == -1 else value for value in reference.stats]
    assert_same_precision(truth, results, reference)
    for position, key in enumerate(reference.params.catIds):
        expected = reference.eval["precision"][:, :, position, 0, -1].ravel().mean()
        assert result.per_class[f"class{key}"]["AP"] == (None if expected == -1 else expected)


@pytest.mark.parametrize("seed", range(60))
def test_custom_thresholds_max_detections_size_ranges_and_class_agnostic(seed):
    rng = np.random.default_rng(seed)
    truth, results = awkward_scene(seed + 1000, most_boxes=30)
    # Up to 23 thresholds in 4 size ranges, which takes more than one word of lanes.
    thresholds = sorted(rng.permutation([*np.arange(1, 21) / 20, 1 / 3, 2 / 3, 1e-6])[: rng.integers(1, 24)].tolist())
    limits = sorted((rng.permutation(8)[:3] + 1).tolist())
    size_ranges = {"tiny": [0, 256], "middle": [256, 4096], "wide": [100, 1e6]}
    agnostic = bool(seed % 2)
    reference = pycocotools_eval(
        truth,
        results,
        iouThrs=np.array(thresholds),
        maxDets=limits,
        areaRng=[[0, 1e10], *size_ranges.values()],
        areaRngLbl=["all", *size_ranges],
        useCats=int(not agnostic),
    )
    options = {"iou": thresholds, "size_bands": size_ranges, "class_agnostic": agnostic}
    assert_same_precision(truth, results, reference, **options)
    result = coco_result(truth, results, max_detections=limits, **options)
    for position, limit in enumerate(limits):
        recall = reference.eval["recall"][:, :, 0, position]
        assert result[f"AR{limit}"] == (recall[recall > -1].mean() if (recall > -1).any() else None)


@pytest.mark.parametrize("threads", ["1", "2", "3"])
@pytest.mark.parametrize("seed", range(6))
def test_work_split_into_parts_blocks_and_threads(seed, threads, monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", threads)
    monkeypatch.setattr(part, "PART_DETECTIONS", 20)
    monkeypatch.setattr(part, "FEWEST_TO_SHARE", 0)
    monkeypatch.setattr(curves, "FEWEST_TO_SHARE", 0)
    monkeypatch.setattr(curves, "FLAGS_AT_ONCE", 100)
    monkeypatch.setattr(curves, "SAMPLES_AT_ONCE", 100)
    monkeypatch.setattr(overlap, "BLOCK_PAIRS", 7)
    monkeypatch.setattr(grid, "DETECTIONS_A_ROW_SQUARED", 0.01)
    truth, results = street_scene(seed, classes=9) if seed % 2 else awkward_scene(seed, most_boxes=400)
    assert list(coco_result(truth, results).values()) == pycocotools_figures(truth, results)


@pytest.mark.parametrize("seed", range(30))
def test_ranking_tells_apart_scores_that_differ_in_the_last_bit(seed):
    rng = np.random.default_rng(seed)
    score = rng.choice(rng.choice([0.0, -0.0, 0.3, 1.0, -2.5, 1e-300, 1e100, -1e100], rng.integers(1, 6)), 500)
    score *= 1 + rng.integers(4, size=500) * 2.0 ** -rng.integers(20, 53, 500)
    group = rng.integers(5, size=500) * rng.choice([0, 1, 2**40])
    assert rank_order(group, score).tolist() == np.lexsort((-score, group)).tolist()


def test_more_than_100_detections_on_one_image_and_class():
    truth, results = street_scene(0, images=40, classes=1, clutter=4)
    for record in truth["annotations"] + results:
        record["image_id"] = 1
    assert list(coco_result(truth, results).values()) == pycocotools_figures(truth, results)


@pytest.mark.parametrize("seed", range(10))
def test_ignoring_difficult_objects_is_placing_them_outside_every_size_range(seed):
    truth, results = awkward_scene(seed)
    result = coco_result(truth, results, difficult="ignore")
    for annotation in truth["annotations"]:
        annotation["area"] = -1 if annotation["difficult"] else annotation["area"]
    assert list(result.values()) == pycocotools_figures(truth, results)


def test_no_detections_score_zero_and_absent_classes_are_undefined():
    truth, _ = street_scene(0, images=3, classes=1)
    truth["categories"].append({"id": 2, "name": "absent"})
    result = detbench.evaluate(*as_datasets(truth, []))
    assert (result["coco"]["AP"], result["coco"].per_class["absent"]["AP"]) == (0, None)
    assert note_codes(result) == {"no-detections": 1}


def test_figure_names_follow_the_options():
    result = coco_result(
        *street_scene(0), iou=0.6, max_detections=[300, 5], size_bands={"small": [0, 9], "huge": [9, 1e9]}
    )
    assert list(result) == ["AP", "AP50", "AP75", "APs", "AP_huge", "AR5", "AR300", "ARs", "AR_huge"]
    assert result["AP50"] is None
