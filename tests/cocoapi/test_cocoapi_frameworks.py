"""Real torchmetrics and real Ultralytics, each run before and after `install()`, in a process of its own."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from conftest import ROOT


def before_and_after(name, folder):
    script = ROOT / "tests/support/framework_runs.py"
    environment = os.environ | {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(folder)}
    done = subprocess.run([sys.executable, script, name], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "outcome.json").read_text())


def needs(*modules):
    return pytest.mark.skipif(not all(map(find_spec, modules)), reason=f"needs {', '.join(modules)}")


@needs("torch", "torchvision", "torchmetrics")
def test_torchmetrics(tmp_path):
    outcome = before_and_after("torchmetrics", tmp_path)
    assert outcome["calls"] > 0
    assert 0 < outcome["before"]["bbox_map"] < 1
    assert outcome["after"] == outcome["before"]


@needs("torch", "ultralytics", "faster_coco_eval")
def test_ultralytics(tmp_path):
    outcome = before_and_after("ultralytics", tmp_path)
    assert outcome["calls"] == 5
    assert 0 < outcome["before"]["metrics/mAP50-95(M)"] < 1
    assert 0 < outcome["before"]["lvis metrics/APr(M)"] < 1
    assert "untrained metrics/mAP_medium(B)" in outcome["before"]
    assert outcome["after"] == pytest.approx(outcome["before"], abs=1e-12)  # faster-coco-eval sums in its own order.
