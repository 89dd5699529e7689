"""DOTA's labels and results. The data is synthetic."""

import pytest

import detbench
from scenes import rows_of

CORNERS = "25 10 41 22 35 30 19 18"
LABELS = {
    "labelTxt/P1.txt": f"imagesource:GF\r\ngsd:0.5\r\n{CORNERS} ship 0\r\n1 1 5 1 5 3 1 3 plane 2\r\n",
    "labelTxt/P2.txt": f"imagesource:JL\ngsd:null\n{CORNERS} plane\n",
}


def test_labels_are_read_and_written(files):
    truth = detbench.load(files(LABELS))
    detbench.save(truth, "out", format="dota")
    for dataset in (truth, detbench.load("out")):
        box = [19, 10, 41, 30]
        assert rows_of(dataset) == [("P1", "ship", box), ("P1", "plane", [1, 1, 5, 3]), ("P2", "plane", box)]
        assert dataset.shapes["rotated"].corners[0].tolist() == [[25, 10], [41, 22], [35, 30], [19, 18]]
        assert dataset.difficult.tolist() == [False, True, False]
        attributes = {name: column.tolist() for name, column in dataset.images.attributes.items()}
        assert attributes == {"imagesource": ["GF", "JL"], "gsd": [0.5, None]}


def test_results_are_read_and_written(files):
    files({"in/Task1_small-vehicle.txt": f"P1 0.5 {CORNERS}\n", "in/Task1_ship.txt": ""})
    detbench.convert("in", "out", format="dota-results")
    detections = detbench.load("out")
    assert (rows_of(detections), detections.score[0]) == ([("P1", "small-vehicle", [19, 10, 41, 30])], 0.5)
    assert detections.classes.names == ["ship", "small-vehicle"]


@pytest.mark.parametrize(
    ("content", "format"),
    [
        ({"P1.txt": "", "P2.txt": f"{CORNERS} ship 0"}, "dota"),
        ({"ship.txt": f"P1 0.5 {CORNERS}"}, "dota-results"),
        ({"Task1_ship.txt": f"12 0.5 {CORNERS}"}, "dota-results"),
        ({"Task1_a.txt": "0 0.5 0.5 0.1 0.1"}, "yolo"),
        ({"ship.txt": "P1 0.5 1 2 3 4"}, "voc-results"),
        ({"P1.txt": "ship 0.5 1 2 3 4"}, "text"),
        ({"labels/val/P1.txt": "0 0.5 0.5 0.1 0.1", "labels/val_original/P1.txt": f"{CORNERS} ship 0"}, "yolo"),
    ],
)
def test_each_format_gets_its_own_files(files, content, format):
    options = {"box_format": "xyxy"} if format == "text" else {}
    assert detbench.load(files(content), **options).origin.format == format


@pytest.mark.parametrize(
    "row", [CORNERS, f"{CORNERS} ship 0.9", f"{CORNERS} big ship 0", "1 2 3 4 5 6 7 ship 0", "1 2 3 4 5 6 7 nan ship"]
)
def test_a_bad_row_is_placed(files, row):
    files({"P1.txt": f"gsd:1\n{row}"})
    with pytest.raises(detbench.InputError) as caught:
        detbench.load("P1.txt")
    assert (caught.value.code, caught.value.place) == ("bad-file", "P1.txt, line 2")
