"""Reports and gates from Python."""

import json
from pathlib import Path

import pytest

import detbench
import detbench.cluster

SIDES = "sample/coco/instances.json", "sample/coco/results.json"


def test_a_config_gives_what_the_command_gives_and_prints_nothing(cli, sample, capsys):
    outcome = detbench.run("coco.yaml", json_path="result.json")
    assert capsys.readouterr() == ("", "")
    assert outcome.text == cli("run", "coco.yaml").out
    assert json.loads(Path("result.json").read_text()) == cli("run", "coco.yaml", "--json", "-").json


def test_a_failed_gate_reaches_the_outcome_and_the_reports(sample):
    truth = detbench.load(SIDES[0])
    outcome = detbench.run(truth, SIDES[1], require={"coco.AP": 1, "coco.AP50": 0}, reports={"json": {"path": "r"}})
    assert not outcome and outcome.text == ""
    assert [requirement.met for requirement in outcome.requirements] == [False, True]
    assert json.loads(Path("r").read_text())["notes"][0]["code"] == "gate-failed"
    assert not detbench.compare("coco.yaml", against=SIDES[1], require={"coco.AP": 1}, intervals=False).passed


@pytest.mark.parametrize("target", [*SIDES, "coco.yaml"])
def test_input_is_never_overwritten(sample, target):
    before = Path(target).read_bytes()
    with pytest.raises(detbench.InputError):
        detbench.run("coco.yaml", reports={"table": {"path": target}})
    assert Path(target).read_bytes() == before


def test_only_the_clusters_run_takes_a_cluster(sample):
    config = {"ground_truth": SIDES[0], "detections": SIDES[1]}
    with pytest.raises(detbench.InputError) as raised:
        detbench.run(config | {"cluster": "local"})
    assert (raised.value.code, raised.value.setting) == ("not-on-cluster", "cluster")
    assert detbench.cluster.run(config).passed


def test_a_baselines_error_names_the_baselines_setting(sample):
    with pytest.raises(detbench.InputError) as raised:
        detbench.compare(*SIDES, "absent.json")
    assert raised.value.setting == "against.path"


def test_a_stored_result_is_not_taken_for_detections(sample):
    detbench.run(*SIDES, json_path="result.json")
    with pytest.raises(detbench.InputError) as raised:
        detbench.run(SIDES[0], "result.json")
    assert (raised.value.code, raised.value.setting) == ("stored-result", "detections.path")


def test_a_config_is_not_taken_for_a_dataset(sample):
    Path("gate.yaml").write_text(json.dumps({"ground_truth": SIDES[0], "detections": SIDES[1]}))
    with pytest.raises(detbench.InputError, match="config") as raised:
        detbench.run("gate.yaml", SIDES[1])
    assert raised.value.code == "bad-setting"


def test_a_folder_of_pictures_is_no_detections(sample):
    Path("val").mkdir()
    Path("val/val_batch0_pred.jpg").touch()
    with pytest.raises(detbench.InputError) as raised:
        detbench.run(SIDES[0], "val")
    assert (raised.value.code, raised.value.setting) == ("unknown-format", "detections.path")


def test_a_path_with_a_nul_is_a_bad_setting(sample):
    with pytest.raises(detbench.InputError) as raised:
        detbench.run("a\0b", SIDES[1])
    assert (raised.value.code, raised.value.setting) == ("bad-setting", "ground_truth.path")
