"""YOLO's segment, pose and OBB rows, on synthetic files."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import detbench
from scenes import note_codes

NAMES = "names: [cat, dog]\nval: images/val\n"
DIAMOND = "0.5 0.1 0.9 0.5 0.5 0.9 0.1 0.5"
CORNERS = [[0.5, 0.1], [0.9, 0.5], [0.5, 0.9], [0.1, 0.5]]


@pytest.fixture
def dataset(files):
    def write(rows, settings=""):
        files({"set/data.yaml": NAMES + settings, "set/labels/val/a.txt": rows})
        Path("set/images/val").mkdir(parents=True, exist_ok=True)
        Image.new("L", (200, 100)).save("set/images/val/a.png")
        return "set"

    return write


def refusal(*arguments, **options):
    with pytest.raises(detbench.InputError) as caught:
        detbench.load(*arguments, **options)
    return caught.value.code, caught.value.setting


def test_nine_columns_need_a_task_which_the_geometry_may_supply(dataset):
    path = dataset(f"1 {DIAMOND}")
    assert refusal(path)[0] == "ambiguous-rows"
    assert refusal(path, geometry=["mask", "rotated"])[0] == "ambiguous-rows"
    assert refusal(path, geometry="keypoints") == ("ambiguous-rows", "kpt_shape")
    for options in ({"geometry": "rotated"}, {"task": "obb"}):
        assert detbench.load(path, **options).shapes["rotated"].corners.tolist() == [CORNERS]
    for options in ({"geometry": "mask"}, {"task": "segment"}):
        assert detbench.load(path, **options).shapes["mask"].polygons(0)[0].tolist() == CORNERS
    assert list(detbench.load(dataset(f"1 {DIAMOND}", "task: obb")).shapes) == ["rotated"]


def test_a_geometry_does_not_turn_other_rows_into_its_own(files):
    files({"tracks/a.txt": "1 .5 .5 .2 .2 .9 17", "triangles/a.txt": "1 .1 .1 .5 .1 .5 .6"})
    assert refusal("tracks", geometry="mask")[0] == "ambiguous-rows"
    assert refusal("triangles", geometry="rotated")[0] == "ambiguous-rows"
    assert refusal("triangles", task="obb") == ("bad-file", "task")


def test_polygons_are_scored_as_boxes_unless_masks_are_asked_for(dataset, files):
    truth = dataset(f"1 .1 .1 .9 .1 .9 .9\n0 {DIAMOND}")
    files({"run/a.txt": f"1 .1 .1 .1 .9 .9 .9 0.8\n0 {DIAMOND} 0.7"})  # The other half of the first box.
    assert detbench.evaluate(truth, "run")["coco"]["AP"] == pytest.approx(1)
    assert detbench.evaluate(truth, "run", geometry="mask")["coco"]["AP"] == pytest.approx(0.5)


def test_a_box_among_polygons_has_no_mask(dataset):
    loaded = detbench.load(dataset(f"0 {DIAMOND}\n1 .5 .5 .2 .2\n1 .1 .1 .9 .1 .9 .9"), geometry="mask")
    assert (loaded.shapes["mask"].missing().tolist(), loaded.boxes_derived) == ([False, True, False], False)
    assert loaded.shapes["mask"].polygons(2)[0].tolist() == [[0.1, 0.1], [0.9, 0.1], [0.9, 0.9]]


def test_with_two_numbers_a_point_a_negative_one_is_unlabelled(dataset):
    loaded = detbench.load(dataset("0 .5 .5 .4 .4 .4 .6 -1 -1", "kpt_shape: [2, 2]"), geometry="keypoints")
    assert loaded.shapes["keypoints"].values.tolist() == [[[0.4, 0.6, 2], [0, 0, 0]]]


@pytest.mark.parametrize(("sigma", "passed"), [(0.1, 6), (0.5, 10)])
def test_the_sigmas_of_the_data_yaml_are_the_default(dataset, files, sigma, passed):
    truth = dataset("0 .5 .5 .5 1 .5 .5 2", f"kpt_shape: [1, 3]\nkpt_oks_sigmas: [{sigma}]")
    files({"run/a.txt": "0 .5 .5 .5 1 .55 .5 .9 0.8"})
    oks = np.exp(-(10**2) / (2 * 0.53 * 100 * 100 * (2 * sigma) ** 2))
    assert (oks >= np.linspace(0.5, 0.95, 10)).sum() == passed
    detections = {"path": "run", "kpt_shape": [1, 3]}
    result = detbench.evaluate(truth, detections, ["coco", "ultralytics"], geometry="keypoints")
    assert result["coco"]["AP"] == pytest.approx(passed / 10)
    assert result["ultralytics"]["mAP50-95"] == pytest.approx(0.995 * passed / 10)  # Its curve ends in a slope.


def test_ultralytics_gives_17_points_of_two_numbers_equal_sigmas(dataset, files):
    truth = dataset("0 .5 .5 .5 1" + " .5 .5" * 17, "kpt_shape: [17, 2]")
    files({"run/a.txt": "0 .5 .5 .5 1" + " .53 .5" * 17 + " 0.8"})
    oks = np.exp(-(6**2) / (2 * 0.53 * 100 * 100 * (2 / 17) ** 2))
    passed = (oks >= np.linspace(0.5, 0.95, 10)).sum()
    result = detbench.evaluate(truth, {"path": "run", "kpt_shape": [17, 2]}, "ultralytics", geometry="keypoints")
    assert result["ultralytics"]["mAP50-95"] == pytest.approx(0.995 * passed / 10)
    assert note_codes(result)["equal-sigmas"] == 17


@pytest.mark.parametrize("settings", ["kpt_shape: [1, 4]", "kpt_shape: [1, 3]\nkpt_oks_sigmas: [1, 2]"])
def test_bad_keypoint_settings_are_refused(dataset, settings):
    assert refusal(dataset("0 .5 .5 .5 1 .5 .5 2", settings), geometry="keypoints")[0] == "bad-file"


def test_predicted_poses_of_cocos_length_need_no_kpt_shape(files):
    files({"run/a.txt": "0 .5 .5 .5 1" + " .4 .6 .9" * 17 + " 0.8"})
    loaded = detbench.load("run", geometry="keypoints")
    assert (loaded.shapes["keypoints"].values.shape, loaded.score.tolist()) == ((1, 17, 3), [0.8])


@pytest.mark.parametrize("geometry", [None, "keypoints"])
def test_detections_take_the_kpt_shape_of_the_ground_truth(dataset, files, geometry):
    pose = "0 .5 .5 .5 1 .4 .6 1 .6 .3 1"
    truth = dataset(pose, "kpt_shape: [2, 3]\nkpt_oks_sigmas: [.1, .1]")
    files({"run/a.txt": f"{pose} 0.8"})
    assert detbench.evaluate(truth, "run", geometry=geometry)["coco"]["AP"] == pytest.approx(1)


def test_every_compared_model_takes_it(dataset, files, cli):
    pose = "0 .5 .5 .5 1 .4 .6 1"
    truth = dataset(pose, "kpt_shape: [1, 3]")
    files({"old/a.txt": f"{pose} 0.8", "new/a.txt": f"{pose} 0.9"})
    assert cli("compare", truth, "new", "--against", "old").status == 0


@pytest.mark.parametrize(("task", "expected"), [("obb", 0), ("segment", 1)])
def test_detections_take_the_task_of_the_ground_truth(dataset, files, task, expected):
    truth = dataset("1 .1 .2 .2 .1 .9 .8 .8 .9", f"task: {task}")
    files({"run/a.txt": "1 .8 .1 .9 .2 .2 .9 .1 .8 0.7"})  # The other diagonal of the same upright box.
    assert detbench.evaluate(truth, "run")["coco"]["AP"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rows", "settings"),
    [("1 .5 .5 .5 1 .4 .6 1", "kpt_shape: [1, 3]"), (f"1 {DIAMOND}", "task: obb"), (f"1 {DIAMOND}", "task: segment")],
)
def test_the_ground_truth_does_not_settle_rows_that_do_not_fit_it(dataset, files, rows, settings):
    files({"tracks/a.txt": "1 .5 .5 .2 .2 .9 17"})
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate(dataset(rows, settings), "tracks")
    assert (caught.value.code, caught.value.setting) == ("ambiguous-rows", "detections.rows")


def test_track_ids_follow_the_score_of_any_shape(files):
    files({"run/a.txt": f"0 {DIAMOND} 0.7 12\n0 .1 .1 .9 .1 .9 .9 0.6 3\n1 {DIAMOND} 0.5"})
    loaded = detbench.load("run", rows="tracks", geometry="mask")
    assert loaded.score.tolist() == [0.7, 0.6, 0.5]
    np.testing.assert_equal(loaded.extras["track_id"], [12, 3, np.nan])


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (f"1 {DIAMOND}\n0 0.1 0.1 0.9 0.1 0.9 0.9\n", "task: segment\n"),
        (f"1 {DIAMOND}\n", "task: obb\n"),
        ("1 0.5 0.5 0.5 1 0.4 0.6 1\n", "task: pose\nkpt_shape: [1, 3]\nkpt_oks_sigmas: [0.1]\n"),
    ],
)
def test_each_task_is_written_as_it_was_read(dataset, rows, settings):
    detbench.convert(dataset(rows, settings), "out", format="yolo")
    assert Path("out/labels/val/a.txt").read_text() == rows
    assert settings in Path("out/data.yaml").read_text()


def test_a_box_among_polygons_is_written_as_one_and_shapes_can_be_left_out(dataset):
    path = dataset("0 0 0 1 0 1 1\n1 .5 .5 .5 .5")
    assert note_codes(detbench.convert(path, "out", format="yolo"))["shapes-missing"] == 1
    assert Path("out/labels/val/a.txt").read_text().splitlines()[1] == "1 0.25 0.25 0.25 0.75 0.75 0.75 0.75 0.25"
    assert "not-stored" not in note_codes(detbench.convert(path, "boxes", format="yolo", shapes=[]))
    assert Path("boxes/labels/val/a.txt").read_text() == "0 0.5 0.5 1 1\n1 0.5 0.5 0.5 0.5\n"
