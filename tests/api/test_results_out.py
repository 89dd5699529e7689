"""What a result in Python can be turned into."""

import json
import pickle
from pathlib import Path

import pytest

import detbench
from oracles import pycocotools_figures
from scenes import street_scene


@pytest.fixture
def scene(files):
    truth, results = street_scene(0, images=12)
    files({"truth.json": truth, "results.json": results})
    return truth, results


def test_save_writes_what_the_command_writes(cli, scene):
    result = detbench.evaluate("truth.json", "results.json")
    for suffix in ("json", "md", "csv", "txt"):
        result.save(f"saved.{suffix}")
        cli("run", "truth.json", "results.json", "-o", f"run.{suffix}")
        assert Path(f"saved.{suffix}").read_bytes() == Path(f"run.{suffix}").read_bytes()


def test_save_runs_the_metrics_that_a_report_wants(scene):
    detbench.evaluate("truth.json", "results.json").save("classes.tsv", "csv", table="thresholds.per_class")
    assert "precision" in Path("classes.tsv").read_text(encoding="utf-8")


@pytest.mark.parametrize("keeps_inputs", [True, False])
def test_save_never_replaces_an_input(scene, keeps_inputs):
    result = detbench.evaluate("truth.json", "results.json")
    with pytest.raises(detbench.InputError):
        (result if keeps_inputs else result.without_inputs()).save("results.json")
    assert json.loads(Path("results.json").read_text()) == scene[1]


def test_a_pickled_result_has_its_figures_but_no_datasets(scene):
    result = detbench.evaluate("truth.json", "results.json")
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict()
    assert copy["coco"].source is None


def test_to_pandas(scene):
    pytest.importorskip("pandas")
    result = detbench.evaluate("truth.json", "results.json")
    frame = result.to_pandas()
    assert frame[frame["class"].isna()]["value"].iloc[0] == pycocotools_figures(*scene)[0]
    first = scene[0]["categories"][0]
    by_class = result["coco"].to_pandas()
    assert by_class.loc[first["name"], "AP"] == pytest.approx(pycocotools_figures(*scene, catIds=[first["id"]])[0])
