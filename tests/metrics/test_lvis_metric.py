import json

import pytest

import detbench
from detbench.testing import check_metric
from protocol_scenes import LVIS_SEEDS, lvis_detections, lvis_scene, recorded
from scenes import as_datasets, note_codes, street_scene
from test_real_data import DATA, assert_recorded

RECORDED = recorded("lvis")


@pytest.fixture
def score(files):
    def run(truth, results, metrics="lvis", **options):
        files({"truth.json": truth, "results.json": results})
        # Some objects have the area 0, since the reference drops those.
        return detbench.evaluate({"path": "truth.json", "area": "stored"}, "results.json", metrics, **options)

    return run


@pytest.mark.parametrize("seed", LVIS_SEEDS)
def test_equals_the_lvis_package(score, seed):
    truth, results, max_detections = lvis_scene(seed)
    result = score(truth, results, {"lvis": {"max_detections": max_detections}}, checks=False)
    assert_recorded(result["lvis"], RECORDED["synthetic"][seed])


@pytest.mark.skipif(not DATA.is_dir(), reason="the public datasets are absent; set DETBENCH_DATA")
def test_equals_the_lvis_package_on_real_ground_truth(score):
    truth = json.loads((DATA / "lvis-val-100/lvis_val_100.json").read_text())
    assert_recorded(score(*lvis_detections(truth))["lvis"], RECORDED["lvis_val_100"])


def test_names_of_the_figures(score):
    figures = score(*lvis_scene(0)[:2])["lvis"]
    assert " ".join(figures) == "AP AP50 AP75 APs APm APl APr APc APf AR300 ARs ARm ARl"


def test_without_verified_labels_every_false_detection_counts():
    result = detbench.evaluate(*as_datasets(*street_scene(0)), ["lvis", "coco"])
    assert result["lvis"]["AP"] == result["coco"]["AP"]
    assert result["lvis"]["APr"] is None
    assert "no verified labels" in result["lvis"].title
    assert note_codes(result) == {"no-verified-labels": 1}


def test_coco_points_to_lvis(score):
    truth, results, _ = lvis_scene(0)
    (note,) = (note for note in score(truth, results, "coco").notes if note.code == "federated-ground-truth")
    assert "`lvis`" in note.message
    assert not {"federated-ground-truth", "no-verified-labels"} & set(note_codes(score(truth, results)))


def test_crowds_are_counted_with_a_note(score):
    truth, results, _ = lvis_scene(0)
    before = score(truth, results)
    truth["annotations"][0]["iscrowd"] = 1
    after = score(truth, results)
    assert dict(after["lvis"]) == dict(before["lvis"])
    assert note_codes(after)["flags-counted"] == 1


@pytest.mark.parametrize("cells", [("1", "0", "0"), ("1", "", ""), ("True", "False", "")])
def test_ignore_in_a_table_marks_only_its_rows(files, cells):
    rows = [f"a,cat,{100 * number},0,{100 * number + 50},50,{cell}" for number, cell in enumerate(cells)]
    header = "image,class,xmin,ymin,xmax,ymax"
    files({"truth.csv": "\n".join([f"{header},ignore", *rows]), "results.csv": f"{header},score\na,cat,100,0,150,50,1"})
    result = detbench.evaluate("truth.csv", "results.csv", ["lvis", "thresholds"], checks=False)
    # The first object is ignored, and one of the other two is detected.
    assert result["lvis"]["AR300"] == result["thresholds"]["recall"] == 1 / 2


def test_conformance():
    check_metric("lvis")
