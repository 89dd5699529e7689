"""The VOC metrics against the devkit's rules, written as loops."""

import numpy as np
import pytest

import detbench
from oracles import voc_ap
from scenes import as_datasets, awkward_scene, corners


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.parametrize("metric", ["voc07", "voc12"])
def test_agrees_with_the_oracle(metric, seed):
    truth, results = awkward_scene(seed, most_boxes=40)
    options = {
        "iou": [0.5, 0.25, 0.75, 1, 0.01][seed % 5],
        "inclusive_pixels": seed % 2 == 0,
        "strict_iou": seed % 3 == 0,
    }
    result = detbench.evaluate(*as_datasets(truth, results), {metric: options}, checks=False)[metric]

    expected = {}
    for category in truth["categories"]:
        objects = [
            (annotation["image_id"], corners(annotation["bbox"]), annotation["difficult"] or annotation["iscrowd"])
            for annotation in truth["annotations"]
            if annotation["category_id"] == category["id"]
        ]
        detections = [
            (detection["image_id"], corners(detection["bbox"]), detection["score"])
            for detection in results
            if detection["category_id"] == category["id"]
        ]
        expected[category["name"]] = voc_ap(objects, detections, metric == "voc07", **options)
    assert {name: figures["AP"] for name, figures in result.per_class.items()} == pytest.approx(expected, abs=1e-12)
    defined = [value for value in expected.values() if value is not None]
    assert result["mAP"] == (pytest.approx(np.mean(defined), abs=1e-12) if defined else None)


def score(objects, detections, metric):
    def dataset(boxes, **more):
        return detbench.Dataset.from_arrays(
            image=[1] * len(boxes), label=[0] * len(boxes), boxes=boxes, box_format="xyxy", **more
        )

    (result,) = detbench.evaluate(dataset(objects), dataset(detections, score=[1] * len(detections)), metric).values()
    return result["mAP"]


def test_an_iou_exactly_at_the_threshold():
    # With the extra pixel, these are 10 x 10 and 10 x 5.
    assert score([[1, 1, 10, 10]], [[1, 1, 10, 5]], "voc12") == 1
    assert score([[1, 1, 10, 10]], [[1, 1, 10, 5]], {"voc12": {"strict_iou": True}}) == 0
    assert score([[1, 1, 10, 10]], [[1, 1, 10, 5]], {"voc12": {"inclusive_pixels": False}}) == 0


def test_a_recall_of_three_tenths_misses_the_fourth_grid_point():
    objects = [[20 * number, 0, 20 * number + 10, 10] for number in range(10)]
    assert score(objects, objects[:3], "voc07") == pytest.approx(3 / 11)
