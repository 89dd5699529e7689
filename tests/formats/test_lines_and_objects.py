"""JSON Lines, Hugging Face datasets, and the `columns` recipes for MOT and VisDrone. All data is synthetic."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import detbench
from detbench.testing import check_reader
from doc_pages import blocks


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def stop(*args, **options):
    with pytest.raises(detbench.InputError) as caught:
        detbench.load(*args, **options)
    return caught.value


@pytest.mark.parametrize("name", ["results.jsonl", "results.json"])
def test_lines_of_coco_results(sample, name):
    Path(name).write_text(lines(*json.loads((sample / "coco/results.json").read_text())))
    check_reader("coco", name)
    assert detbench.load(name).has_rows_of(detbench.load(sample / "coco/results.json"))
    assert detbench.load(name).place(1) == f"{name}, record 2"


FLAT = {"image": "2020-01-01", "label": "cat", "box": {"x1": 1, "y1": 2, "x2": 3, "y2": 4}, "score": 0.5, "tags": [1]}


@pytest.mark.parametrize("second", [FLAT, {**FLAT, "score": "0.5", "image": "b"}])
def test_flat_lines(files, second):
    files({"rows.jsonl": lines(FLAT) + "\n" + lines(second)})
    check_reader("jsonl", "rows.jsonl", [("2020-01-01", "cat", [1, 2, 3, 4])])
    dataset = detbench.load("rows.jsonl")
    assert (dataset.score.tolist(), dataset.place(1)) == ([0.5, 0.5], "rows.jsonl, line 3")


@pytest.mark.parametrize("line", [lines(FLAT)[:30], "[1]", lines({**FLAT, "label": None})])
def test_a_bad_line_is_named(files, line):
    files({"rows.jsonl": lines(FLAT, FLAT) + line})
    assert stop("rows.jsonl").place == "rows.jsonl, line 3"


ROWS = [
    {"file_name": "a.jpg", "objects": {"bbox": [], "categories": []}, "weather": "rain"},
    {"file_name": "b.jpg", "objects": {"bbox": [[10, 20, 30, 40.5]], "categories": [1]}, "weather": "sun"},
]


def test_an_image_folder(files):
    files({"pets/train/metadata.jsonl": lines(ROWS[0]), "pets/validation/metadata.jsonl": lines(*ROWS)})
    for path in ("pets", "pets/validation/metadata.jsonl"):
        assert (stop(path).code, stop(path).setting) == ("box-format-needed", "box_format")
        check_reader(
            "hugging-face", path, [("b", "dog", [10, 20, 40, 60.5])], box_format="xywh", classes=["cat", "dog"]
        )
    dataset = detbench.load("pets", box_format="xyxy")
    assert dataset.boxes.to("xyxy").tolist() == [[10, 20, 30, 40.5]]
    assert dataset.images.attributes["weather"].tolist() == ["rain", "sun"]
    assert len(detbench.load("pets", split="train")) == 0


def test_lists_of_unequal_length_stop(files):
    files({"metadata.jsonl": lines(ROWS[1], {"file_name": "c.jpg", "objects": {"bbox": [], "categories": [0]}})})
    assert stop("metadata.jsonl", box_format="xywh").place == "metadata.jsonl, line 2"


LABEL = {"names": ["cat", "dog", "owl"], "_type": "ClassLabel"}
OBJECT = {"id": 7, "bbox": [10.0, 20.0, 30.0, 40.0], "category": 1, "segmentation": [[10, 20, 40, 20, 40, 60]]}
OF_LISTS = {key: [value] for key, value in OBJECT.items()}


@pytest.mark.parametrize(
    ("objects", "feature"),
    [
        (OF_LISTS, {"feature": {"category": LABEL}, "_type": "Sequence"}),
        (OF_LISTS, {"category": {"feature": LABEL, "_type": "List"}}),
        ([OBJECT], [{"category": LABEL}]),
    ],
)
def test_parquet_from_the_hub(files, objects, feature):
    metadata = {"huggingface": json.dumps({"info": {"features": {"objects": feature}}})}
    (files({}) / "hub/data").mkdir(parents=True)
    for number, name in enumerate(["test-00000-of-00001", "validation-00000-of-00002", "validation-00001-of-00002"]):
        image = {"bytes": b"picture", "path": None}
        row = {"image_id": number, "image": image, "width": 64, "height": 80, "objects": objects}
        pq.write_table(pa.Table.from_pylist([row], metadata=metadata), f"hub/data/{name}.parquet")
    dataset = detbench.load("hub", box_format="xywh")
    assert (dataset.origin.format, dataset.origin.split) == ("hugging-face", "validation")
    assert (dataset.images.ids, dataset.images.sizes.tolist()) == ([1, 2], [[64, 80]] * 2)
    assert (dataset.classes.names, dataset.label.tolist(), dataset.unread) == (LABEL["names"], [1, 1], {"masks": 2})
    masks = detbench.load("hub", box_format="xywh", geometry="mask").shapes["mask"]
    assert masks.polygons(1)[0].tolist() == [[10, 20], [40, 20], [40, 60]]


MOT, VISDRONE = blocks("docs/tables.md", "yaml")
RECIPES = {
    "mot": {
        "run.yaml": MOT,
        "gt/gt.txt": "1,1,900,480,90,100,0,7,1\n1,2,100,400,160,370,1,1,1\n2,2,104,400,160,370,1,1,0.8\n",
        "det/det.txt": "1,-1,900,480,90,100,1\n1,-1,100,400,160,370,0.9\n3,-1,5,5,9,9,0.8\n2,-1,104,400,160,370,0.7\n",
    },
    "visdrone": {
        "run.yaml": VISDRONE,
        "annotations/0001_d_01.txt": "600,0,200,100,0,0,0,0\r\n340,160,37,18,1,4,0,0,\r\n",
        "annotations/0001_d_02.txt": "380,160,26,22,1,4,0,1\n",
        "annotations/0001_d_03.txt": "",
        "results/0001_d_01.txt": "650,10,30,20,0.99,4,-1,-1\n340,160,37,18,0.9,4,-1,-1\n",
        "results/0001_d_02.txt": "380,160,26,22,0.7,4,-1,-1\n",
        "results/0001_d_03.txt": "5,5,30,20,0.8,4,-1,-1\n",
    },
}


@pytest.mark.parametrize("name", RECIPES)
def test_recipes(files, cli, name):
    """By falling score: one in a region, a TP, an FP and a TP. Precision is 1 up to a recall of 1/2, and then 2/3."""
    files(RECIPES[name])
    outcome = cli("run", "run.yaml", "--json", "-")
    assert outcome.status == 0, outcome.err
    assert outcome.json["metrics"]["coco"]["summary"]["AP"] == pytest.approx((51 + 50 * 2 / 3) / 101)
