""".gz files and pipes read as the plain file does, are named as they were given, and leave nothing behind."""

import gzip
import json
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

import detbench
from detbench.base import text

TRUTH = "sample/coco/instances.json"
RESULTS = "sample/coco/results.json"
posix_only = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs")


@pytest.fixture(autouse=True)
def nothing_left(sample, monkeypatch):
    scratch = sample / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("TMPDIR", str(scratch))
    yield
    assert not list(scratch.iterdir())


def packed(path):
    Path(f"{path}.gz").write_bytes(gzip.compress(Path(path).read_bytes()))
    return f"{path}.gz"


def fifo(name, data):
    os.mkfifo(name)
    threading.Thread(target=Path(name).write_bytes, args=[data], daemon=True).start()
    return name


@posix_only
@pytest.mark.parametrize(
    ("format", "name"),
    [("coco", "a.json"), ("csv", "a.csv"), ("cvat", "a.xml"), ("parquet", "a.parquet"), ("hugging-face", "a.jsonl")],
)
def test_every_kind_of_file(format, name):
    detbench.convert(TRUTH, name, format=format)
    plain = detbench.load(name)
    data = Path(name).read_bytes()
    for given in (packed(name), fifo("pipe", data), fifo("packed-pipe", gzip.compress(data))):
        dataset = pickle.loads(pickle.dumps(detbench.load(given)))
        assert (dataset.origin.format, dataset.has_rows_of(plain)) == (format, True)
        assert dataset.place(0) == plain.place(0).replace(name, given)


@posix_only
@pytest.mark.parametrize("command", ["run", "crosscheck"])
def test_commands_name_the_given_paths(cli, command):
    expected = cli(command, TRUTH, RESULTS, "--json", "-")
    outcome = cli(command, packed(TRUTH), fifo("pipe", Path(RESULTS).read_bytes()), "--json", "-")
    assert outcome.out == expected.out.replace(TRUTH, f"{TRUTH}.gz").replace(RESULTS, "pipe")


@posix_only
def test_commands_that_open_a_side_twice(cli):
    data = Path(RESULTS).read_bytes()
    assert cli("inspect", fifo("one", data), "--set", f"source.ground_truth={TRUTH}").status == 0
    assert cli("compare", "coco.yaml", "--against", fifo("two", data), "--resamples", 100).status == 0


@posix_only
@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_standard_input(name):
    with open(RESULTS) as results:
        command = [sys.executable, "-m", "detbench", "run", TRUTH, name, "--json", "-"]
        output = subprocess.run(command, stdin=results, capture_output=True, check=True).stdout
    assert json.loads(output)["metrics"]["coco"]["summary"]["AP"] == detbench.evaluate(TRUTH, RESULTS)["coco"]["AP"]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (gzip.compress(b'[{"category_id": 1}]')[:-9], "bad-file"),
        (gzip.compress(b'[{"category_id": 1, "bbox": 3}]'), "bad-file"),
        (gzip.compress(b""), "bad-file"),
        (gzip.compress(b" " * 2000), "too-large"),
    ],
    ids=["cut off", "bad record", "empty", "too large"],
)
def test_errors_name_the_given_path(monkeypatch, data, code):
    monkeypatch.setattr(text, "LARGEST_UNPACKED", 1000)
    Path("bad.json.gz").write_bytes(data)
    with pytest.raises(detbench.InputError) as caught:
        detbench.load("bad.json.gz")
    assert (caught.value.code, caught.value.place.partition(",")[0]) == (code, "bad.json.gz")
    assert "scratch" not in str(caught.value)


@posix_only
def test_a_pipe_cannot_name_an_image():
    with pytest.raises(detbench.InputError) as caught:
        detbench.load(fifo("pipe", Path("sample/voc/Annotations/scene01.xml").read_bytes()))
    assert (caught.value.code, caught.value.setting) == ("bad-path", "path")
