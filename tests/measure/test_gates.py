"""The config's `require`."""

import pytest

NAME = "St. Bernard v1.2"
BOX = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 200, 200]}
TRUTH = {
    "images": [{"id": 1}],
    "categories": [{"id": 1, "name": NAME}, {"id": 2, "name": "absent"}],
    "annotations": [BOX | {"id": 1}, BOX | {"id": 2, "bbox": [300, 10, 200, 200]}],
}
CONFIG = "ground_truth: t.json\ndetections: d.json\nmetrics: [coco, voc12, voc12: {name: v1.0}]\n"


@pytest.fixture
def gate(cli, files):
    """One of two objects is found, so every AP under voc12 is exactly 0.5."""

    def run(require, *words):
        files({"t.json": TRUTH, "d.json": [BOX | {"score": 0.9}], "c.yaml": f"{CONFIG}require: {require}"})
        return cli("run", "c.yaml", *words)

    return run


@pytest.mark.parametrize("figure", ["voc12.mAP", "v1.0.mAP", f"voc12.per_class.{NAME}.AP"])
def test_the_minimum_itself_passes_and_a_failure_names_the_figure(gate, figure):
    assert gate(f"{{{figure}: 0.5}}").status == 0
    failed = gate("{}", "--set", f"require.{figure}=0.5000001")
    assert failed.status == 1
    assert f"requirement failed: {figure} is 0.5, and must be at least 0.5000001" in failed.err


@pytest.mark.parametrize("figure", ["coco.APs", "voc12.per_class.absent.AP"])
def test_an_undefined_figure_fails_even_the_lowest_minimum(gate, figure):
    failed = gate(f"{{{figure}: -1}}", "--json", "-")
    assert (failed.status, f"{figure} is undefined" in failed.err) == (1, True)
    assert failed.json["requirements"] == [{"figure": figure, "minimum": -1, "value": None, "met": False}]


@pytest.mark.parametrize(
    ("require", "message"),
    [
        ("{coco.mAP: 0}", "unknown figure 'coco.mAP'"),
        ("{coco.per_class.cat.AP: 0}", "unknown figure"),
        ("{voc07.mAP: 0}", "unknown metric 'voc07'"),
        ("{coco.AP: .nan}", "require.coco.AP"),
        ("{coco.AP: }", "require.coco.AP"),
        ("{coco.AP: false}", "require.coco.AP"),
        ("{coco.AP: 35%}", "require.coco.AP"),
        ("{coco: {}}", "require.coco"),
        ("{coco.AP: 0, coco: {AP: 1}}", "twice"),
        ("[coco.AP]", "require"),
    ],
)
def test_an_unknown_figure_or_a_bad_minimum_never_passes(gate, require, message):
    refused = gate(require)
    assert refused.status == 2
    assert message in refused.err


def test_figures_may_be_nested(gate):
    failed = gate(f"{{voc12: {{mAP: 0.4, per_class: {{{NAME}: {{AP: 0.6}}}}}}}}", "--json", "-")
    verdicts = {requirement["figure"]: requirement["met"] for requirement in failed.json["requirements"]}
    assert (failed.status, verdicts) == (1, {"voc12.mAP": True, f"voc12.per_class.{NAME}.AP": False})


def test_a_figure_on_which_lower_is_better_takes_only_a_maximum(cli, sample):
    words = ("run", "coco.yaml", "-m", "calibration", "--json", "-", "--set")
    refused = cli(*words, "require.calibration.ECE=0.001")
    assert (refused.status, "{max: 0.001}" in refused.err) == (2, True)
    failed = cli(*words, "require={calibration.ECE: {max: 0.001}}")
    assert (failed.status, failed.json["requirements"][0]["maximum"], "at most 0.001" in failed.err) == (1, 0.001, True)
    assert cli(*words, "require.calibration.per_class.cat.ECE.max=1").status == 0


@pytest.mark.parametrize("report", ["markdown", "json", "html: {analyses: []}"])
def test_a_report_names_the_failure(gate, report):
    words = ("--set", f"reports=[{report}]")
    failed = gate("{voc12.mAP: 0.6}", *words)
    passed = gate("{voc12.mAP: 0.5}", *words)
    assert "is 0.5, and must be at least 0.6" in failed.out
    assert failed.err.count("requirement failed") == 1
    assert "gate-failed" not in passed.out
