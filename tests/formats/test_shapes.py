"""CVAT and LabelMe, whose shapes are not all boxes."""

import pytest

import detbench
from detbench.testing import check_reader
from scenes import note_codes, rows_of

BOX = '<box label="cat" xtl="1.5" ytl="2" xbr="30" ybr="40" occluded="1" rotation="0.00">{}</box>'
EXPECTED = [
    ("a.jpg", "cat", [1.5, 2, 30, 40]),
    ("a.jpg", "dog", [1, 2, 60, 70]),
    ("a.jpg", "dog", [15, 25, 25, 35]),
    ("a.jpg", "cat", [5, 6, 15, 26]),
]


def cvat(shapes, after=""):
    labels = "".join(f"<label><name>{name}</name></label>" for name in ("owl", "dog", "cat"))
    return (
        f"<?xml version='1.0'?>\n<annotations><meta><job><labels>{labels}</labels></job></meta>\n"
        f'<image id="0" name="a.jpg" width="64" height="80">\n{shapes}</image>'
        f'<image name="b.jpg"/>{after}</annotations>'
    )


def shape(kind, points, label="cat", **more):
    return {"label": label, "points": points, "shape_type": kind, **more}


def labelme(*shapes, path="..\\photos\\a.jpg"):
    return {"shapes": shapes, "imagePath": path, "imageData": "A" * 20_000, "imageWidth": 64, "imageHeight": 80}


def test_cvat(files):
    shapes = (
        BOX.format('<attribute name="difficult">true</attribute><attribute name="colour">red</attribute>')
        + '<polygon label="dog" points="1,9;8,2;5,20" group_id="1"/>'
        + '<ellipse label="dog" cx="20" cy="30" rx="5" ry="5"/>'
        + '<polygon label="dog" points="50,50;60,50;55,70" group_id="1"/>'
        + '<mask label="cat" rle="0, 200" left="5" top="6" width="10" height="20"/>'
        + '<polyline label="dog" points="1,1;2,2"/><tag label="owl"/>'
    )
    check_reader("cvat", files({"task/annotations.xml": cvat(shapes)}) / "task", EXPECTED)
    truth = detbench.load("task")
    assert (rows_of(truth), note_codes(truth)) == (EXPECTED, {"polygons": 3, "shapes-skipped": 2})
    assert (truth.classes.ids, truth.classes.names) == ([1, 2, 3], ["owl", "dog", "cat"])
    assert (truth.images.names, truth.images.sizes[0].tolist()) == (["a.jpg", "b.jpg"], [64, 80])
    assert (truth.difficult[0], truth.extras["colour"][0], truth.extras["occluded"][0]) == (True, "red", "1")


def test_labelme(files):
    document = labelme(
        shape("rectangle", [[30, 2], [1.5, 40]], flags={"difficult": True}),
        shape("polygon", [[1, 9], [8, 2], [5, 20]], "dog", group_id=0),
        shape("circle", [[20, 30], [23, 34]], "dog"),
        shape(None, [[50, 50], [60, 50], [55, 70]], "dog", group_id=0),
        shape("rectangle", [[5, 6], [15, 6], [15, 26], [5, 26]]),
        shape("point", [[1, 1]]),
    )
    check_reader("labelme", files({"l/a.json": document, "l/b.json": labelme(path="old.jpg")}) / "l", EXPECTED)
    truth = detbench.load("l")
    assert (rows_of(truth), truth.images.names) == (EXPECTED, ["a.jpg", "b"])
    assert note_codes(truth) == {"polygons": 2, "shapes-skipped": 1, "stale-image-path": 1}
    assert truth.difficult.tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", cvat(BOX.replace("0.00", "inf")), "line 4: .*finite"),
        ("a.xml", cvat("", after='<track id="0"/>'), "line 3: .*several videos"),
        ("a.xml", cvat(BOX.replace('ybr="40"', "")), "line 4: ybr is ''"),
        ("a.xml", cvat(BOX.replace("cat", "")), "line 4: .*no label"),
        ("a.xml", cvat('<polygon label="dog" points="1,5,2;3,4"/>'), "line 4: the points"),
        ("a.xml", cvat('<polygon label="dog" points="1,5;nan,2;3,4"/>'), "line 4: .*finite"),
        ("a.json", labelme(shape("rotation", [[1, 1]] * 3)), "shape 1: .*four points"),
        ("a.json", labelme(shape("point", []), shape("rectangle", [[1, 1]])), "shape 2: .*fewer than two"),
        ("a.json", labelme(shape("rectangle", [[1, 1], ["nan", 2]])), "shape 1: .*finite"),
        ("a.json", labelme(shape("rect", [[1, 1], [2, 2]])), "shape 1: .*Did you mean 'rectangle'"),
    ],
    ids=range(10),
)
def test_stops(files, name, content, message):
    files({name: content})
    with pytest.raises(detbench.InputError, match=f"{name}, {message}"):
        detbench.load(name)


def test_an_inside_out_box_is_not_turned_round(files):
    files({"a.xml": cvat(BOX.replace('xtl="1.5"', 'xtl="50"'))})
    dataset = detbench.load("a.xml")
    assert rows_of(dataset) == [("a.jpg", "cat", [50, 2, 30, 40])]
    with pytest.raises(detbench.InputError, match="negative size"):
        detbench.save(dataset, "out", format="labelme")
