"""Resampling without matching again, and the intervals that come of it."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import detbench
from detbench.api.evaluate import read_pair
from detbench.base import threads
from detbench.engine import resampling
from detbench.engine.resampling import Resampler
from detbench.hooks.registry import registry_with
from detbench.measure import bootstrap
from detbench.measure.choosing import choose_metrics
from scenes import as_datasets, awkward_scene, note_codes, street_scene

REGISTRY = registry_with(())


def untied(results, seed):
    scores = np.random.default_rng(seed).permutation(len(results)) / len(results)
    return [detection | {"score": score} for detection, score in zip(results, scores.tolist(), strict=True)]


def really_resampled(truth, results, weights):
    """A dataset that holds each image as often as its weight, under new ids. Weights are in id order."""
    ids = sorted(image["id"] for image in truth["images"])
    copies = {key: [1000 * key + copy for copy in range(weight)] for key, weight in zip(ids, weights, strict=True)}

    def copied(records):
        return [record | {"image_id": key} for record in records for key in copies[record["image_id"]]]

    images = [{"id": key} for copy_ids in copies.values() for key in copy_ids]
    return as_datasets(truth | {"images": images, "annotations": copied(truth["annotations"])}, copied(results))


def prepared(truth, results, metric):
    (chosen,) = choose_metrics([metric], REGISTRY)
    pair, _ = read_pair(*as_datasets(truth, results), REGISTRY, checks=False)
    return pair, chosen.registered.item.stages, chosen.options


@pytest.mark.parametrize(
    "metric", ["coco", {"coco": {"max_detections": [1, 2], "difficult": "ignore"}}, "voc07", "voc12"], ids=str
)
def test_a_resample_equals_a_real_evaluation_of_the_resampled_images(metric):
    compared = 0
    for seed in range(25):
        truth, results = awkward_scene(seed, most_boxes=30)
        results = untied(results, seed)
        pair, stages, options = prepared(truth, results, metric)
        resampler = Resampler.of(stages.task(pair, options))
        weights = bootstrap.draw_weights(len(truth["images"]), seed, range(3))
        figures = stages.class_figures(resampler.curves(weights), options)
        names = [pair.class_names[label] for label in resampler.classes]
        for number, drawn in enumerate(weights):
            (real,) = detbench.evaluate(*really_resampled(truth, results, drawn), [metric], checks=False).values()
            for figure, values in figures.items():
                resampled = values.reshape(len(weights), len(names))[number]
                defined = {name: value for name, value in zip(names, resampled, strict=True) if not np.isnan(value)}
                by_class = {name: row[figure.removeprefix("m")] for name, row in real.per_class.items()}
                expected = {name: value for name, value in by_class.items() if value is not None}
                assert defined == pytest.approx(expected, abs=1e-12)
                compared += sum(0 < value < 1 for value in expected.values())
    assert compared > 30


def test_detections_that_are_judged_only_if_they_match_are_resampled_rightly():
    truth, results = street_scene(0, images=15, clutter=6)
    results = untied(results, 0)
    weights = bootstrap.draw_weights(15, 0, range(1))

    def task_of(pair):
        task = stages.task(pair, options)
        return task._replace(detections=replace(task.detections, optional=task.detections.shapes.values[:, 0] < 200))

    pair, stages, options = prepared(truth, results, "coco")
    copies, _ = read_pair(*really_resampled(truth, results, weights[0]), REGISTRY, checks=False)
    resampled = Resampler.of(task_of(pair)).curves(weights)
    real = detbench.engine.compute_curves(*task_of(copies))
    assert resampled.area()[0] == pytest.approx(real.area()[0], abs=1e-12)
    assert resampled.recall()[:, 0].tolist() == real.recall()[:, 0].tolist()


def test_intervals_are_t_intervals_on_the_spread_of_real_evaluations():
    truth, new = street_scene(1, images=21, classes=2)
    old = untied(new[::2] + new[1::4], 2)
    new = untied(new, 1)
    settings = {"resamples": 21, "seed": 7}
    comparison = detbench.compare(*as_datasets(truth, new), as_datasets(truth, old)[1], "voc12", intervals=settings)
    real = np.array(
        [
            [
                detbench.evaluate(*really_resampled(truth, model, weights), "voc12")["voc12"]["mAP"]
                for model in (new, old)
            ]
            for weights in bootstrap.draw_weights(21, 7, range(21))
        ]
    )
    factor = 2.08596 * np.sqrt(21 / 20)  # Student's t at 0.975 with 20 degrees of freedom.
    value, interval = comparison.differences["baseline"]["voc12"].summary["mAP"]
    margin = factor * np.std(real[:, 0] - real[:, 1], ddof=1)
    assert interval == pytest.approx((value - margin, value + margin), abs=1e-5)
    result = comparison.results["candidate"]["voc12"]
    margin = factor * np.std(real[:, 0], ddof=1)
    assert result.intervals["mAP"] == pytest.approx((result["mAP"] - margin, result["mAP"] + margin), abs=1e-5)


@pytest.mark.parametrize(
    ("share", "freedom", "tabled"), [(0.975, 9, 2.262), (0.975, 30, 2.042), (0.995, 9, 3.250), (0.95, 120, 1.658)]
)
def test_the_t_quantile_is_that_of_the_tables(share, freedom, tabled):
    assert bootstrap.t_quantile(share, np.array(freedom)) == pytest.approx(tabled, abs=1e-3)


def draw_test_set(rng, images, recalls, shares=(0.5, 0.3, 0.2)):
    """Synthetic ground truth, and a model for each recall. An image's objects are hard or easy together, for all."""
    image = np.repeat(np.arange(images), rng.integers(1, 6, images))
    label = rng.choice(len(shares), len(image), p=shares)
    boxes = np.column_stack([rng.uniform(0, 2000, (len(image), 2)), rng.uniform(40, 100, (len(image), 2))])
    ease = rng.normal(0, 1, images)[image]
    common = {"box_format": "xywh", "classes": [f"class{number}" for number in range(len(shares))]}
    truth = detbench.Dataset.from_arrays(image=image, label=label, boxes=boxes, all_images=range(images), **common)

    def model(recall):
        tp = np.flatnonzero(rng.random(len(image)) < recall + 0.15 * ease)
        fp = rng.integers(len(image), size=len(image))
        rows = np.append(tp, fp)
        shift = np.append(rng.normal(0, 5, len(tp)), np.full(len(fp), 300))[:, None] * [1, 1, 0, 0]
        score = np.append(rng.normal(1.5 + 0.5 * ease[tp]), rng.normal(0, 1, len(fp)))
        return detbench.Dataset.from_arrays(
            image=image[rows], label=label[rows], boxes=boxes[rows] + shift, score=score, **common
        )

    return truth, *map(model, recalls)


