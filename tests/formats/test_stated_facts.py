"""Names, flags and scores that a file states are read, however they are spelt. All inputs are synthetic."""

import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import detbench
from detbench_formats.decoders import coco
from scenes import note_codes, rows_of

BOX = [10, 10, 40, 40]
CORNERS = [10, 10, 50, 50]
BNDBOX = "<bndbox><xmin>10</xmin><ymin>10</ymin><xmax>50</xmax><ymax>50</ymax></bndbox>"


def result(**keys):
    return {"image_id": 1, "category_id": 1, "bbox": BOX, "score": 0.9} | keys


def truth(names=("a.jpg",), **keys):
    """One cat an image, each in another place."""
    return {
        "images": [{"id": number, "file_name": name} for number, name in enumerate(names, 1)],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": [
            {"id": number, "image_id": number, "category_id": 1, "bbox": box_of(number), "area": 1600, "iscrowd": 0}
            | keys
            for number in range(1, len(names) + 1)
        ],
    }


def box_of(image):
    return [100 * image - 90, 10, 40, 40]


def refusal(path, **options):
    with pytest.raises(detbench.InputError) as caught:
        detbench.load(path, **options)
    return caught.value


@pytest.fixture(params=["whole", "in pieces"])
def any_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(coco, "PIECE", 256)
        monkeypatch.setattr(coco, "SPAN", 1024)


@pytest.mark.parametrize(
    "results",
    [
        [result(image_id=2, file_name="01.jpg"), result(file_name="1.jpg", bbox=box_of(2))],
        [result(file_name="01.jpg"), result(file_name="1.jpg", bbox=box_of(2))],
        [result(image_id=None, FileName="01.jpg"), result(image_id=None, file_name="1.jpg", bbox=box_of(2))],
        [result(category_id=2, category_name="cat"), result(image_id=2, category_id=2, bbox=box_of(2))],
        [result(category_name="1"), result(image_id=2, category_name="1", bbox=box_of(2))],
        [result(file_name="frame.jpg"), result(image_id=2, file_name="frame.jpg", bbox=box_of(2))],
    ],
    ids=["other ids", "one id", "no ids", "class named once", "numbers as names", "one name"],
)
def test_perfect_results_join_by_what_tells_them_apart(files, cli, results):
    files({"truth.json": truth(["01.jpg", "1.jpg"]), "results.json": results})
    assert detbench.evaluate("truth.json", "results.json")["coco"].summary["AP"] == pytest.approx(1)
    assert cli("crosscheck", "truth.json", "results.json").status == 0


def test_names_that_begin_late_in_a_file_reach_the_earlier_records(files, any_size):
    files({"results.json": [result(score=number / 99) for number in range(60)] + [result(file_name="a.jpg")] * 9})
    images = detbench.load("results.json").images
    assert (images.ids, images.names) == ([1], ["a.jpg"])


def test_a_record_whose_image_has_no_name_stops(files):
    files({"results.json": [result(file_name="a.jpg"), result(image_id=2)]})
    assert "record 2" in str(refusal("results.json"))


def test_a_name_that_contradicts_the_files_own_list_stops(files):
    files({"truth.json": truth(category_name="dog")})
    assert "annotation 1" in str(refusal("truth.json"))


def test_label_studios_notes_are_not_coco(files):
    notes = {"categories": [{"id": 0, "name": "cat"}], "info": {}}
    files({"set/notes.json": notes, "set/classes.txt": "cat", "set/labels/a.txt": "0 .5 .5 .2 .2"})
    assert detbench.load("set").origin.format == "yolo"


def voc(inside):
    return f"<annotation><object><name>cat</name>{BNDBOX}{inside}</object></annotation>"


def labelme(**keys):
    return {"shapes": [{"label": "cat", "points": [[10, 10], [50, 50]], "shape_type": "rectangle"} | keys]}


def cvat(inside="", meta="", subsets=("",)):
    box = f'<box label="cat" xtl="10" ytl="10" xbr="50" ybr="50">{inside}</box>'
    images = "".join(f'<image name="{subset}a.jpg" subset="{subset}">{box}</image>' for subset in subsets)
    return f"<annotations><meta><project><labels>{meta}</labels></project></meta>{images}</annotations>"


def parquet(**columns):
    row = {"image": "a", "class": "cat"} | dict(zip(("xmin", "ymin", "xmax", "ymax"), CORNERS, strict=True))
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist([row | columns]), sink)
    return sink.getvalue().to_pybytes()


STATING = {
    "coco.json": lambda key, value: truth(**{key: value}),
    "coco-attributes.json": lambda key, value: truth(attributes={"other": math.nan, key: value}),
    "voc.xml": lambda key, value: voc(f"<{key}>{value}</{key}>"),
    "voc-attributes.xml": lambda key, value: voc(
        f"<difficult>0</difficult><attributes><attribute><name>{key}</name><value>{value}</value></attribute></attributes>"
    ),
    "cvat.xml": lambda key, value: cvat(f'<attribute name="{key}">{value}</attribute>'),
    "labelme.json": lambda key, value: labelme(**{key: value}),
    "labelme-attributes.json": lambda key, value: labelme(attributes={key: value}),
    "table.csv": lambda key, value: f"image,class,xmin,ymin,xmax,ymax,{key}\na,cat,10,10,50,50,{value}\n",
    "table.parquet": lambda key, value: parquet(**{key: value}),
}


