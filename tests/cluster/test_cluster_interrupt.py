"""Ctrl-C, which a terminal sends to every process of a local cluster."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from detbench.api.convert import convert

pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")

PROGRAM = """
import os, signal, sys
import distributed
import detbench.cli, detbench.cluster

def after_ctrl_c(function):
    def call(*arguments, **options):
        os.killpg(0, signal.SIGINT)
        return function(*arguments, **options)
    return call

signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.argv[1] == "starting":
    distributed.Nanny.instantiate = after_ctrl_c(distributed.Nanny.instantiate)
else:
    detbench.cluster.join = after_ctrl_c(detbench.cluster.join)
    distributed.Client.__exit__ = after_ctrl_c(distributed.Client.__exit__)
sys.exit(detbench.cli.main(["run", "truth.parquet", "detections.parquet", "--set", "cluster.workers=1"]))
"""
SIDES = [
    "ground truth: truth.parquet (parquet): 2 images, 2 boxes",
    "detections: detections.parquet (parquet): 1 image, 1 box",
]


@pytest.mark.parametrize(("moment", "lines"), [("starting", []), ("working, and again while closing", SIDES)])
def test_ctrl_c_is_quiet_and_leaves_nothing(files, moment, lines):
    box = {"image_id": 0, "category_id": 0, "bbox": [0, 10, 20, 30]}
    truth = {
        "images": [{"id": 0}, {"id": 1}],
        "categories": [{"id": 0, "name": "cat"}],
        "annotations": [box, box | {"image_id": 1}],
    }
    root = files({"truth.json": truth, "detections.json": [box | {"score": 0.5}]})
    for side in ("truth", "detections"):
        convert(f"{side}.json", f"{side}.parquet", format="parquet")
    Path("tmp").mkdir()
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, moment],
        env=os.environ | {"TMPDIR": str(root / "tmp")},
        start_new_session=True,  # The signal must reach these processes alone.
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr.splitlines()) == (130, lines)
    assert not list(Path("tmp").iterdir())
