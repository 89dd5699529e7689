"""The short flags, each against the config key that it stands for."""

import json
import shlex
from pathlib import Path

import pytest

from detbench.cli import COMMANDS, _parse


def test_iou_is_set_on_every_metric_that_has_it(cli, sample):
    metrics = ("-m", "voc12", "-m", "coco", "-m", "lvis", "--json", "-")
    by_keys = cli("run", "coco.yaml", *metrics, "--set", "metrics.voc12.iou=0.7", "--set", "metrics.coco.iou=0.7")
    assert cli("run", "coco.yaml", *metrics, "--iou", 0.7).json == by_keys.json
    assert "error [bad-setting]: --iou" in cli("run", "coco.yaml", "-m", "lvis", "--iou", 0.7).err


def test_the_suffix_chooses_the_report(cli, sample):
    outcome = cli("run", "coco.yaml", "-o", "a.json", "-o", "b.json", "-o", "c.MD", "-o", "d.csv")
    assert outcome.status == 0
    assert "COCO AP" in outcome.out
    assert json.loads(Path("a.json").read_text()) == json.loads(Path("b.json").read_text())
    assert "|" in Path("c.MD").read_text(encoding="utf-8")
    assert Path("d.csv").read_text(encoding="utf-8-sig").startswith("metric,")
    assert "error [bad-setting]: e.pdf" in cli("run", "coco.yaml", "-o", "e.pdf").err


def test_an_output_starts_at_the_working_folder(cli, sample, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli("run", "../coco.yaml", "-o", "a.md", "--set", "reports.json.path=b.json").status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["a.md", "b.json"]


def test_set_adds_the_metric_that_it_names(cli, sample):
    metrics = cli("run", "coco.yaml", "--set", "metrics.thresholds.score=0.4", "--json", "-").json["metrics"]
    assert {"coco", "thresholds"} <= set(metrics)
    assert metrics["thresholds"]["settings"]["score"] == 0.4


def test_confidence_names_the_two_things_that_it_could_mean(cli, sample):
    outcome = cli("run", "coco.yaml", "--confidence", 0.5)
    assert outcome.status == 2
    assert "--min-score" in outcome.err
    assert "--level" in outcome.err


def test_only_a_close_name_is_suggested(cli, sample):
    assert "Did you mean" not in cli("inspect", "sample", "--iou", 0.5).err
    assert "Did you mean '--min-score'" in cli("run", "coco.yaml", "--minscore", 0.5).err


def test_plugins_shows_one(cli):
    listing = cli("plugins", "voc12", "--json", "-").json
    assert [entry["name"] for kind in ("formats", "metrics", "reports") for entry in listing[kind]] == ["voc12"]
    assert "error [bad-setting]" in cli("plugins", "voc13").err


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_the_help_parse(command):
    examples = [shlex.split(line) for line in COMMANDS[command].EXAMPLES.strip().splitlines()]
    assert examples
    for program, *words in examples:
        assert (program, words[0]) == ("detbench", command)
        _parse(words)
