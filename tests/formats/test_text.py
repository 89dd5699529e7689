import pytest

import detbench
from detbench.testing import check_reader
from scenes import rows_of

XYXY = {"format": "text", "box_format": "xyxy"}


def test_names_with_spaces_and_digits_and_the_difficult_word(files):
    files({"t/1.txt": 'traffic\tlight 1 2 30 40 difficult \nroute 66 1 2 3 4\n"hot dog" 1 2 3 4', "t/2.txt": ""})
    check_reader("text", "t", [("1", "traffic light", (1, 2, 30, 40))], box_format="xyxy")
    truth = detbench.load("t", box_format="xyxy")
    assert (truth.classes.names, truth.images.names) == (["traffic light", "route 66", "hot dog"], ["1", "2"])
    assert (truth.difficult.tolist(), truth.score) == ([True, False, False], None)


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("route 66 .5 10 20 30 40", {}),
        ("route 66 10 20 30 40 .5", {"score_column": "last"}),
        ("route 66 .5 10 20 20 20", {"box_format": "xywh"}),
    ],
)
def test_scores(files, row, options):
    files({"d/a.txt": row})
    detections = detbench.load("d", **XYXY | options)
    assert (rows_of(detections), detections.score.tolist()) == ([("a", "route 66", [10, 20, 30, 40])], [0.5])


def test_a_whole_number_is_a_score_or_part_of_the_name_by_the_side(files):
    files({"t/a.txt": "class 1 10 20 30 40", "d/a.txt": "class 1 90 10 20 30 40"})
    assert (
        detbench.evaluate({"path": "t", **XYXY}, {"path": "d", **XYXY}, "voc12")["voc12"].per_class["class 1"]["AP"]
        == 1
    )
    with pytest.raises(detbench.InputError, match="could be a score or the end of the class name"):
        detbench.load("t", **XYXY)
    assert detbench.load("t", **XYXY, scores=False).classes.names == ["class 1"]


def test_the_box_format_is_never_assumed(files):
    """These boxes make sense as corners and as sizes, and overlap by 19 / 40 one way and 29 / 50 the other."""
    files({"t/1.txt": "cat 10 10 50 50", "d/1.txt": "cat .9 10 10 50 29"})
    with pytest.raises(detbench.InputError, match=r"ground_truth\.box_format"):
        detbench.evaluate("t", {"path": "d", **XYXY})
    with pytest.raises(detbench.InputError, match=r"detections\.box_format"):
        detbench.evaluate({"path": "t", **XYXY}, {"path": "d", "format": "text"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat 1 2 3 4\ncat 1 2 3", "line 2: expected a class and four numbers"),
        ("cat 1 2 3 4\n\ncat 1 2 3,5 4", "line 3: .*not a number"),
        ("cat 1 2 3 4\ncat 1 2 nan 4", "line 2: .*finite"),
        ("cat 1 2 3 4\ncat 0.9 1 2 3 4", "line 2: 'cat 0.9' seems to end in a score"),
        ("cat 10.5 20 30 40 .9", "line 1: .*score_column: last"),
    ],
)
def test_stops(files, text, message):
    files({"t/a.txt": text})
    with pytest.raises(detbench.InputError, match=f"a.txt, {message}"):
        detbench.load("t", **XYXY)


def test_text_beside_voc_files_leaves_the_folder_voc(sample):
    (sample / "voc/Annotations/scene01.txt").write_text("cat 1 2 3 4")
    assert detbench.load(sample / "voc/Annotations").origin.format == "voc"


@pytest.mark.parametrize(
    ("contents", "format"),
    [
        ({"d/0001.txt": "dog .9 1 2 3 4"}, "text"),
        ({"d/dog.txt": "0001 .9 1 2 3 4"}, "voc-results"),
        ({"d/a.txt": "3 .9 1 2 3 4", "d/detbench-text.yaml": "box_format: xyxy\nscores: true"}, "text"),
    ],
)
def test_detections_are_told_from_those_of_other_formats(files, contents, format):
    files(contents)
    assert detbench.load("d", box_format="xyxy").origin.format == format


@pytest.mark.parametrize(
    "row", ["Car 0.00 0 -1.58 587.0 173.3 614.1 200.1 1.65 1.67 3.64 -0.65 1.71 46.7 -1.59", "a 1 1 9 1.5 9 9 1 9"]
)
def test_rows_with_further_columns_are_not_read_as_long_class_names(files, row):
    files({"t/1.txt": row})
    with pytest.raises(detbench.InputError, match="line 1: has more numbers than a score and a box"):
        detbench.load("t", **XYXY)
