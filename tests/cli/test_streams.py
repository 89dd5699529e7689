"""Standard output and standard error of a real process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import detbench
from detbench.base.writing import staged

RUN = "run truth.json results.json"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and /proc")


@pytest.fixture(autouse=True)
def data(files):
    truth = {
        "images": [{"id": 0, "file_name": "a.jpg"}, {"id": 1, "file_name": "b.jpg"}],
        "categories": [{"id": 0, "name": "猫"}],
        "annotations": [{"image_id": image, "category_id": 0, "bbox": [image, 10, 20, 30]} for image in (0, 1)],
    }
    for image in truth["images"]:
        image.update(width=100, height=100)
    results = [{"image_id": 0, "category_id": 0, "bbox": [0, 10, 20, 30], "score": 0.5}]
    files({"truth.json": truth, "results.json": results, "log": "earlier\n"})


def shell(words, **environment):
    command = f'"{sys.executable}" -m detbench {words}'
    return subprocess.run(command, shell=True, capture_output=True, check=False, env=os.environ | environment)


@linux_only
@pytest.mark.parametrize(
    "words",
    [
        "--json /dev/stdout >> log",
        "--json /dev/stderr 2>> log",
        "--json /dev/fd/3 3>> log",
        "--json /proc/self/fd/1 >> log",
        "--set 'reports=[{json: {path: /dev/stdout}}]' >> log",
    ],
)
def test_an_open_file_is_appended_to(words):
    assert shell(f"{RUN} {words}").returncode == 0
    log = Path("log").read_text(encoding="utf-8")
    assert log.startswith("earlier\n")
    assert "coco" in json.JSONDecoder().raw_decode(log, log.index("{"))[0]["metrics"]


@linux_only
@pytest.mark.parametrize(
    "words",
    [
        f"{RUN} > /dev/full",
        f"{RUN} --json /dev/full",
        f"{RUN} --json /dev/fd/99",
        f"{RUN} >&-",
        "run --help > /dev/full",
        "--version > /dev/full",
        "convert truth.json /dev/stdout --to coco --force >> log",
    ],
)
def test_unwritable_output_is_one_error(words):
    process = shell(words)
    assert (process.returncode, process.stderr.count(b"error [bad-path]")) == (2, 1)
    assert b"Traceback" not in process.stderr
    assert b"Exception" not in process.stderr


@linux_only
def test_trouble_with_standard_error_spares_the_json():
    assert shell(f"{RUN} 2> /dev/full").returncode == 2
    assert "metrics" in json.loads(shell(f"{RUN} --json - 2>&-").stdout)


def test_redirected_output_is_utf8():
    assert "猫" in shell(RUN, PYTHONIOENCODING="cp1252").stdout.decode()


def test_drafts_are_made_in_an_ordinary_folder():
    """On Windows, a folder made for its owner alone passes that on to its files."""
    Path("ordinary").mkdir()
    with staged(Path("file")) as staged_path:
        staged_path.touch()
        assert staged_path.parent.stat().st_mode == Path("ordinary").stat().st_mode


def test_flags_are_suggested_when_help_is_coloured(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "Did you mean '--metric'?" in cli(*RUN.split(), "--metrik").err


TRUTH_LINE = "truth.json (coco): 2 images, 2 boxes"
RESULTS_LINE = "results.json (coco): 1 image, 1 box"
BOTH_LINES = [f"ground truth: {TRUTH_LINE}", f"detections: {RESULTS_LINE}"]


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        (RUN, BOTH_LINES),
        ("crosscheck truth.json results.json", BOTH_LINES),
        ("compare truth.json results.json --against results.json --resamples 100", [*BOTH_LINES, BOTH_LINES[1]]),
        (
            "run results.json truth.json",
            [f"ground truth: {RESULTS_LINE}", f"detections: {TRUTH_LINE}"],
        ),  # Then it stops.
        ("inspect truth.json", [f"source: {TRUTH_LINE}"]),
        ("convert truth.json out --to voc", [f"source: {TRUTH_LINE}"]),
        ("convert results.json out --to voc --set source.ground_truth=truth.json", BOTH_LINES[::-1]),
    ],
)
def test_a_command_begins_with_one_line_a_side(cli, words, lines):
    stderr_lines = cli(*words.split()).err.splitlines()
    assert stderr_lines[: len(lines)] == lines
    assert all(line.startswith(("note", "error")) for line in stderr_lines[len(lines) :])


def test_the_line_names_the_split_and_python_prints_nothing(cli, capsys):
    detbench.save(detbench.load("truth.json"), "data", format="yolo", split="val")
    detbench.evaluate("truth.json", "results.json")
    assert capsys.readouterr() == ("", "")
    assert "(yolo, split val)" in cli("convert", "data/data.yaml", "out", "--to", "yolo").err
