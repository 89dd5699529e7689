"""Parquet keeps a dataset whole, and reads what other tools write."""

import json
import pickle
import uuid
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import detbench
from conftest import ROOT
from detbench.hooks.helpers import Origin
from detbench.plugin import Boxes, Classes, Images, Source, Tags
from detbench.testing import check_reader, check_writer
from detbench_formats.parquet import ParquetOptions, reader, schema
from scenes import rows_of

VERSION_1 = ROOT / "tests/fixtures/version-1.parquet"


def everything(box_format="cxcywh"):
    """What tests/fixtures/version-1.parquet was written from. Never write that file again."""
    return detbench.Dataset(
        image=np.array([2, 0, 2, 3]),
        label=np.array([1, 1, 0, 1]),
        boxes=Boxes(np.arange(1, 17).reshape(4, 4) / 30, box_format, normalized=True),
        images=Images(
            ids=[7, "empty", "007", "8"],
            names=["b/猫.jpg", "empty.jpg", "a.jpg", "c.jpg"],
            sizes=np.array([[640, 480], [10, 20.5], [np.nan, np.nan], [1, 2]]),
            complete=True,
        ),
        classes=Classes([5, 2, 9], ["dog", "cat", "unused"], positional=True, merged_ids={4: 1}),
        score=np.array([0.1 + 0.2, -0.0, 1e-300, 1.0]),
        area=np.array([2.5, np.nan, 1024, 3]),
        crowd=np.array([False, True, False, False]),
        difficult=np.array([True, False, False, False]),
        extras={
            "pose": np.array(["Left", None, "", "Rear"], dtype=object),
            "track": np.array([1, 2, 3, 2**40]),
            "mixed": np.array([1, "1", None, 0.5], dtype=object),
        },
        tags={"absent": Tags(np.array([2, 0]), np.array([1, 0])), "rare": Tags(np.array([2]))},
    )


def content(dataset):
    images = dataset.images
    classes = dataset.classes
    arrays = [dataset.image, dataset.label, dataset.boxes.values, images.sizes]
    arrays += [dataset.score, dataset.area, dataset.crowd, dataset.difficult, *dataset.extras.values()]
    arrays += [column for tags in dataset.tags.values() for column in (tags.label, tags.image)]
    return repr(
        [
            [None if array is None else (array.dtype, array.tolist()) for array in arrays],
            [images.ids, images.names, images.complete, classes, list(dataset.extras), list(dataset.tags)],
            [dataset.boxes.format, dataset.boxes.normalized],
        ]
    )


