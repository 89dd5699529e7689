"""What release 0.1.0 stored stays readable. It wrote fixtures/stored from synthetic data: never rewrite those."""

import json
import shutil

import pytest

import detbench
from conftest import ROOT

STORED = ROOT / "tests/fixtures/stored"


@pytest.mark.parametrize(("name", "box_format"), [("version-1-file.parquet", "xyxy"), ("version-1-folder", "xywh")])
def test_parquet_version_1_opens_whole(name, box_format):
    from test_parquet import content, everything

    assert content(detbench.load(STORED / name)) == content(everything(box_format))


def assert_holds(current, stored):
    """Keys may be added, but none may go or change its value. The wording of a message is free."""
    if isinstance(stored, dict):
        for key in stored.keys() - {"message"}:
            assert_holds(current[key], stored[key])
    elif isinstance(stored, list):
        for current_item, stored_item in zip(current, stored, strict=True):
            assert_holds(current_item, stored_item)
    else:
        assert current == pytest.approx(stored)


def test_a_result_of_schema_1_keeps_its_keys_and_values(cli, tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    result = tmp_path / "result-schema-1.json"
    stored = json.loads(result.read_bytes())
    metrics = [word for metric in stored["metrics"] for word in ("-m", metric)]
    # The old file must be known as a result, or it would not be replaced.
    assert cli("run", "truth.json", "detections.json", *metrics, "--json", result.name).status == 0
    assert_holds(json.loads(result.read_bytes()), stored)