def test_intervals_cover_the_truth_as_often_as_they_say():
    rng = np.random.default_rng(0)
    trials = 150
    truth, *models = draw_test_set(rng, 30_000, [0.8, 0.7])
    good, poor = (detbench.evaluate(truth, model, "voc12", checks=False)["voc12"]["mAP"] for model in models)
    covered = np.zeros(3)
    for seed in range(trials):
        truth, candidate, *baselines = draw_test_set(rng, 100, [0.8, 0.7, 0.8])
        settings = {"resamples": 40, "confidence": 0.9, "seed": seed}
        outcome = detbench.compare(truth, candidate, baselines, "voc12", intervals=settings, checks=False)
        intervals = [
            outcome.results["candidate"]["voc12"].intervals["mAP"],
            *(test.interval for test in outcome.tests()),
        ]
        covered += [low <= true <= high for (low, high), true in zip(intervals, [good, good - poor, 0], strict=True)]
    assert covered / trials == pytest.approx([0.9] * 3, abs=3 * np.sqrt(0.9 * 0.1 / trials))


def intervals_of(datasets, metric="coco", **settings):
    return detbench.evaluate(*datasets, metric, intervals={"resamples": 30} | settings, checks=False)


def test_intervals_depend_on_the_seed_but_not_on_threads_or_batches(monkeypatch):
    datasets = as_datasets(*street_scene(0))
    whole = intervals_of(datasets)["coco"].intervals
    assert list(whole) == ["AP", "AP50", "AP75"]
    assert intervals_of(datasets, seed=1)["coco"].intervals != whole
    monkeypatch.setattr(bootstrap, "BATCH_SIZE", 1)
    by_threads = []
    for count in (1, 3):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        by_threads.append(intervals_of(datasets)["coco"].intervals)
    assert by_threads[0] == by_threads[1]
    assert by_threads[0]["AP"] == pytest.approx(whole["AP"], abs=1e-12)