@pytest.mark.parametrize("file", STATING)
@pytest.mark.parametrize(
    ("key", "column", "value"),
    [("is_crowd", "crowd", 1), ("IsCrowd", "crowd", 1), ("Difficult", "difficult", 1), ("Score", "score", 0.25)],
)
def test_flags_and_scores_in_any_spelling(files, file, key, column, value):
    files({file: STATING[file](key, value)})
    assert getattr(detbench.load(file), column).tolist() == [value]


@pytest.mark.parametrize("file", ["coco-attributes.json", "voc-attributes.xml"])
def test_a_score_attribute_in_ground_truth_is_left_from_pre_labelling(files, file):
    name = "a" + file[file.index(".") :]
    files({name: STATING[file]("score", 0.5), "results.json": [result(file_name="a.jpg", category_name="cat")]})
    assert detbench.evaluate(name, "results.json")["coco"].summary["AP"] == pytest.approx(1)


def test_a_rotation_among_coco_attributes_is_read(files):
    files({"upright.json": truth(attributes={"rotation": 0.0}), "turned.json": truth(attributes={"rotation": 30})})
    assert len(detbench.load("upright.json")) == 1
    assert detbench.load("turned.json").shapes["rotated"].to_numbers("degrees-cw")[0, 4] == 30


def test_voc_tags_in_upper_case(files):
    files({"a.xml": voc("").upper()})
    assert rows_of(detbench.load("a.xml")) == [("a", "CAT", CORNERS)]


def test_text_marks_difficult_in_any_case(files):
    files({"truth/a.txt": "cat 10 10 50 50 Difficult"})
    assert detbench.load("truth", box_format="xyxy").difficult.tolist() == [True]


def test_cvat_subsets_are_splits(files):
    files({"project.xml": cvat(subsets=["Train", "Validation"])})
    assert detbench.load("project.xml").images.names == ["Validationa.jpg"]
    assert detbench.load("project.xml", split="train").images.names == ["Traina.jpg"]


def test_the_points_of_a_cvat_skeleton_take_ids(files):
    labels = "<label><name>hand</name></label><label><name>tip</name><parent>hand</parent></label>"
    files({"task.xml": cvat(meta=labels + "<label><name>cat</name></label>")})
    classes = detbench.load("task.xml").classes
    assert (classes.ids, classes.names) == ([1, 3], ["hand", "cat"])


@pytest.mark.parametrize("label", ["__ignore__", "_background_"])
def test_labelme_labels_that_mark_no_object(files, label):
    files({"a.json": labelme(label=label)})
    dataset = detbench.load("a.json")
    assert (len(dataset), note_codes(dataset)) == (0, {"shapes-skipped": 1})


def test_a_labelme_mask_includes_its_last_pixel(files):
    files({"a.json": labelme(shape_type="mask")})
    assert rows_of(detbench.load("a.json")) == [("a", "cat", [10, 10, 51, 51])]


@pytest.mark.parametrize("odd", [math.nan, -math.inf, "cut \ud83d", {"\udc00": [math.inf]}], ids=ascii)
def test_what_json_forbids_does_no_harm_in_an_unused_field(files, any_size, odd):
    names = [f'NaN "\\ud83d" \U0001f600 {number}.jpg' for number in range(30)]
    document = truth(names) | {"info": odd}
    document["categories"][0]["supercategory"] = odd
    for annotation in document["annotations"][::7]:
        annotation["distance"] = odd
    files({"truth.json": document, "results.json": [result(note=odd)] * 30, "a.json": labelme(description=odd)})
    dataset = detbench.load("truth.json")
    assert (len(dataset), dataset.images.names) == (30, names)
    assert len(detbench.load("results.json")) == 30
    assert len(detbench.load("a.json")) == 1


@pytest.mark.parametrize(
    ("key", "odd"), [("area", math.nan), ("iscrowd", math.inf), ("file_name", "\ud83d")], ids=ascii
)
def test_what_json_forbids_stops_in_a_used_field(files, any_size, key, odd):
    document = truth([f"{number}.jpg" for number in range(30)])
    document["annotations"][20][key] = odd
    files({"truth.json": document})
    assert f"annotations[20].{key}" in str(refusal("truth.json"))


@pytest.mark.parametrize(
    ("mark", "path", "kind"),
    [
        ("_delta_log/0.json", "table", "Delta"),
        ("_delta_log/0.json", "table/day=1", "Delta"),
        (".hoodie/hoodie.properties", "table", "Hudi"),
        ("metadata/v1.metadata.json", "table/data", "Iceberg"),
    ],
)
def test_a_table_with_a_log_stops(files, mark, path, kind):
    files({f"table/{mark}": "{}", f"{path}/part.parquet": parquet()})
    assert kind in str(refusal(path))


def test_written_annotations_have_a_segmentation(files):
    folder = files({"a.xml": voc("")})
    detbench.convert("a.xml", "out.json", format="coco")
    assert json.loads((folder / "out.json").read_text())["annotations"][0]["segmentation"] == []
