"""Detections and results never replace ground truth, and a conversion neither drops splits nor writes garbage."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from test_convert_safety import document, snapshot

import detbench
from detbench.api.convert import convert

TARGETS = {
    "out.json": {"format": "coco"},
    "out.csv": {"format": "csv"},
    "out.xml": {"format": "cvat"},
    "out.parquet": {"format": "parquet"},
    "boxes.csv": {"format": "open-images"},
    "open-images": {"format": "open-images"},
    "voc": {"format": "voc"},
    "yolo": {"format": "yolo"},
    "flat": {"format": "yolo", "layout": "flat"},
    "text": {"format": "text"},
    "labelme": {"format": "labelme"},
}
RUN = ("run", "truth.json", "detections.json")


def scored(*images, score=0.5):
    detections = document(*images)
    for annotation in detections["annotations"]:
        annotation["score"] = score
    return detections


@pytest.fixture(autouse=True)
def data(files):
    files({"truth.json": document("1.jpg", "2.jpg"), "detections.json": scored("1.jpg", "2.jpg")})
    files({"other.json": scored("3.jpg", score=0.25), "nothing.json": "[]"})


def assert_refused(source, path, **options):
    before = snapshot()
    with pytest.raises(detbench.InputError) as caught:
        convert(source, path, force=True, **options)
    assert caught.value.code in ("exists", "would-mix")
    assert snapshot() == before


@pytest.mark.parametrize("path", TARGETS)
def test_detections_replace_detections_only(path):
    convert("truth.json", path, **TARGETS[path])
    assert_refused("detections.json", path, **TARGETS[path])
    assert_refused(detbench.load("other.json"), path, **TARGETS[path])  # It would remove the others as stale.
    shutil.rmtree(path) if Path(path).is_dir() else Path(path).unlink()
    convert("detections.json", path, **TARGETS[path])
    convert("other.json", path, force=True, **TARGETS[path])
    assert detbench.load(path).score.tolist() == [0.25]


@pytest.mark.parametrize("path", ["voc", "yolo", "flat", "text", "labelme"])
def test_ground_truth_that_no_conversion_wrote_is_kept(path):
    convert("truth.json", path, **TARGETS[path])
    Path(path, ".detbench-files").unlink()
    assert_refused("detections.json", path, **TARGETS[path])


def test_ground_truth_is_kept_from_another_format_and_from_no_detections(files):
    convert("truth.json", "flat", **TARGETS["flat"])
    assert_refused("detections.json", "flat", format="text")
    assert_refused("detections.json", "truth.json", format="csv")
    assert_refused("nothing.json", "truth.json", format="coco")
    files({"cut.json": Path("truth.json").read_text()[:-20], "background/1.txt": "", "background/2.txt": ""})
    assert_refused("detections.json", "cut.json", format="coco")
    assert_refused("detections.json", "background", **TARGETS["flat"])


def test_detections_may_be_a_further_split():
    convert("truth.json", "out", format="yolo", split="train")
    convert("detections.json", "out", format="yolo", force=True)
    convert("other.json", "out", format="yolo", force=True)
    assert len(detbench.load("out", split="train")) == 2


@pytest.mark.parametrize("source", ["truth.json", "detections.json"])
@pytest.mark.parametrize("path", TARGETS)
def test_results_replace_no_annotations(cli, source, path):
    convert(source, path, **TARGETS[path])
    before = snapshot()
    written = [path] if Path(path).is_file() else Path(path).rglob("[!.]*.*")
    for file in written:
        if Path(file).name not in ("classes.txt", "detbench-text.yaml"):
            outcome = cli(*RUN, "--json", file)
            assert (outcome.status, "[exists]" in outcome.err) == (2, True), file
    assert snapshot() == before


@pytest.mark.parametrize(
    "words",
    [
        [*RUN, "--json"],
        ["compare", *RUN[1:], "--against", "detections.json", "--resamples", "100", "--json"],
        ["crosscheck", *RUN[1:], "--json"],
        ["inspect", "truth.json", "--json"],
        ["convert", "truth.json", "out", "--to", "voc", "--force", "--json"],
        ["plugins", "--json"],
    ],
    ids=lambda words: words[0],
)
def test_json_replaces_an_earlier_result_only(cli, words):
    before = snapshot()
    assert "[exists]" in cli(*words, "other.json").err
    assert snapshot() == before
    assert [cli(*words, "result.json").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("path", ["r.json", "r.txt", "r.csv", "r.md"])
@pytest.mark.parametrize("report", ["json", "table", "csv", "markdown"])
def test_a_report_replaces_an_earlier_one_only(cli, report, path):
    assert "[exists]" in cli(*RUN, "--set", f"reports=[{{{report}: {{path: other.json}}}}]").err
    assert [cli(*RUN, "--set", f"reports=[{{{report}: {{path: {path}}}}}]").status for _ in range(2)] == [0, 0]


def test_results_spare_a_table_without_a_header(cli, files):
    files({"train.csv": "1.jpg,10,20,30,40,cat\n"})
    assert "[exists]" in cli(*RUN, "--json", "train.csv").err


def test_a_source_with_several_splits_must_name_one(cli):
    convert("truth.json", "data", format="yolo", split="train")
    convert("data/data.yaml", "only", format="yolo")
    convert("truth.json", "data", format="yolo", force=True)
    outcome = cli("convert", "data/data.yaml", "out", "--to", "voc")
    assert (outcome.status, "`source.split`" in outcome.err, Path("out").exists()) == (2, True, False)
    with pytest.raises(detbench.InputError, match=r"source\.split"):
        convert("data", "out", format="yolo", split="train")
    assert len(convert({"path": "data", "split": "train"}, "out", format="yolo").dataset) == 2


def synthetic_rows(files, columns, count=60):
    """Writes YOLO rows with these columns. Returns the boxes as cxcywh, and the scores."""
    random = np.random.default_rng(0)
    (left, right), (top, bottom) = np.sort(random.random((2, 2, count)), axis=1)
    centred = {"cx": (left + right) / 2, "cy": (top + bottom) / 2, "w": right - left, "h": bottom - top}
    numbers = centred | {"left": left, "top": top, "right": right, "bottom": bottom, "score": random.random(count)}
    rows = np.column_stack([numbers[name] for name in columns.split()]).tolist()
    files({"rows/1.txt": "".join(f"0 {' '.join(map(str, row))}\n" for row in rows)})
    return np.column_stack(list(centred.values())), numbers["score"]


@pytest.mark.parametrize(
    ("columns", "code", "settings"),
    [
        ("score cx cy w h", "misread-score-column", {"score_column": "second"}),
        ("left top right bottom score", "misread-box-format", {"box_format": "xyxy"}),
        ("left top w h score", "misread-box-format", {"box_format": "xywh"}),
        ("score left top right bottom", "misread-score-column", {"score_column": "second", "box_format": "xyxy"}),
    ],
)
def test_misread_columns_stop_and_the_advice_gives_the_right_boxes(files, columns, code, settings):
    boxes, scores = synthetic_rows(files, columns)
    with pytest.raises(detbench.InputError) as caught:
        convert("rows", "out", format="yolo")
    assert caught.value.code == code
    assert all(f"`source.{key}: {value}`" in str(caught.value) for key, value in settings.items())
    convert({"path": "rows", **settings}, "out", format="yolo")
    np.testing.assert_allclose(detbench.load("out").boxes.values, boxes, atol=1e-9)
    np.testing.assert_allclose(detbench.load("out").score, scores)


def test_text_rows_with_the_score_last_stop(files):
    files({"rows/1.txt": "cat 10 20 50 60 0.9\ncat 15 25 40 70 0.4\n"})
    with pytest.raises(detbench.InputError, match=r"source\.score_column: last"):
        convert({"path": "rows", "format": "text", "box_format": "xyxy", "scores": True}, "out.csv", format="csv")


@pytest.mark.parametrize(
    "table", ["worst-images.detections", "worst-images.objects", "worst-images.images", "label-issues.issues"]
)
def test_a_table_of_results_replaces_its_earlier_self(cli, table):
    report = f"reports=[{{csv: {{table: {table}, path: table.csv}}}}]"
    assert [cli(*RUN, "--set", report).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("format", ["voc", "open-images"])
def test_attributes_that_the_target_stores_are_read(files, format):
    truth = document("1.jpg")
    for annotation in truth["annotations"]:
        annotation["attributes"] = {"truncated": True, "occluded": "partly", "pose": [1, 2]}
    files({"truth.json": truth})
    convert("truth.json", "out", format=format)
    assert detbench.load("out").extras["truncated"].astype(int).all()