def write(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    usual = {"image_id": [1, 2], "class_name": ["cat", "dog"], "x": [1, 2], "y": [3, 4], "w": [5, 6], "h": [7, 8]}
    pq.write_table(pa.table({name: cells for name, cells in (usual | columns).items() if cells is not None}), path)


@pytest.fixture(autouse=True)
def in_a_fresh_folder(files):
    pass


@pytest.mark.parametrize("path", ["one.parquet", "folder"])
@pytest.mark.parametrize("box_format", schema.BOX_COLUMNS)
def test_nothing_is_lost(path, box_format, monkeypatch):
    monkeypatch.setattr(schema, "PART_ROWS", 3)
    assert not detbench.save(everything(box_format), path, format="parquet")
    assert content(detbench.load(path)) == content(everything(box_format))


def test_version_1_stays_readable():
    assert content(detbench.load(VERSION_1)) == content(everything())


def test_a_newer_version_is_refused():
    table = pq.read_table(VERSION_1).select([0]).replace_schema_metadata({"detbench": '{"version": 2}'})
    pq.write_table(table, "new.parquet")
    with pytest.raises(detbench.InputError, match=r"new.parquet: is in version 2 .* Upgrade detbench"):
        detbench.load("new.parquet")


@pytest.mark.parametrize("path", ["one.parquet", "folder"])
def test_conformance(path):
    check_writer("parquet")
    detbench.save(detbench.load(ROOT / "configs/sample/coco/instances.json"), path, format="parquet")
    check_reader("parquet", path)


def test_no_rows():
    empty = everything().take(np.empty(0, dtype=np.int64))
    detbench.save(empty, "empty.parquet", format="parquet")
    back = detbench.load("empty.parquet")
    assert (len(back), back.images.ids, back.score.tolist()) == (0, empty.images.ids, [])


def test_pandas_and_duckdb_see_one_row_a_box():
    pandas = pytest.importorskip("pandas")
    duckdb = pytest.importorskip("duckdb")
    detbench.save(everything("xyxy"), "folder", format="parquet")
    frame = pandas.read_parquet("folder")
    assert frame["image_name"].tolist() == ["a.jpg", "b/猫.jpg", "a.jpg", "c.jpg"]
    assert frame["class_id"].tolist() == [2, 2, 5, 2]
    query = "select class_name, count(*), max(xmax) from 'folder/*.parquet' group by 1 order by 1"
    assert duckdb.sql(query).fetchall() == [("cat", 3, 15 / 30), ("dog", 1, 11 / 30)]


def test_parts_from_other_tools(files):
    pandas = pytest.importorskip("pandas")
    duckdb = pytest.importorskip("duckdb")
    files({"out/_SUCCESS": "", "out/.part-0.parquet.crc": "x", "out/_temporary/0.parquet": "x"})
    corners = {name: np.float32([value]) for name, value in {"X1": 1, "Y1": 2, "X2": 3.5, "Y2": 4}.items()}
    frame = pandas.DataFrame({"image": np.int32([4]), "label": pandas.Categorical(["cat"]), **corners, "conf": 0.5})
    frame.to_parquet("out/part-1.snappy.parquet")
    frame[:0].to_parquet("out/part-2.parquet")
    query = "select 3 image_id, 'dog' class_name, 0.1 xmin, 0.3 ymin, 9 xmax, 8 ymax, 0.7 score, 1 iscrowd, 'x' other"
    duckdb.sql(f"copy ({query}) to 'out/part-0.parquet'")
    detections = detbench.load("out")
    assert rows_of(detections) == [(3, "dog", [0.1, 0.3, 9, 8]), (4, "cat", [1, 2, 3.5, 4])]
    assert (detections.score.tolist(), detections.crowd.tolist()) == ([0.7, 0.5], [True, False])


def test_a_row_without_class_or_box_lists_an_image():
    gaps = {name: [None, 5] for name in "xywh"}
    write("a.parquet", class_name=[None, "cat"], image_width=[64, 32], image_height=[48, 24], **gaps)
    truth = detbench.load("a.parquet", box_format="xywh")
    assert rows_of(truth) == [(2, "cat", [5, 5, 10, 10])]
    assert (truth.images.ids, truth.images.sizes.tolist()) == ([1, 2], [[64, 48], [32, 24]])
    assert truth.place(0) == "a.parquet, row 2"


def test_a_bare_x_and_y_are_guessed_only_where_the_checks_can_judge_the_guess():
    write("truth.parquet")
    write("detections.parquet", score=[0.9, 0.8])
    with pytest.raises(detbench.InputError, match=r"corner or its centre\. Set `ground_truth\.box_format: xywh`"):
        detbench.evaluate("truth.parquet", "detections.parquet")
    result = detbench.evaluate({"path": "truth.parquet", "box_format": "xywh"}, "detections.parquet")
    assert [note.code for note in result.notes] == ["corner-assumed"]
    centred = detbench.load("truth.parquet", box_format="cxcywh")
    assert rows_of(centred)[0] == (1, "cat", [1 - 5 / 2, 3 - 7 / 2, 1 + 5 / 2, 3 + 7 / 2])


def test_a_column_of_lists_needs_its_format():
    write("a.parquet", x=None, bbox=[[1, 2, 3, 4], [5, 6, 7, 8]])
    with pytest.raises(detbench.InputError, match="`box_format` for a column of lists"):
        detbench.load("a.parquet")
    assert rows_of(detbench.load("a.parquet", box_format="xywh"))[1] == (2, "dog", [5, 6, 12, 14])


def test_parts_that_were_saved_one_by_one():
    for number, (image, label) in enumerate([("b", "cat"), ("a", "dog"), ("b", "dog")]):
        part = detbench.Dataset.from_arrays(
            image=[image], label=[label], boxes=[[0, 0, 1, number]], box_format="xyxy", all_images=[image, f"{number}"]
        )
        detbench.save(
            replace(part, tags={"absent": Tags(np.array([0]), np.array([1]))}), f"all/{number}.pq", format="parquet"
        )
    whole = detbench.load("all")
    assert [row[:2] for row in rows_of(whole)] == [("b", "cat"), ("a", "dog"), ("b", "dog")]
    assert whole.images.names == ["b", "0", "a", "1", "2"]
    assert (whole.tags["absent"].label.tolist(), whole.tags["absent"].image.tolist()) == ([0, 1, 1], [1, 3, 4])


def test_a_later_part_does_not_erase_an_image_attribute():
    for number, weather in enumerate(["rain", None]):
        columns = {"image": ["a"], "label": ["cat"], "boxes": [[0, 0, 1, number]], "box_format": "xyxy"}
        part = detbench.Dataset.from_arrays(**columns, all_images=["a"], image_attributes={"weather": [weather]})
        detbench.save(part, f"all/{number}.pq", format="parquet")
    assert detbench.load("all").images.attributes["weather"].tolist() == ["rain"]


@pytest.mark.parametrize("group", [1, 3, 100])
def test_parts_are_bounded_and_in_order(group, monkeypatch):
    monkeypatch.setattr(schema, "PART_ROWS", 4)
    table = pa.table({name: np.arange(23) for name in ("image_id", "class_id", "cx", "cy", "w", "h")})
    pq.write_table(table, "a.parquet", row_group_size=group)
    readers = reader.parts(Source(Origin(Path("a.parquet"))), ParquetOptions())
    parts = [read() for read in pickle.loads(pickle.dumps(readers))]
    assert max(map(len, parts)) < 8
    assert [key for part in parts for key in part.images.ids] == list(range(23))


def test_the_catalog_is_written_once(monkeypatch):
    monkeypatch.setattr(schema, "PART_ROWS", 1)
    detbench.save(everything(), "folder", format="parquet")
    assert [file.name for file in Path("folder").iterdir() if b"empty.jpg" in file.read_bytes()] == ["_catalog.json"]
    assert json.loads(Path("folder/_catalog.json").read_text(encoding="utf-8"))["version"] == 1
    monkeypatch.setattr("detbench_formats.parquet.writer.LARGEST_PACKED_CATALOG", 10)
    with pytest.raises(detbench.InputError, match="to write a folder"):
        detbench.save(everything(), "one.parquet", format="parquet")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"image_id": None}, "no `image` column"),
        ({"image_id": [1, None]}, "row 2: 'image_id' is empty"),
        ({"image_id": [1, 2.5]}, "must hold whole numbers or text"),
        ({"x": ["1", "left"]}, "row 2: 'x' is 'left'"),
        ({"x": [1, None]}, "row 2: 'x' is empty"),
        ({"X": [1, 2]}, "several columns could be `x`"),
        ({"class_id": [1, 1]}, "row 2: the class id 1 stands for both 'cat' and 'dog'"),
    ],
)
def test_bad_columns(columns, message):
    write("a.parquet", **columns)
    with pytest.raises(detbench.InputError, match=f"^a.parquet.*{message}"):
        detbench.load("a.parquet", box_format="xywh")


