from dataclasses import replace

import pytest

import detbench
from detbench_formats.coco import reader
from oracles import pycocotools_figures
from scenes import as_datasets, awkward_scene, street_scene

WRONG_METRIC = """
from dataclasses import replace
from detbench.plugin import hookimpl
from detbench_metrics.protocols import coco

(COCO,) = coco.provide_metrics()

def compute(pair, options):
    result = COCO.compute(pair, options)
    flattered = dict(result.per_class["cat"], AP75=result.per_class["cat"]["AP75"] + 1e-12)
    return replace(result, per_class=dict(result.per_class, cat=flattered))

@hookimpl
def provide_metrics():
    return [replace(COCO, name="wrong", compute=compute)]
"""


@pytest.fixture
def check(cli, files):
    def run(truth, results, *words):
        files({"truth.json": truth, "results.json": results})
        outcome = cli("crosscheck", "truth.json", "results.json", "--json", "-", *words)
        return outcome.status, outcome.json["metrics"]["coco"]

    return run


@pytest.mark.parametrize("config", ["voc.yaml", "voc-xywh.yaml", "coco.yaml", "yolo.yaml"])
def test_every_format(cli, sample, config):
    outcome = cli("crosscheck", config)
    assert (outcome.status, "AGREE: detbench and pycocotools match to the last bit" in outcome.out) == (0, True)
    assert ("the original files" in outcome.out) == (config == "coco.yaml")
    assert ("voc12 has no reference" in outcome.err) == config.startswith("voc")


def test_a_wrong_metric_fails(cli, sample, files):
    files({"wrong.py": WRONG_METRIC})
    outcome = cli("crosscheck", "coco.yaml", "-m", "wrong", "--set", "plugins=[wrong.py]")
    assert outcome.status == 1
    assert "DISAGREE: detbench and pycocotools differ in 1 of 60 figures" in outcome.out
    assert [line.split()[:2] for line in outcome.out.splitlines() if "(!)" in line] == [["cat", "AP75"]]


def test_a_wrong_reader_fails(check, monkeypatch):
    annotated = reader._annotated
    monkeypatch.setattr(reader, "_annotated", lambda *given: replace(annotated(*given), crowd=None))
    truth, results = street_scene(0)
    truth["annotations"][0]["iscrowd"] = 1
    assert check(truth, results)[0] == 1


def test_metrics_without_a_reference(cli, sample):
    outcome = cli("crosscheck", "voc.yaml", "-m", "voc07")
    assert (outcome.status, "-m: coco" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("code", "new_id"),
    [("annotation-id-zero", lambda key: key - 1), ("duplicate-annotation-ids", lambda key: key % 9 + 1)],
)
def test_faults_with_ids(check, code, new_id):
    truth, results = street_scene(0, images=9, recall=1)
    right = pycocotools_figures(truth, results)[0]
    truth["annotations"] = [record | {"id": new_id(record["id"])} for record in truth["annotations"]]
    status, outcome = check(truth, results)
    assert (status, [fault["code"] for fault in outcome["faults"]]) == (0, [code])
    assert outcome["unaided"]["AP"] == pycocotools_figures(truth, results)[0] != right
    assert outcome["summary"]["AP"] == {"ours": right, "reference": right, "difference": 0, "agrees": True}


@pytest.mark.parametrize("max_detections", [[1, 10, 300], [2], [100, 300, 1000], [1, 2, 3, 100]])
def test_faults_with_max_detections(check, max_detections):
    status, outcome = check(*street_scene(0, images=9), "--set", f"metrics.coco.max_detections={max_detections}")
    assert (status, [fault["code"] for fault in outcome["faults"]]) == (0, ["caps"])


def test_fault_with_empty_results(check):
    status, outcome = check(street_scene(0, images=3)[0], [])
    assert (status, outcome["faults"][0]["code"], outcome["summary"]["AP"]["reference"]) == (0, "empty-results", 0)


@pytest.mark.parametrize(
    ("change", "words", "reason"),
    [
        ({"iscrowd": "0"}, [], "cannot read truth.json"),
        ({"image_id": "1"}, [], "mix of numbers and text"),
        ({}, ["--set", "ground_truth.rename={class1: class2}"], "`ground_truth.rename` alters"),
    ],
)
def test_says_why_the_original_files_are_not_used(check, change, words, reason):
    truth, results = street_scene(0, images=9)
    truth["annotations"][0].update(change)
    status, outcome = check(truth, results, *words)
    assert (status, reason in outcome["reference"]["inputs"]) == (0, True)


@pytest.mark.parametrize("seed", range(12))
def test_custom_settings(files, seed):
    truth, results = awkward_scene(seed)
    results.append(results[0] | {"category_id": 1234})
    options = {
        "iou": [0.3, 0.75, 1],
        "size_bands": {"large": [500, 1e6], "dots": [0, 500]},
        "class_agnostic": seed % 2 == 0,
        "difficult": "ignore" if seed % 3 == 0 else "count",
    }
    files({"truth.json": truth, "results.json": results})
    for sides in (("truth.json", "results.json"), as_datasets(truth, results)):
        assert detbench.crosscheck(*sides, {"coco": options}, checks=False).agrees


def test_fractions_without_sizes(sample):
    (sample / "yolo/images").rename(sample / "elsewhere")
    outcome = detbench.crosscheck(sample / "yolo/labels/val", sample / "yolo/predictions")
    assert (outcome.agrees, outcome.metrics["coco"].summary["APs"].reference) == (True, None)


def test_faults_that_detbench_reproduces_are_named(check):
    truth, results = street_scene(0, images=9)
    truth["annotations"][0]["ignore"] = 1
    results[0] |= {"bbox": [100, 100, -20, 20], "image_id": 1.0}
    status, outcome = check(truth, results)
    assert (status, [fault["code"] for fault in outcome["faults"]]) == (0, ["negative-area", "ignore-flag"])
    assert outcome["reference"]["inputs"] == "the original files"


def test_a_dataset_whose_file_has_changed_is_checked_as_it_is(files):
    truth, results = street_scene(0, images=9)
    files({"truth.json": truth, "results.json": results})
    detections = detbench.load("results.json")
    assert detbench.crosscheck("truth.json", detections).metrics["coco"].reference.inputs == "the original files"
    files({"results.json": results[::2]})
    assert detbench.crosscheck("truth.json", detections).agrees


def test_a_figure_that_only_the_reference_has_disagrees(sample, files):
    reference = "Reference(name='other', compute=lambda pair, options: ReferenceResult({'A': None}))"
    metric = f"Metric(name='mine', compute=lambda pair, options: MetricResult({{'a': 1}}), reference={reference})"
    files({"mine.py": f"from detbench.plugin import *\n@hookimpl\ndef provide_metrics():\n    return [{metric}]"})
    outcome = detbench.crosscheck(sample / "voc", sample / "voc/results", "mine", plugins="mine.py")
    assert not outcome
    assert "does not give 'a'" in outcome.notes[-1].message
