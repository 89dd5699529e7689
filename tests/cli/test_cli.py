import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ROOT
from oracles import pycocotools_figures
from scenes import street_scene

TWO_PATHS = ("sample/coco/instances.json", "sample/coco/results.json")


def sample_figures():
    return pycocotools_figures(*(json.loads(Path(path).read_text()) for path in TWO_PATHS))


@pytest.mark.parametrize("config", ["voc.yaml", "coco.yaml", "yolo.yaml"])
def test_configs_from_another_folder(cli, sample, monkeypatch, config):
    expected = sample_figures()
    monkeypatch.chdir(sample / "yolo")
    outcome = cli("run", f"../../{config}", "--json", "-")
    assert (outcome.status, outcome.json["schema"]) == (0, 1)
    assert list(outcome.json["metrics"]["coco"]["summary"].values()) == expected


def test_size_boxes_score_as_corner_boxes(cli, sample):
    corner, size = (cli("run", config, "--json", "-").json["metrics"] for config in ("voc.yaml", "voc-xywh.yaml"))
    assert size["voc12"] == corner["voc12"]
    assert size["tight"]["settings"]["iou"] == 0.75


def test_the_sample_is_what_its_script_makes(sample, tmp_path):
    runpy.run_path(str(ROOT / "configs/make_sample.py"))["main"](tmp_path / "again")

    def texts(folder):
        return {file.relative_to(folder): file.suffix == ".png" or file.read_text() for file in folder.rglob("*.*")}

    assert texts(tmp_path / "again") == texts(sample)


def test_tables(cli, sample):
    outcome = cli("run", "voc.yaml")
    assert "voc07: VOC 11-point AP, box IoU >= 0.5" in outcome.out
    assert f"AP      {sample_figures()[0]:.4f}" in outcome.out
    assert ["class", "objects", "detections", "AP"] in [line.split() for line in outcome.out.splitlines()]
    assert "note [difficult-counted]" in outcome.err
    assert "note" not in outcome.out


def test_awkward_names_stay_text_and_tables_fit_80_columns(cli, files):
    truth, results = street_scene(0)
    for category, name in zip(truth["categories"], ["[bold]x[/]", "\x1b[2Jwipe", "long" * 30, ":dog:"], strict=False):
        category["name"] = name
    files({"truth.json": truth, "results.json": results})
    size_ranges = {f"band{number}": [number, 1e9] for number in range(9)}
    out = cli("run", "truth.json", "results.json", "--set", f"metrics.coco.size_bands={size_ranges}").out
    assert all(text in out for text in ("[bold]x[/]", "\\x1b[2Jwipe", ":dog:", "AP_band8"))
    assert "\x1b" not in out
    assert max(map(len, out.splitlines())) <= 80


def test_set_and_metric_flags(cli, sample):
    outcome = cli(
        "run",
        "voc-xywh.yaml",
        "-m",
        "tight",
        "-m",
        "coco: {iou: 0.5}",
        "--set",
        "metrics.tight.strict_iou=true",
        "--json",
        "-",
    )
    metrics = outcome.json["metrics"]
    assert metrics["tight"]["settings"] == {"iou": 0.75, "inclusive_pixels": True, "strict_iou": True}
    assert metrics["coco"]["summary"]["AP"] == sample_figures()[1]


def test_paths_in_set_are_relative_to_the_working_folder(cli, sample, monkeypatch):
    monkeypatch.chdir(sample)
    outcome = cli(
        "run", "../voc.yaml", "--set", "detections=yolo/predictions", "--set", "detections.classes=yolo/data.yaml"
    )
    assert outcome.status == 0


def test_requirements(cli, sample):
    assert cli("run", "coco.yaml", "--set", "require.coco.per_class.cat.AP=0.01").status == 0
    outcome = cli("run", "coco.yaml", "--set", "require.coco.AP=0.99", "--json", "out/result.json")
    assert (outcome.status, "requirement failed: coco.AP" in outcome.err) == (1, True)
    assert json.loads(Path("out/result.json").read_text())["requirements"][0]["met"] is False
    assert cli("run", "coco.yaml", "--set", "metrics.coco.iou=0.5", "--set", "require={coco.AP75: 0}").status == 1