@pytest.mark.parametrize(
    ("second", "columns", "message"),
    [
        ("all/b.parquet", {"cx": [1, 2], "cy": [1, 2]}, "has cxcywh boxes .* Write every part alike"),
        ("all/b.parquet", {"class_id": [2, 1]}, "the class id 2 stands for both 'dog' and 'cat'"),
        ("all/b.parquet", {"score": [1, 1]}, "image_id, score, but .* Write every part alike"),
        ("all/old/b.parquet", {}, "has parts in the folder 'old'"),
    ],
)
def test_parts_that_do_not_go_together(second, columns, message):
    write("all/a.parquet", class_id=[1, 2])
    write(second, **{"class_id": [1, 2]} | columns)
    with pytest.raises(detbench.InputError, match=message):
        detbench.load("all", box_format="xywh")


def test_images_that_rows_could_not_tell_apart():
    twins = replace(everything(), images=Images(ids=[1, "1", 2, 3]))
    with pytest.raises(detbench.InputError, match="two images are both 1"):
        detbench.save(twins, "a.parquet", format="parquet")


def test_partitions_are_columns():
    table = pa.table({"image": ["a", "b", "c"], "label": [3, 5, 3], "camera": ["007", "a/b", None]})
    for name in ("cx", "cy", "w", "h"):
        table = table.append_column(name, [[2, 2, 2]])
    pq.write_to_dataset(table, "all", partition_cols=["label", "camera"])
    dataset = detbench.load("all")
    assert [row[:2] for row in rows_of(dataset)] == [("a", 3), ("c", 3), ("b", 5)]
    assert dataset.extras["camera"].tolist() == ["007", None, "a/b"]


def test_partitions_called_split_are_splits():
    write("split=train/a.parquet", image_id=[3, 4])
    write("split=val/a.parquet")
    assert detbench.load(".", box_format="xywh").images.ids == [1, 2]
    assert detbench.load(".", box_format="xywh", split="train").images.ids == [3, 4]


def test_unknown_columns_are_extras_unless_they_are_nested():
    write("all/a.parquet", camera=["left", None], polygon=[[1.0], [2.0]], name=["Tom", "Rex"])
    write("all/b.parquet", track=[7, 8])
    extras = detbench.load("all", box_format="xywh").extras
    assert {name: column.tolist() for name, column in extras.items()} == {
        "camera": ["left", None, None, None],
        "name": ["Tom", "Rex", None, None],
        "track": [None, None, 7, 8],
    }


def test_the_columns_option_and_uuids():
    ids = [uuid.UUID(int=1), uuid.UUID(int=2)]
    write("a.parquet", image_id=None, photo=pa.array([key.bytes for key in ids], pa.binary(16)))
    dataset = detbench.load("a.parquet", box_format="xywh", columns={"image_id": "photo"})
    assert dataset.images.ids == list(map(str, ids))


def test_image_attributes_and_boxes_of_zeros_are_kept():
    dataset = everything()
    attributes = {"weather": np.array(["rain", None, "sun", "sun"]), "hour": np.arange(4)}
    zeros = replace(dataset.boxes, values=np.zeros((4, 4)))
    dataset = replace(dataset, images=replace(dataset.images, attributes=attributes), boxes=zeros)
    detbench.save(dataset, "a.parquet", format="parquet")
    back = detbench.load("a.parquet")
    assert (repr(back.images.attributes), len(back)) == (repr(attributes), 4)


def test_a_cluster_gets_the_partitions_too():
    write("all/class_name=owl/a.parquet", class_name=None, x=None, cx=[1, 2], y=None, cy=[1, 2])
    readers = reader.parts(Source(Origin(Path("all").absolute())), ParquetOptions())
    assert [read().classes.names for read in pickle.loads(pickle.dumps(readers))] == [[], ["owl"]]
