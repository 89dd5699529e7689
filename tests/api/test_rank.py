"""`detbench rank`, and the same from Python."""

import csv
import re

import pytest

import detbench
from report_page import Page
from scenes import as_datasets, street_scene

TRUTH, GOOD = street_scene(0)
MODELS = {"poor": GOOD[::2], "good": GOOD, "close": GOOD[1:]}
PATHS = [f"{name}.json" for name in MODELS]
FEW = {"resamples": 40}


@pytest.fixture
def rank(cli, files):
    files({"truth.json": TRUTH} | dict(zip(PATHS, MODELS.values(), strict=True)))
    return lambda *words: cli("rank", *words, "--resamples", 40)


def test_models_come_best_first_with_the_figures_and_verdicts_of_compare(rank):
    ranking = rank("truth.json", *PATHS, "--json", "-").json
    comparison = detbench.compare("truth.json", "good.json", ["close.json", "poor.json"], intervals=FEW)
    rows = [(place["rank"], place["model"], place["within_noise"]) for place in ranking["ranking"]]
    assert rows == [(1, "good", True), (2, "close", True), (3, "poor", False)]
    for place in ranking["ranking"]:
        assert place["value"] == detbench.evaluate("truth.json", f"{place['model']}.json")["coco"]["AP"]
    for place in ranking["ranking"][1:]:
        value, interval = comparison.differences[place["model"]]["coco"].summary["AP"]
        assert place["behind"] == {"value": value, "interval": list(interval)}


def test_every_report_has_one_row_a_model(rank, tmp_path):
    outputs = [word for suffix in ("html", "md", "csv", "json") for word in ("-o", f"out.{suffix}")]
    words = ("truth.json", *PATHS, *outputs, "-m", "coco", "-m", "thresholds", "--by", "area: [0, 2000]")
    for _ in range(2):  # The second run replaces the files of the first.
        shown = rank(*words, "--json", "ranking.json", "--matches", "matches.csv")
        assert shown.status == 0
    assert re.search(r"^AP: good .* best\nAP: close .* within noise.*\nAP: poor .* worse", shown.out, re.MULTILINE)
    assert "area:0..2000" in shown.out
    assert re.search(r"\| AP: close \|.* within noise", (tmp_path / "out.md").read_text())
    page = Page((tmp_path / "out.html").read_text()).tree
    assert "Within noise of it: close" in page.text_content()
    assert page.findtext(".//title") == "Ranking of 3 models on truth"
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [row["figure"] for row in rows][:3] == ["AP: good", "AP: close", "AP: poor"]


def test_a_config_gives_its_options_to_every_model_and_its_gates_to_the_best(rank, files):
    config = "ground_truth: ../truth.json\ndetections: {box_format: xywh}\nmetrics: voc12\nrequire: {voc12.mAP: 1}\n"
    xyxy = [
        row | {"bbox": [*row["bbox"][:2], *map(sum, zip(row["bbox"][:2], row["bbox"][2:], strict=True))]}
        for row in GOOD
    ]
    files({"sub/config.yaml": config, "xyxy.json": xyxy})
    outcome = rank(
        "sub/config.yaml", "poor.json", "{path: xyxy.json, box_format: xyxy}", "--skip", "class1", "--json", "-"
    )
    expected = detbench.evaluate("truth.json", "good.json", "voc12", filter={"skip": "class1"})["voc12"]["mAP"]
    assert outcome.status == 1
    assert outcome.json["requirements"][0]["value"] == outcome.json["ranking"][0]["value"] == expected
    assert outcome.json["models"]["poor"]["inputs"]["detections"]["box_format"] == "xywh"


def test_lower_may_be_better_and_untested_models_are_not_marked():
    truth, _ = as_datasets(TRUTH, GOOD)
    models = [as_datasets(TRUTH, results)[1] for results in (GOOD[::2], GOOD, GOOD)]
    ranking = detbench.rank(truth, models, "thresholds", sort_by="FN")
    rows = [(place.rank, place.model, place.within_noise) for place in ranking.places]
    assert rows == [(1, "model2", True), (1, "model3", None), (3, "model1", None)]


def test_one_model_and_models_in_memory_are_ranked():
    assert detbench.rank(TRUTH, [GOOD], intervals=FEW).best == "model1"
    assert detbench.rank(TRUTH, [GOOD[::2], GOOD], names=["a", "b"], intervals=False).best == "b"


def test_a_stored_result_is_not_taken_for_detections(rank):
    stored = detbench.run("truth.json", "good.json", json_path="stored.json")
    for model in ("stored.json", {"path": "stored.json"}, stored, stored.result):
        with pytest.raises(detbench.InputError) as raised:
            detbench.rank("truth.json", ["poor.json", model])
        assert (raised.value.code, raised.value.setting) == ("stored-result", "detections")


@pytest.mark.parametrize(
    ("keywords", "setting"),
    [({"sort_by": "mAP"}, "sort_by"), ({"names": ["a"]}, "names"), ({"detections": []}, "detections")],
)
def test_bad_settings_are_named(rank, keywords, setting):
    with pytest.raises(detbench.InputError) as raised:
        detbench.rank("truth.json", **{"detections": PATHS} | keywords)
    assert raised.value.setting == setting