def test_reports_to_files(cli, sample):
    outcome = cli("run", "coco.yaml", "--set", "reports=[json: {path: r.json}, table: {path: r.txt}]")
    assert outcome.out == ""
    assert json.loads(Path("r.json").read_text())["metrics"]["coco"]["summary"]["AP"] == sample_figures()[0]
    assert "AR100" in Path("r.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("target", ["sample/yolo/labels/val/scene01.txt", "sample/yolo/data.yaml", "yolo.yaml"])
def test_input_is_never_overwritten(cli, sample, target):
    before = Path(target).read_bytes()
    assert cli("run", "yolo.yaml", "--json", target).status == 2
    assert cli("run", "yolo.yaml", "--set", f"reports.table.path={target}").status == 2
    assert Path(target).read_bytes() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rnu"], "Did you mean 'run'?"),
        (["run", "voc.yaml", "--jsn", "x"], "Did you mean '--json'?"),
        (["run", "voc.yaml", "--set", "metric=[coco]"], "Did you mean 'metrics'?"),
        (["run", "voc.yaml", "-m", "voc2012"], "Did you mean 'voc12'?"),
        (["run", "voc.yaml", "--set", "metrics.voc07.iuo=0.5"], "Did you mean 'iou'?"),
        (["run", "voc.yaml", "--set", "detections.format=voc_result"], "Did you mean 'voc-results'?"),
        (["run", "voc.yaml", "--set", "detections.box_fromat=xyxy"], "Did you mean 'box_format'?"),
        (["run", "voc.yaml", "--set", "detections.box_format=xyhw"], "Did you mean 'xywh'?"),
        (["run", "voc.yaml", "--set", "detections={pth: x}"], "Did you mean 'path'?"),
        (["run", "voc.yaml", "--set", "reports=tabel"], "Did you mean 'table'?"),
        (["run", "voc.yaml", "--set", "require.voc07.map=0.1"], "Did you mean 'voc07.mAP'?"),
        (["run", "voc.yaml", "--set", "metrics.voc07.iou=50"], "metrics.voc07.iou: expected number (<= 1.0), got 50"),
        (["run", "voc.yaml", "--set", "metrics.coco.size_bands={x: [5, 1]}"], "0 <= low < high"),
        (["run", "voc.yaml", "--set", "detections.encoding=klingon"], "unknown encoding"),
        (["run", "voc.yaml", "--set", "checks"], "expected KEY=VALUE"),
        (["run", "voc.yaml", "-m", "voc07", "-m", "voc07"], "appears twice"),
        (["run", "voc.yaml", "--json", "sample"], "cannot be written"),
        (["run", "voc.yaml", "--json", "x" * 300], "cannot be written"),
        (["run", "voc.yaml", "--json", "x", "--set", "reports.table.path=x"], "two outputs"),
        (["run", "voc.yaml", "--set", "detections=2007_01"], "2007_01: no such file"),
        (["run", "absent.yaml"], "absent.yaml: cannot be read"),
        (["run", "sample/voc"], "two paths"),
        (["run", "sample/yolo/data.yaml"], "not a config"),
        (["run", "sample/voc", "absent"], "absent: no such file"),
        (["run", "sample/voc", "make_sample.py"], "format is not recognised"),
        (["run", *TWO_PATHS[::-1]], "swapped"),
    ],
)
def test_bad_usage_gets_one_message(cli, sample, words, message):
    outcome = cli(*words)
    messages = [line for line in outcome.err.splitlines() if not line.startswith(("ground truth: ", "detections: "))]
    assert (outcome.status, outcome.out, len(messages)) == (2, "", 1)
    assert message in outcome.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("ground_truth: a\nground_truth: b", "line 2: not valid YAML (ground_truth is set twice)"),
        ("metrics:\n\t- coco", "line 2"),
        ("metrics:\n  - voc12:\n    iou: 0.7", "indented below it"),
        ("detections: x", "ground_truth.path is missing"),
        ("a: " + "[" * 3000, "nested too deeply"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_configs(cli, files, text, message):
    files({"bad.yaml": text})
    outcome = cli("run", "bad.yaml")
    assert (outcome.status, outcome.err.partition(": ")[2].startswith("bad.yaml")) == (2, True)
    assert message in outcome.err


def test_a_progress_bar_appears_on_a_terminal_only(cli, sample, monkeypatch):
    monkeypatch.setattr("detbench.cli.output.PATIENCE", 0)
    assert "Reading" not in cli("run", "voc.yaml").err
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Reading" in cli("run", "voc.yaml").err


def test_a_coco_run_imports_only_what_it_uses(sample):
    code = (
        f"import sys, detbench.cli; detbench.cli.main(['run', *{TWO_PATHS}, '--set', 'reports=[]']);"
        "print(sorted({'lxml', 'PIL', 'pycocotools', 'rich', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
