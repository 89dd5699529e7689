"""The errors analysis against tidecv, whose outputs record_tide.py has recorded."""

import json

import pytest

import detbench
from analysis_scenes import mixed_scene
from record_tide import FIGURES, OUTPUTS, PUBLIC, SEEDS, TYPES, options_for
from scenes import as_datasets, note_codes
from test_real_data import DATA

RECORDED = json.loads(OUTPUTS.read_text())


def errors(truth, detections, **options):
    return detbench.evaluate(truth, detections, {"errors": options}, checks=False)["errors"]


def counts(result):
    return {name: count for name, count, *_ in result.tables[0].rows}


def assert_as_recorded(result, recorded):
    expected = [figure / 100 for figure in recorded[: len(FIGURES)]]
    assert [result[name] for name in FIGURES] == pytest.approx(expected, rel=0, abs=2e-15)
    assert [counts(result)[name] for name in TYPES] == recorded[len(FIGURES) :]
    assert result.bars["AP lost"].values == {name: result[name] for name in TYPES}


@pytest.mark.parametrize("seed", SEEDS)
def test_equals_tidecv(seed, monkeypatch):
    if seed % 7 == 0:
        monkeypatch.setattr("detbench.engine.diagnosis.PART_DETECTIONS", 9)
    truth, results = mixed_scene(seed)
    result = errors(*as_datasets(truth, results), **options_for(seed))
    if all(annotation["iscrowd"] for annotation in truth["annotations"]):
        assert set(result.values()) == {None}
    elif RECORDED[str(seed)] is None:
        assert result["FalseNeg"] is None  # With the misses gone, no class is left to average.
    else:
        assert_as_recorded(result, RECORDED[str(seed)])


def test_the_recorded_scenes_hold_every_type_at_a_cost():
    recorded = [figures for seed in SEEDS if (figures := RECORDED[str(seed)])]
    assert min(sum(figures[column] > 0 for figures in recorded) for column in range(len(FIGURES))) >= 10


@pytest.mark.skipif(not DATA.is_dir(), reason="the public datasets are absent; set DETBENCH_DATA")
@pytest.mark.parametrize("name", PUBLIC)
def test_equals_tidecv_on_public_data(name):
    assert_as_recorded(errors(*(DATA / name / file for file in PUBLIC[name])), RECORDED[name])


def test_a_class_has_its_own_losses_and_matches_of_difficult_objects_are_ignored():
    box = [0, 0, 10, 10]
    far = [50, 50, 10, 10]
    hard = [80, 0, 10, 10]
    shared = {"image": [1] * 3, "box_format": "xywh"}
    sides = (
        detbench.Dataset.from_arrays(
            label=["cat", "dog", "cat"], boxes=[box, far, hard], difficult=[0, 0, 1], **shared
        ),
        detbench.Dataset.from_arrays(label=["cat"] * 3, boxes=[hard, far, box], score=[0.9, 0.8, 0.7], **shared),
    )
    result = errors(*sides)
    # The cat is found second, after the dog was taken for a cat. Fixed, both classes are perfect.
    assert {name: (figures["baseline"], figures["Cls"]) for name, figures in result.per_class.items()} == {
        "cat": (0.5, 0.5),
        "dog": (0, 1),
    }
    assert (result["baseline"], result["Cls"], result["Bkg"]) == (0.25, 0.75, 0)
    assert [row[:3] for row in result.tables[0].rows if row[1]] == [["Cls", 1, 0], ["Bkg", 1, 1]]
    # Counted, it gives precision 1 up to recall 0.5 and 2/3 from there.
    assert errors(*sides, difficult="count").per_class["cat"]["baseline"] == pytest.approx((51 + 50 * 2 / 3) / 101)


def test_scores_far_below_zero_give_the_same_figures():
    truth, results = mixed_scene(1)
    lowered = [detection | {"score": detection["score"] - 8} for detection in results]
    assert_as_recorded(errors(*as_datasets(truth, lowered)), RECORDED["1"])


def test_detections_beyond_max_detections_are_noted():
    truth, results = mixed_scene(3)
    with_detections = {detection["image_id"] for detection in results}
    result = errors(*as_datasets(truth, results), max_detections=1)
    assert note_codes(result) == {"beyond-image-cap": len(results) - len(with_detections)}


def test_the_background_iou_must_be_the_lower():
    with pytest.raises(detbench.InputError, match=r"`background_iou` \(0.1\) must be below `iou` \(0.1\)"):
        errors(*as_datasets(*mixed_scene(1)), iou=0.1)