def test_more_resamples_take_no_more_matching_or_memory(monkeypatch):
    datasets = as_datasets(*street_scene(0, classes=30))
    calls = []
    peaks = []
    match = resampling.compute_matching
    monkeypatch.setattr(resampling, "compute_matching", lambda *task: calls.append(1) or match(*task))
    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    for resamples in (2_000, 200):
        tracemalloc.start()
        intervals_of(datasets, "voc12", resamples=resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(calls) == 2
    assert peaks[0] < 1.3 * peaks[1]


def test_rare_classes_get_no_interval_and_do_not_push_the_overall_one_aside():
    shares = np.append(0.4, np.full(100, 0.006))
    result = intervals_of(draw_test_set(np.random.default_rng(0), 80, [0.6], shares))
    coco = result["coco"]
    assert list(coco.class_intervals) == ["class0"]
    assert note_codes(result)["rare-classes"] == sum(counts["objects"] > 0 for counts in coco.counts.values()) - 1
    assert coco.intervals["AP"].low < coco["AP"] < coco.intervals["AP"].high


def test_too_few_images_give_no_intervals():
    result = intervals_of(as_datasets(*street_scene(0, images=9)))
    assert not result["coco"].intervals
    assert "too-few-images" in note_codes(result)


def test_intervals_leave_the_figures_alone_and_follow_the_options():
    datasets = as_datasets(*street_scene(0))
    metric = {"coco": {"iou": [0.5, 0.6], "class_agnostic": True}}
    result = intervals_of(datasets, metric)["coco"]
    assert result.summary == detbench.evaluate(*datasets, metric)["coco"].summary
    assert (list(result.intervals), result.class_intervals) == (["AP", "AP50"], {})
    assert result.settings["intervals"] == {"resamples": 30, "confidence": 0.95, "seed": 0}
    assert list(intervals_of(datasets, "voc07")["voc07"].class_intervals["class1"]) == ["AP"]


def test_a_model_without_detections_has_an_interval_of_nothing_but_zero():
    assert intervals_of(as_datasets(street_scene(0)[0], []))["coco"].intervals["AP"] == (0, 0)


@pytest.mark.parametrize(
    ("stated", "message"),
    [({"resample": 5}, "Did you mean 'resamples'"), ({"confidence": 95}, "intervals.confidence"), (200, "resamples")],
)
def test_bad_settings_are_refused(stated, message):
    with pytest.raises(detbench.InputError, match=message):
        detbench.evaluate(*as_datasets(*street_scene(0)), intervals=stated)


def test_equally_good_models_seldom_differ_where_most_classes_are_on_one_image():
    rng = np.random.default_rng(0)
    trials = 150
    shares = np.full(150, 1 / 150)
    alarms = 0
    for seed in range(trials):
        settings = {"resamples": 30, "confidence": 0.8, "seed": seed}
        outcome = detbench.compare(
            *draw_test_set(rng, 30, [0.6, 0.6], shares), "voc12", intervals=settings, checks=False
        )
        alarms += next(outcome.tests()).verdict != "noise"
    assert alarms / trials == pytest.approx(0.2, abs=3 * np.sqrt(0.2 * 0.8 / trials))
