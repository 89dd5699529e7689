import pytest

import detbench
from scenes import note_codes, rows_of

CORNERS = "<xmin>10</xmin><ymin>20</ymin><xmax>40.5</xmax><ymax>60</ymax>"
BOX = [10, 20, 40.5, 60]


def xml(*objects, head=""):
    return f"<annotation>{head}\n" + "".join(f"<object>{body}</object>\n" for body in objects) + "</annotation>"


def cat(box=CORNERS, more="", name="cat"):
    return f"<name>{name}</name><bndbox>{box}</bndbox>{more}"


def tags(names, values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in zip(names.split(), values, strict=True))


PART = f"<part>{cat(tags('xmin ymin xmax ymax', [1, 2, 3, 4]), name='head')}</part>"
SAME = {
    "any order": xml(cat(tags("ymax xmax xmin ymin", [60, 40.5, "1.0e+01", " 20 "]))),
    "left top": xml(cat(tags("x_left_top y_left_top width height", [10, 20, 30.5, 40]))),
    "min and size": xml(cat(tags("xmin ymin width height", [10, 20, 30.5, 40]))),
    "xywh": xml(cat(tags("x y w h", [10, 20, 30.5, 40]))),
    "parts": xml(
        PART
        + cat(more=PART + "<attributes><attribute><name>rotation</name><value>0.0</value></attribute></attributes>")
    ),
    "stale name, no size": xml(cat(), head="<filename>other</filename><size><width>0</width><depth/></size>"),
    "comment": xml(cat(f"<!-- checked -->{CORNERS}")),
    "namespace": xml(cat()).replace("<annotation>", '<annotation xmlns="urn:voc">'),
    "utf8": '\ufeff\n<?xml version="1.0" encoding="utf8"?>' + xml(cat()),
    "utf-16": xml(cat()).encode("utf-16"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_spellings_of_one_box(files, text):
    files({"voc/a.1.XML": text, "voc/._a.xml": b"\0\5", "voc/Thumbs.db": b"\0", "voc/README.txt": "Our labels"})
    assert rows_of(detbench.load("voc")) == [("a.1", "cat", BOX)]


def test_corner_and_size_files_in_one_folder(files):
    files({"voc/a.xml": xml(cat()), "voc/b.xml": SAME["left top"]})
    assert [row[2] for row in rows_of(detbench.load("voc"))] == [BOX, BOX]


def test_encodings(files):
    text = xml(cat(name="猫狗"))
    files({"declared.xml": f'<?xml version="1.0" encoding="GBK"?>{text}'.encode("gbk"), "bare.xml": text.encode("gbk")})
    assert (
        detbench.load("declared.xml").classes.names
        == detbench.load("bare.xml", encoding="gbk").classes.names
        == ["猫狗"]
    )
    with pytest.raises(detbench.InputError, match="`encoding`"):
        detbench.load("bare.xml")


def test_the_last_difficult_counts_and_each_box_is_an_object(files):
    files(
        {
            "a.xml": xml(
                cat(more=tags("difficult difficult", [0, 1])),
                cat(more=f"<bndbox>{tags('x y w h', [1, 1, 2, 2])}</bndbox>"),
            )
        }
    )
    dataset = detbench.load("a.xml")
    assert dataset.difficult.tolist() == [True, False, False]
    assert note_codes(dataset) == {"several-boxes": 1, "duplicate-rows": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (xml(cat(tags("cx cy w h", [1, 2, 3, 4]))), "line 2: <bndbox> has <cx>, <cy>, <w>, <h>"),
        (xml(cat(CORNERS + "<angle>3</angle>")), "<angle>"),
        (xml(cat(more="<robndbox/>")), "<robndbox> has nothing"),
        (xml(cat(more="<angle>-0.4</angle>")), "rotated"),
        (xml("<name>cat</name><polygon/>"), "but has <name>, <polygon>"),
        (xml(cat(), cat(name=" ")), "line 3: an object needs a <name>"),
        (xml(cat(CORNERS.replace("40.5", "40,5"))), "xmax is '40,5'.*point"),
        (xml(cat(CORNERS.replace("40.5", "nan"))), "line 2: .*finite"),
        (f"<annotation><objects><object>{cat()}</object></objects></annotation>", "directly inside"),
        (xml(cat())[:-20], "not well-formed"),
        ("", "not well-formed"),
        ("<annotations/>", "the root is <annotations>"),
        ("<annotation>" + "<a>" * 5000, "not well-formed"),
    ],
    ids=lambda value: value[:30],
)
def test_stops(files, text, message):
    files({"a.xml": text})
    with pytest.raises(detbench.InputError, match=f"a.xml.*{message}"):
        detbench.load("a.xml", format="voc")


def test_entities_are_not_followed(files):
    folder = files({"secret.txt": "secret"})
    files(
        {"a.xml": f'<!DOCTYPE a [<!ENTITY x SYSTEM "{(folder / "secret.txt").as_uri()}">]>' + xml(cat(name="cat&x;"))}
    )
    assert detbench.load("a.xml").classes.names == ["cat"]


def test_a_root_and_a_per_class_image_set(files):
    files({f"root/Annotations/{name}.xml": xml(cat()) for name in "abc"})
    files({"root/Annotations/broken.xml": "<", "set.txt": "a  1\r\nc -1\r\n\r\n", "stale.txt": "a\nz"})
    assert detbench.load("root", image_set="set.txt").images.names == ["a", "c"]
    with pytest.raises(detbench.InputError, match=r"stale.txt: lists 1 image .*'z'"):
        detbench.load("root", image_set="stale.txt")


def test_detections_as_xml(files):
    files({"truth/a.xml": xml(cat()), "detections/a.xml": xml(cat(more="<confidence>.8</confidence>"))})
    assert detbench.evaluate("truth", "detections", "voc12")["voc12"]["mAP"] == 1


def test_result_file_names(files):
    row = "my photo\t.5 10 20 40.5 6e1 \r\n\r\n"
    names = ["comp4_det_test_traffic_light.txt", "comp3_det_val_car.TXT", "dog.txt"]
    files({f"results/{name}": row for name in names} | {"results/comp4_det_test_cow.txt": ""})
    dataset = detbench.load("results")
    assert rows_of(dataset) == [("my photo", name, BOX) for name in ("car", "traffic_light", "dog")]
    assert "cow" in dataset.classes.names


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"car.txt": "a .5 1 2 3 4\n\n000002 1 2 3 4"}, "car.txt, line 3: expected `image score"),
        ({"car.txt": "a .5 1 2 3 4\nb 0,5 1 2 3 4"}, "car.txt, line 2: .*'0,5'"),
        ({"car.txt": "a inf 1 2 3 4"}, "line 1: the score is inf"),
        ({"comp3_det_val_car.txt": "", "comp4_det_test_car.txt": ""}, "holds the class 'car', and so does"),
    ],
)
def test_bad_result_files(files, contents, message):
    with pytest.raises(detbench.InputError, match=message):
        detbench.load(files(contents), format="voc-results")
