"""Intervals and ignoring under ultralytics and open-images, against evaluations of really changed datasets."""

import json

import numpy as np
import pytest
from test_bootstrap import prepared, really_resampled, untied

import detbench
from detbench.measure import bootstrap, intervals
from scenes import as_datasets, awkward_scene, street_scene

OLD_ULTRALYTICS = {"ultralytics": {"version": "8.3.100"}}
METRICS = ["ultralytics", OLD_ULTRALYTICS, "open-images", {"open-images": {"group_weight": 0}}]


def measured(datasets, metric, **keywords):
    (result,) = detbench.evaluate(*datasets, [metric], checks=False, **keywords).values()
    return result


@pytest.mark.parametrize("metric", METRICS, ids=str)
def test_a_resample_equals_a_real_evaluation_of_the_resampled_images(metric):
    compared = 0
    for seed in range(10):
        truth, results = awkward_scene(seed, most_boxes=30)
        results = untied(results, seed)
        pair, _, _ = prepared(truth, results, metric)
        resampling, names = intervals.resampling_of(pair, measured(as_datasets(truth, results), metric).source.metric)
        weights = bootstrap.draw_weights(len(truth["images"]), seed, range(3))
        figures = resampling.class_figures(weights)
        for number, drawn in enumerate(weights):
            real = measured(really_resampled(truth, results, drawn), metric)
            for figure, values in figures.items():
                expected = [real.per_class[name]["AP" if figure == "mAP" else figure] for name in names]
                resampled = values.reshape(len(weights), len(names))[number]
                np.testing.assert_allclose(resampled, np.array(expected, dtype=float), rtol=0, atol=1e-12)
                compared += sum(0 < (value or 0) < 1 for value in expected)
    assert compared > 10


@pytest.mark.parametrize("name", ["ultralytics", "open-images"])
def test_a_difference_has_the_spread_of_real_evaluations(name, tmp_path):
    truth, new = street_scene(1, images=21, classes=2)
    old = untied(new[::2] + new[1::4], 2)
    new = untied(new, 1)
    metric = name
    figure = "mAP50-95"
    if name == "open-images":
        leaves = [[{"LabelName": category["name"]}] for category in truth["categories"]]
        tree = [{"LabelName": parent, "Subcategory": below} for parent, below in zip("ab", leaves, strict=False)]
        (tmp_path / "tree.json").write_text(json.dumps({"Subcategory": tree}))
        metric = {name: {"hierarchy": tmp_path / "tree.json"}}
        figure = "mAP"
    settings = {"resamples": 21, "seed": 7}
    comparison = detbench.compare(*as_datasets(truth, new), as_datasets(truth, old)[1], [metric], intervals=settings)
    real = [
        np.subtract(*(measured(really_resampled(truth, results, drawn), metric)[figure] for results in (new, old)))
        for drawn in bootstrap.draw_weights(21, 7, range(21))
    ]
    margin = 2.08596 * np.sqrt(21 / 20) * np.std(real, ddof=1)  # Student's t at 0.975 with 20 degrees of freedom.
    value, interval = comparison.differences["baseline"][name].summary[figure]
    assert interval == pytest.approx((value - margin, value + margin), abs=1e-5)


def in_a_row(rows, **columns):
    """Synthetic boxes, each in one of a row of places that do not touch."""
    place = np.array(rows)
    boxes = np.column_stack([place * 100, 0 * place, place * 100 + 50, 0 * place + 50])
    columns = {"label": 0 * place} | columns
    return detbench.Dataset.from_arrays(
        image=0 * place, boxes=boxes, box_format="xyxy", classes=["car", "DontCare"], **columns
    )


@pytest.mark.parametrize("metric", METRICS, ids=str)
def test_an_object_slice_equals_dropping_the_other_objects_and_their_detections(metric):
    crowd = np.array([0, 0, 0, 0, 1, 1, 1, 0], dtype=bool)
    far = np.array([1, 0, 1, 0, 1, 0, 0, 1], dtype=bool)
    place = np.array([1, 0, 9, 5, 3, 4, 2, 8])
    score = np.linspace(0.9, 0.2, len(place))
    truth = in_a_row(range(8), crowd=crowd, attributes={"far": far})
    result = measured((truth, in_a_row(place, score=score)), metric, slices="far").slices["far:true"]
    # ultralytics drops crowds first, so their detections are FPs in every slice.
    outside = ~far & ~(crowd & ("ultralytics" in metric))
    kept = ~np.isin(place, np.flatnonzero(outside))
    real = measured((in_a_row(np.flatnonzero(far), crowd=crowd[far]), in_a_row(place[kept], score=score[kept])), metric)
    *figures, recall = result.values()
    assert figures == list(real.values())
    assert recall == pytest.approx(3 / 4 if metric == "open-images" else 2 / 3)


@pytest.mark.parametrize("metric", METRICS, ids=str)
def test_regions_equal_dropping_the_fps_in_them(metric):
    crowd = np.array([0, 0, 0, 1, 0, 0, 0], dtype=bool)
    truth = in_a_row([0, 1, 2, 3, 0, 3, 5], label=[0, 0, 0, 0, 1, 1, 1], crowd=crowd)
    place = np.array([5, 0, 6, 3, 1, 5])
    score = np.linspace(0.9, 0.2, len(place))
    result = measured((truth, in_a_row(place, score=score)), metric, filter={"regions": "DontCare"})
    kept = ~np.isin(place, [5, 3] if "ultralytics" in metric else [5])
    real = measured((in_a_row(range(4), crowd=crowd[:4]), in_a_row(place[kept], score=score[kept])), metric)
    assert result.summary == real.summary
