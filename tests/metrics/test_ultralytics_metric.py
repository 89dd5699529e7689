import numpy as np
import pytest

import detbench
from detbench.testing import check_metric
from protocol_scenes import ULTRALYTICS_SEEDS, recorded, ultralytics_scene
from scenes import as_datasets, note_codes
from test_real_data import CELLS, DATA, MASKS

RELEASES = recorded("ultralytics")
LEFT = [0, 0, 10, 10]
RIGHT = [50, 0, 60, 10]
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public datasets are absent; set DETBENCH_DATA")


def boxes(rows, **columns):
    zeros = [0] * len(rows)
    return detbench.Dataset.from_arrays(image=zeros, label=zeros, boxes=rows, box_format="xyxy", **columns)


def score(truth, detections, **options):
    return detbench.evaluate(truth, detections, {"ultralytics": options}, checks=False)


@pytest.mark.parametrize("seed", ULTRALYTICS_SEEDS)
def test_equals_each_release(seed):
    metrics = [{"ultralytics": {"version": release, "name": release}} for release in RELEASES]
    result = detbench.evaluate(*as_datasets(*ultralytics_scene(seed)), metrics, checks=False)
    assert {release: list(figures.values()) for release, figures in result.items()} == {
        release: figures[seed] for release, figures in RELEASES.items()
    }


def test_the_scenes_tell_the_releases_apart():
    assert RELEASES["8.4.36"] != RELEASES["8.4.37"] == RELEASES["8.4.175"] != RELEASES["8.4.176"]


@pytest.mark.parametrize(
    ("options", "expected"), [({}, 0.495), ({"version": "8.0.100"}, 0.75), ({"version": 8.3}, 0.75)]
)
def test_one_of_two_objects_found(options, expected):
    # Level at 1 up to a recall of 0.49, then down to 0 at 0.5; or, earlier, level up to 0.5 and down to 0 at 1.
    figures = score(boxes([LEFT, RIGHT]), boxes([LEFT], score=[0.9]), **options)["ultralytics"]
    assert dict(figures) == pytest.approx({"mAP50": expected, "mAP50-95": expected, "precision": 1, "recall": 0.5})
    assert figures.per_class["0"] == pytest.approx(dict(figures))


@pytest.mark.parametrize("version", [8, 11, "yolov8n", "8.4", 8.4, "26.0.0", ""])
def test_a_version_that_does_not_settle_the_rules(version):
    with pytest.raises(detbench.InputError, match="`yolo version` prints"):
        score(boxes([LEFT]), boxes([LEFT], score=[0.9]), version=version)


def test_duplicate_labels_are_dropped():
    result = score(boxes([LEFT, RIGHT, LEFT, LEFT]), boxes([LEFT, RIGHT], score=[0.9, 0.8]))
    assert result["ultralytics"]["mAP50"] == pytest.approx(0.995)
    assert result["ultralytics"].counts["0"]["objects"] == note_codes(result)["duplicate-labels-dropped"] == 2


@pytest.mark.parametrize("flag", ["crowd", "difficult"])
def test_a_detection_of_a_flagged_object_is_false(flag):
    truth = boxes([LEFT, RIGHT], **{flag: [True, False]})
    detections = boxes([LEFT, RIGHT], score=[0.9, 0.8])
    result = score(truth, detections)
    assert result["ultralytics"]["mAP50"] == pytest.approx(0.995 / 2)
    assert note_codes(result) == {"flags-dropped": 1}
    counted = score(truth, detections, difficult="count")["ultralytics"]["mAP50"]
    assert counted == pytest.approx(0.995 if flag == "difficult" else 0.995 / 2)


def test_tiny_fractions_are_not_swamped_by_the_epsilon():
    tiny = np.array([LEFT]) / 20_000  # An area of 2.5e-7.
    result = score(boxes(tiny, normalized=True), boxes(tiny, normalized=True, score=[0.9]))
    assert result["ultralytics"]["mAP50-95"] == pytest.approx(0.995)


def test_numbers_beyond_single_precision():
    detections = boxes([LEFT, [-1e90, -1e90, 1e90, 1e90]], score=[1e90, 0.5])
    assert score(boxes([LEFT]), detections)["ultralytics"]["mAP50"] == pytest.approx(0.995)


@pytest.mark.parametrize("options", [{}, {"version": "8.0.100"}])
def test_conformance(options):
    check_metric("ultralytics", **options)


@needs_data
def test_published_figure_of_the_masks():
    sides = (
        {"path": MASKS / folder, "classes": MASKS / "mask.yaml"} for folder in ("labels/val", "predictions/labels")
    )
    assert round(score(*sides, version="8.0.100")["ultralytics"]["mAP50"], 3) == 0.977


@needs_data
@pytest.mark.parametrize(("split", "published"), [("val", 0.980), ("test", 0.973)])
def test_published_figures_of_the_blood_cells(split, published):
    sides = {"path": CELLS / "data.yaml", "split": split}, {"path": CELLS / "predictions" / split, "first_class": 1}
    assert round(score(*sides, version="8.0.100")["ultralytics"]["mAP50"], 3) == published
