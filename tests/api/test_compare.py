"""`detbench compare`, and the same from Python."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import detbench
from conftest import EXAMPLE_PLUGINS
from detbench.api.compare.models import name_models
from detbench.hooks.registry import registry_with
from detbench.plugin import MetricResult, hookimpl
from detbench.schema.origin import Origin
from scenes import as_datasets, corners, note_codes, street_scene
from test_docs import blocks
from test_real_data import DATA

TRUTH, GOOD = street_scene(0)
POOR = [record for number, record in enumerate(GOOD) if number % 3]
FEW = ("--resamples", "40")


@pytest.fixture
def models(files):
    return files({"truth.json": TRUTH, "good.json": GOOD, "poor.json": POOR})


@pytest.fixture
def compare(cli, models):
    return lambda *words: cli("compare", *words, *FEW)


def test_the_json_has_each_models_own_result_and_the_candidate_less_the_baseline(compare, cli):
    outcome = compare("truth.json", "poor.json", "--against", "good.json", "--json", "-").json
    assert (outcome["candidate"], outcome["baselines"]) == ("poor", ["good"])
    assert outcome["intervals"] == {"resamples": 40, "confidence": 0.95, "seed": 0}
    alone = {name: cli("run", "truth.json", f"{name}.json", "--json", "-").json for name in ("poor", "good")}
    poor, good = (result["metrics"]["coco"] for result in alone.values())
    assert outcome["models"]["good"]["metrics"]["coco"]["summary"] == good["summary"]
    differences = outcome["differences"]["good"]["coco"]
    for figure in ("AP", "AP50", "AP75"):
        difference = differences["summary"][figure]
        assert difference["value"] == poor["summary"][figure] - good["summary"][figure]
        assert difference["interval"][0] < difference["value"] < difference["interval"][1] < 0
        assert difference["verdict"] == "worse"
    assert differences["summary"]["AR1"]["verdict"] == "untested"
    expected = poor["per_class"]["class1"]["AP"] - good["per_class"]["class1"]["AP"]
    assert differences["per_class"]["class1"]["AP"]["value"] == expected


def test_fail_if_worse_fails_only_the_worse_candidate(compare):
    worse = compare("truth.json", "poor.json", "--against", "good.json", "--fail-if-worse")
    assert worse.status == 1
    assert re.search(r"worse: coco\.AP of the candidate poor is [\d.]+ below that of the baseline good", worse.err)
    assert "poor is WORSE" in worse.out
    assert compare("truth.json", "poor.json", "--against", "good.json").status == 0
    better = compare("truth.json", "good.json", "--against", "poor.json", "--fail-if-worse")
    assert (better.status, "good is better" in better.out, "WORSE" in better.out) == (0, True, False)


def test_a_drop_within_noise_and_no_drop_at_all_pass(compare, files):
    files({"less.json": GOOD[1:], "copy.json": GOOD})
    noise = compare("truth.json", "less.json", "--against", "good.json", "--fail-if-worse", "--json", "out.json")
    assert (noise.status, "could be noise" in noise.out) == (0, True)
    same = compare("truth.json", "copy.json", "--against", "good.json", "--fail-if-worse")
    assert (same.status, "no difference" in same.out) == (0, True)


def test_any_baseline_can_fail_the_gate_and_none_changes_anothers_interval(compare, files):
    files({"none.json": []})
    words = ("truth.json", "poor.json", "--fail-if-worse", "--json", "-", "--against", "good.json")
    one = compare(*words)
    two = compare(*words, "--against", "none.json")
    assert (two.status, two.json["baselines"]) == (1, ["good", "none"])
    first, second = (outcome.json["differences"]["good"]["coco"]["summary"]["AP"]["interval"] for outcome in (one, two))
    assert first == pytest.approx(second, abs=1e-12)
    assert "note [no-detections]: none: " in two.err


def test_a_metric_without_stages_is_shown_but_cannot_pass_the_gate(compare):
    words = ("truth.json", "poor.json", "--against", "good.json", "--set", f"plugins=[{EXAMPLE_PLUGINS[1]}]")
    shown = compare(*words, "-m", "count-error")
    assert (shown.status, "not tested" in shown.out, "[no-intervals]" in shown.err) == (0, True, True)
    gated = compare(*words, "-m", "count-error", "--fail-if-worse")
    assert (gated.status, gated.out) == (2, "")
    assert "no figure to test" in gated.err


class MissRate:
    """A plugin's metric with intervals, on which lower is better: 1 less VOC's AP."""

    @hookimpl
    def provide_metrics(self):
        voc = registry_with(()).metrics.get("voc12").item

        def summarize(curves, pair, options):
            return MetricResult(
                {"miss": 1 - voc.stages.summarize(curves, pair, options)["mAP"]}, lower_is_better=["miss"]
            )

        def class_figures(curves, options):
            return {"miss": 1 - voc.stages.class_figures(curves, options)["mAP"]}

        stages = replace(voc.stages, summarize=summarize, class_figures=class_figures)
        return [replace(voc, name="miss-rate", stages=stages, compute=stages.compute)]


def test_a_rise_beyond_noise_is_worse_where_lower_is_better():
    settings = {"metrics": "miss-rate", "plugins": [MissRate()], "intervals": {"resamples": 40}}
    (drop,) = detbench.compare(TRUTH, POOR, [GOOD], **settings).drops()
    assert (drop.figure, drop.value > 0) == ("miss-rate.miss", True)
    assert detbench.compare(TRUTH, GOOD, [POOR], fail_if_worse=True, **settings).passed


def test_a_report_names_a_drop_that_fails_the_gate(compare):
    words = ("truth.json", "poor.json", "--against", "good.json", "--set", "reports=[markdown]")
    assert "gate-failed" in compare(*words, "--fail-if-worse").out
    assert "gate-failed" not in compare(*words).out


def test_require_judges_the_candidate(compare):
    minimum = detbench.evaluate("truth.json", "good.json")["coco"]["AP"]
    words = ("--set", f"require.coco.AP={minimum}", "--json", "-")
    assert compare("truth.json", "good.json", "--against", "poor.json", *words).status == 0
    failed = compare("truth.json", "poor.json", "--against", "good.json", *words)
    assert (failed.status, failed.json["requirements"][0]["met"]) == (1, False)
    assert "requirement failed: coco.AP" in failed.err


def as_corners(results):
    return [record | {"bbox": corners(record["bbox"])} for record in results]


def verdict_of(outcome):
    (differences,) = outcome.json["differences"].values()
    return differences["coco"]["summary"]["AP"]["verdict"]


def test_a_baseline_in_the_same_format_takes_over_the_options_unless_it_has_its_own(compare, files):
    config = "ground_truth: ../truth.json\ndetections: {path: new.json, box_format: xyxy, image_set: set.txt}"
    listed = "\n".join(map(str, range(1, 51)))
    files({"sub/c.yaml": config, "sub/new.json": as_corners(GOOD), "sub/set.txt": listed, "old.json": as_corners(GOOD)})
    words = ("sub/c.yaml", "--json", "-", "--against")
    inherited = compare(*words, "old.json")
    assert verdict_of(inherited) == "same"
    assert "old.json is read with the candidate's `box_format`, `image_set`" in inherited.err

    misread = compare(*words, "good.json")
    assert misread.status == 2
    assert "baseline good" in misread.err
    assert "`against.box_format: xywh`" in misread.err
    assert verdict_of(compare(*words, "good.json", "--set", "against.box_format=xywh")) == "same"
    assert verdict_of(compare(*words, "{path: good.json, box_format: xywh}")) == "same"


def test_a_baseline_in_another_format_takes_over_only_what_says_what_is_evaluated(compare, files):
    lines = {}
    for record in GOOD:
        x, y, width, height = record["bbox"]
        row = [f"im{record['image_id']}", record["score"], x, y, x + width, y + height]
        lines.setdefault(f"voc/comp4_det_test_class{record['category_id']}.txt", []).append(" ".join(map(str, row)))
    files({name: "\n".join(rows) for name, rows in lines.items()})
    settings = ("box_format=xywh", "unknown_images=drop", "rename={1: 1}")
    options = [word for setting in settings for word in ("--set", f"detections.{setting}")]
    outcome = compare("truth.json", "good.json", "--against", "voc", *options, "--json", "-")
    assert outcome.json["differences"]["voc"]["coco"]["summary"]["AP"]["value"] == pytest.approx(0, abs=1e-3)
    assert "voc is read with the candidate's `unknown_images`." in outcome.err


def test_models_may_differ_in_unknown_classes_and_background_images(files):
    def with_strays(*images):
        return GOOD + [GOOD[0] | {"image_id": image, "score": 0.999} for image in images]

    files(
        {"truth.json": TRUTH, "a.json": with_strays(900, 901), "b.json": with_strays(901), "c.json": with_strays(900)}
    )
    a, b, c = ({"path": f"{name}.json", "unknown_images": "background"} for name in "abc")
    settings = {"resamples": 40}
    outcome = detbench.compare("truth.json", a, [b, c], "voc12", intervals=settings)
    # The same, with the images declared.
    files({"whole.json": TRUTH | {"images": [*TRUTH["images"], *({"id": n, "file_name": f"{n}"} for n in (900, 901))]}})
    declared = detbench.compare("whole.json", a, [b, c], "voc12", intervals=settings)
    assert outcome.differences == declared.differences

    truth, detections = as_datasets(TRUTH, GOOD)
    labels = [f"class{record['category_id']}" for record in GOOD]
    columns = {
        "image": [record["image_id"] for record in GOOD] + [1],
        "score": [*detections.score, 1],
        "box_format": "xywh",
    }
    boxes = np.vstack([detections.boxes.values, [0, 0, 9, 9]])
    odd = [detbench.Dataset.from_arrays(**columns, label=[*labels, extra], boxes=boxes) for extra in ("ufo", "yeti")]
    outcome = detbench.compare(truth, odd[0], [odd[1], detections], intervals=settings)
    assert {test.verdict for test in outcome.tests()} == {"same"}
    curve = outcome.as_result()["coco"].curves["precision"]
    assert curve.axes["model"] == ["candidate", "baseline1", "baseline2"]
    assert curve.y.shape == (*map(len, curve.axes.values()), len(curve.x))
    assert curve.axes["class"] == [f"class{number}" for number in range(1, 6)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--json", "poor.json"], "would be overwritten"),
        (["--set", "reports=[{table: {path: poor.json}}]"], "would be overwritten"),
        (["missing.json"], "baseline missing.json: missing.json: no such file"),
        (["--names", "one"], "expected 2 different names"),
        (["--level", "95"], "--level: expected number"),
        (["--seed", "-1"], "--seed"),
        (["--set", "against.clases=x"], "Did you mean 'classes'"),
        (["{path: poor.json"], "--against"),
        (["{classes: [a]}"], "path"),
    ],
)
def test_bad_usage_gets_one_message(compare, words, message):
    before = Path("poor.json").read_bytes()
    outcome = compare("truth.json", "good.json", "--against", "poor.json", *words)
    assert (outcome.status, outcome.out, Path("poor.json").read_bytes()) == (2, "", before)
    assert message in outcome.err


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["out/new.json", "out/old.json"], ["new", "old"]),
        (["runs/a/val/pred.json", "runs/b/val/pred.json"], ["a", "b"]),
        (["a/x.json", "a/y.json", "b/x.json"], ["a/x.json", "a/y.json", "b/x.json"]),
        (["x.json", "x.csv"], ["x.json", "x.csv"]),
        (["yolov8n_onnx_640.json", "yolov8n_torch_640.json"], ["onnx_640", "torch_640"]),
        (["results_epoch_10.json", "results_epoch_20.json"], ["epoch_10", "epoch_20"]),
        (["x.json", "./x.json"], ["candidate", "baseline"]),
    ],
)
def test_models_are_named_by_what_tells_their_paths_apart(files, paths, names):
    files(dict.fromkeys(paths, ""))
    assert list(name_models([Origin(Path(path)) for path in paths], None)) == names


def test_from_python_without_intervals_nothing_is_tested(models):
    outcome = detbench.compare("truth.json", "poor.json", "good.json", names=["new", "old"], intervals=False)
    value, interval = outcome.differences["old"]["coco"].summary["AP"]
    assert (value < 0, interval, note_codes(outcome)) == (True, None, {})
    assert "new - old" in repr(outcome)
    with pytest.raises(detbench.InputError, match="no figure to test"):
        outcome.drops()
    with pytest.raises(detbench.InputError, match="at least one baseline"):
        detbench.compare("truth.json", "poor.json", [])


def test_the_examples_in_the_docs_run(cli, files):
    files({"instances.json": TRUTH, "new.json": GOOD, "old.json": POOR})
    assert cli(*shlex.split(blocks("docs/compare.md", "sh")[0])[1:], *FEW).status == 0
    namespace = {}
    exec(blocks("docs/compare.md", "python")[0], namespace)
    assert namespace["difference"].verdict == "better"


@pytest.mark.skipif(not DATA.is_dir(), reason="the public datasets are absent; set DETBENCH_DATA")
def test_real_models():
    folder = DATA / "coco-val2017-500-yolov8n"
    small, large = (folder / f"yolov8n_pytorch_{size}.json" for size in (320, 640))
    outcome = detbench.compare(folder / "instances_val2017_subset.json", small, large, intervals={"resamples": 20})
    assert outcome.results["pytorch_640"]["coco"]["AP"] == pytest.approx(0.329781, abs=1e-6)
    assert [drop.figure for drop in outcome.drops()] == ["coco.AP", "coco.AP50", "coco.AP75"]


def test_every_report_shows_a_comparison_and_each_models_own_exhibits(compare):
    reports = "reports=[table, csv: {path: c.csv}, markdown: {path: c.md}, html: {path: c.html, analyses: []}]"
    words = ("-m", "voc12", "-m", "confusion", "--set", reports, "--names", "<new>", "old", "--level", "0.9")
    outcome = compare("truth.json", "poor.json", "--against", "good.json", *words)
    assert outcome.status == 0
    assert re.search(r"in \d of 5 tested classes.*about 0\.5 would by chance", " ".join(outcome.out.split()))
    assert "voc12,,mAP: <new> - old,-0." in Path("c.csv").read_text()
    assert "is WORSE" in Path("c.md").read_text()
    page = Path("c.html").read_text(encoding="utf-8")
    assert ("&lt;new&gt; is worse than old" in page, "<new>" in page) == (True, False)
    shown = detbench.compare("truth.json", "poor.json", "good.json", "confusion").as_result()["confusion"]
    assert [name.split()[-1] for name in shown.matrices] == ["(poor)", "(good)"]


def test_run_gives_one_models_intervals_only_when_asked(cli, models):
    words = ("run", "truth.json", "good.json", "--json", "-")
    expected = detbench.evaluate("truth.json", "good.json", intervals={"resamples": 40})["coco"].intervals["AP"]
    assert cli(*words, "--intervals", *FEW).json["metrics"]["coco"]["intervals"]["AP"] == list(expected)
    assert cli(*words).json["metrics"]["coco"]["intervals"] == {}
