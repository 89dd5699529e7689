"""Conversions keep boxes, classes and images, say what they lose, and write what other tools read."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import yaml
from PIL import Image

import detbench
from conftest import ROOT
from detbench.api.convert import convert
from detbench.plugin import Format, hookimpl
from oracles import pycocotools_figures
from scenes import corners, note_codes, rows_of, street_scene

SAMPLE = ROOT / "configs/sample"
PIXEL_FORMATS = [("coco", {}), ("voc", {}), ("voc", {"box_format": "xywh"}), ("voc-results", {})]


def random_dataset(seed, whole, scored):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 30)
    images = [f"im {number}.{number}.png" for number in rng.permutation(4)]
    sizes = rng.integers(50, 9000, (4, 2))
    image = rng.integers(3, size=count)
    boxes = rng.random((count, 4)) ** rng.choice([1, 12]) * np.tile(sizes[image], 2) / 2 + (0, 0, 2, 2)
    return detbench.Dataset.from_arrays(
        image=np.array(images)[image],
        label=rng.choice([7, 3, 90], count),
        boxes=boxes.round() if whole else boxes,
        box_format="xywh",
        score=rng.random(count) ** 20 if scored else None,
        classes={7: "a & b's", 3: "no", 90: "猫 100%"},
        all_images=images,
        image_sizes=sizes,
    )


def table_of(dataset):
    """Names, and (rows, 5) numbers, in an order that every format keeps."""
    names = [
        (dataset.images.keys[image].removesuffix(".png"), dataset.classes.keys[label])
        for image, label in zip(dataset.image, dataset.label, strict=True)
    ]
    order = sorted(range(len(names)), key=names.__getitem__)
    score = np.zeros(len(dataset)) if dataset.score is None else dataset.score
    return sorted(names), np.column_stack([dataset.boxes.to("xyxy"), score])[order]


@pytest.mark.parametrize("seed", range(24))
def test_a_chain_of_conversions_does_not_drift(tmp_path, seed):
    whole = seed & 1
    scored = seed & 2
    with_yolo = seed & 4
    original = dataset = random_dataset(seed, whole, scored)
    sizes = {name[:-4]: size for name, size in zip(original.images.names, original.images.sizes, strict=True)}
    chain = 2 * [*PIXEL_FORMATS[: 4 if scored else 3], *[("yolo", {})] * bool(with_yolo)]
    for step, link in enumerate(np.random.default_rng(seed).permutation(len(chain))):
        detbench.save(dataset, tmp_path / str(step), format=chain[link][0], **chain[link][1])
        dataset = detbench.load(tmp_path / str(step))
        known = np.array([sizes[name.removesuffix(".png")] for name in dataset.images.names])
        dataset = replace(dataset, images=replace(dataset.images, sizes=known))
    (names, numbers), (names_after, numbers_after) = table_of(original), table_of(dataset.in_units(False))
    assert names_after == names
    assert np.abs(numbers_after - numbers).max() <= (0 if whole and not with_yolo else 1e-9)
    assert numbers_after[:, 4].tolist() == numbers[:, 4].tolist()
    assert scored or len(dataset.images) == 4


@pytest.fixture
def street(files):
    truth, results = street_scene(1, images=12, classes=3)
    for record in (*truth["annotations"], *results):
        record["category_id"] *= 10
    for category in truth["categories"]:
        category["id"] *= 10
    files({"truth.json": truth, "results.json": results})
    return truth, results


@pytest.mark.parametrize("format", ["yolo", "voc", "voc-results"])
def test_results_come_back_with_the_ground_truths_ids(cli, street, tmp_path, format):
    truth, results = street
    assert cli("convert", "results.json", "out", "--to", format, "--set", "source.ground_truth=truth.json").status == 0
    assert cli("convert", "out", "back.json", "--to", "coco", "--set", "target.ground_truth=truth.json").status == 0
    round_tripped = json.loads((tmp_path / "back.json").read_text())

    def table(records):
        return np.array(
            sorted([record["image_id"], record["category_id"], record["score"], *record["bbox"]] for record in records)
        )

    np.testing.assert_allclose(table(round_tripped), table(results), rtol=0, atol=1e-9)
    assert pycocotools_figures(truth, round_tripped) == pycocotools_figures(truth, results)


@pytest.mark.parametrize("side", ["source", "target"])
def test_misread_results_are_not_converted(cli, street, files, side):
    root = files({"corners.json": [record | {"bbox": corners(record["bbox"])} for record in street[1]]})
    words = ["convert", "corners.json", "out", "--to", "voc", "--set", f"{side}.ground_truth=truth.json"]
    assert "`source.box_format: xyxy`" in cli(*words).err
    assert not (root / "out").exists()
    assert cli(*words, "--set", "source.box_format=xyxy").status == 0
    assert cli(*words, "--set", "checks=false", "--force").status == 0


@pytest.mark.parametrize(
    ("source", "words", "message"),
    [
        ("results.json", "--to yolo", "`source.ground_truth` supplies image sizes"),
        ("results.json", "--to voc --set target.classes=[a]", "bare numbers"),
        ("results.json", "--to voc --set source.classes=ground-truth", "names nothing here"),
        ("truth.json", "--to voc-results", "has no scores"),
        ("truth.json", "--to coco --set target.style=results", "has no scores"),
        ("truth.json", "--to yolo --set target.classes=[class1,clas2,class3]", "Did you mean 'clas2'"),
        ("truth.json", "--to yolo --set source.normalized=true", "`source.normalized: false`"),
        ("truth.json", "--to voc --set source.box_format=xyxy", "misread-box-format"),
        ("truth.json", "--to voc --set target.split=val", "unknown option 'split'"),
        ("truth.json", "--to voc --set detections.classes=a", "Choices: source, target"),
        ("truth.json", "--to voc --set target.image_extension=/../x", "such as '.jpg'"),
        ("truth.json", "--to voc-results --set target.prefix=../", "`prefix` is"),
        ("truth.json", "--to voc --set target.classes=ground-truth", "set `target.ground_truth`"),
        ("truth.json", "--to voc --set target.classes=none.txt", "`target.classes` takes"),
        ("truth.json", "", "Give --to"),
        (SAMPLE / "voc/results", "--to coco --set target.style=results", "Set `target.ground_truth`"),
    ],
)
def test_refusals_leave_nothing(cli, street, tmp_path, source, words, message):
    outcome = cli("convert", source, "new/out", *words.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert sorted(file.name for file in tmp_path.iterdir()) == ["results.json", "truth.json"]


def categories(path):
    return {category["id"]: category["name"] for category in json.loads(path.read_text())["categories"]}


@pytest.mark.parametrize(
    ("options", "ids", "indices"),
    [
        ({}, {10: "class1", 20: "class2", 30: "class3"}, ["class1", "class2", "class3"]),
        ({"classes": ["class3", "x", "class1", "class2"]}, None, ["class3", "x", "class1", "class2"]),
        ({"classes": ["class2"], "unknown_classes": "drop", "first_class": 1}, {1: "class2"}, ["unused_0", "class2"]),
        (
            {"classes": {3: "class1", 0: "class2", 1: "class3"}},
            {0: "class2", 1: "class3", 3: "class1"},
            ["class2", "class3", "unused_2", "class1"],
        ),
    ],
)
def test_class_order_and_ids(street, tmp_path, options, ids, indices):
    conversion = convert("truth.json", "out.json", format="coco", **options)
    convert("truth.json", "out", format="yolo", **options)
    assert categories(tmp_path / "out.json") == (ids or dict(enumerate(indices)))
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text())["names"] == dict(enumerate(indices))
    before = [row[:2] for row in rows_of(detbench.load("truth.json"))]
    kept = [row for row in before if row[1] in indices]
    assert [row[:2] for row in rows_of(detbench.load("out.json"))] == kept
    assert sorted((f"{image}.jpg", name) for image, name, _ in rows_of(detbench.load("out"))) == sorted(kept)
    assert note_codes(conversion).get("classes-dropped", 0) == len(before) - len(kept)


def test_a_source_ground_truth_leaves_named_classes_as_they_are(tmp_path):
    names = ["person", "dog", "cat", "bicycle", "zebra"]
    convert(SAMPLE / "voc/results", tmp_path / "yolo", format="yolo", ground_truth=SAMPLE / "voc")
    convert(
        {"path": tmp_path / "yolo", "ground_truth": SAMPLE / "voc"}, tmp_path / "named", format="yolo", classes=names
    )
    source = {"path": tmp_path / "named", "ground_truth": SAMPLE / "coco/instances.json"}
    convert(source, tmp_path / "out.json", format="coco")
    assert categories(tmp_path / "out.json") == dict(enumerate(names))


def test_a_ground_truth_takes_anothers_ids_but_not_its_images(files):
    root = files({"some.txt": "scene03\nscene07\n"})
    source = {"path": SAMPLE / "voc", "image_set": "some.txt"}
    convert(source, "out.json", format="coco", ground_truth=SAMPLE / "coco/instances.json", checks=False)
    written, whole = (json.loads(file.read_text()) for file in (root / "out.json", SAMPLE / "coco/instances.json"))
    assert written["images"] == [whole["images"][2], whole["images"][6]]
    assert "score" not in written["annotations"][0]


LOSSY = {
    "images": [{"id": number, "file_name": f"{number}.jpg", "width": 100, "height": 50} for number in (1, 2, 3)],
    "categories": [{"id": 5, "name": "cat"}, {"id": 6, "name": "dog"}],
    "annotations": [
        {"image_id": 1, "category_id": 5, "bbox": [10, 5, 20, number], **more}
        for number, more in enumerate(
            [{"iscrowd": 1}, {"area": 7}, {"area": 8}, {"difficult": 1}, {"ignore": 1}, {"segmentation": [[1, 2] * 3]}],
            10,
        )
    ],
}


@pytest.mark.parametrize(
    ("format", "lost"),
    [
        ("coco", {"masks": 1}),
        (
            "voc",
            {
                "`masks`": 1,
                "`area`": 2,
                "`crowd`": 1,
                "`ignore`": 1,
                "as difficult": 1,
                "'dog'": 1,
                "ids of": 3,
                "ids and order": 2,
            },
        ),
        (
            "yolo",
            {
                "`masks`": 1,
                "`area`": 2,
                "`crowd`": 1,
                "`ignore`": 1,
                "`difficult`": 1,
                "sizes": 3,
                "ids of": 3,
                "numbered from 0": 2,
                "a train split": 1,
                "Put them there": 3,
            },
        ),
    ],
)
def test_every_loss_is_counted(files, format, lost):
    files({"in.json": LOSSY})
    notes = detbench.save(detbench.load("in.json"), "out", format=format)
    assert {words: [note.count for note in notes if words in note.message] for words in lost} == {
        words: [count] for words, count in lost.items()
    }
    assert len(notes) == len(lost)


def test_polygons_and_keypoints_are_counted_as_lost(files):
    files({"a/1.txt": "0 .1 .1 .5 .1 .5 .6\n0 .5 .5 .1 .1\n", "b/1.txt": "0 .5 .5 .1 .1 .5 .5\n"})
    assert "`masks` of 1 row" in detbench.save(detbench.load("a"), "c", format="yolo")[0].message
    assert "`keypoints`" in detbench.save(detbench.load("b", kpt_shape=[1, 2]), "d", format="yolo")[0].message


def test_a_plain_writer_is_called_with_two_arguments(cli, files):
    class Plugin:
        @hookimpl
        def provide_formats(self):
            return [Format(name="count", read=None, write=lambda dataset, path: path.write_text(str(len(dataset))))]

    root = files({"in.json": LOSSY})
    notes = detbench.save(detbench.load("in.json"), "out", format="count", plugins=[Plugin()], classes=["cat"])
    assert (root / "out").read_text() == "6"
    assert any("2 images without boxes" in note.message for note in notes)


def test_data_yaml_keeps_awkward_names(tmp_path):
    names = ["no", "NULL", "007", "1e3", "a: b", "#x", " pad ", "[red]x", 'q"\\', "猫", "😀", "a\nb", "two words", "~"]
    columns = {"image": ["a"], "label": [1], "boxes": [[0.5, 0.5, 0.1, 0.2]], "box_format": "cxcywh"}
    detbench.save(detbench.Dataset.from_arrays(**columns, normalized=True, classes=names), tmp_path, format="yolo")
    document = yaml.safe_load((tmp_path / "data.yaml").read_text(encoding="utf-8"))
    assert document == {"train": None, "val": "images/val", "names": dict(enumerate(names))}
    assert detbench.load(tmp_path / "data.yaml").classes.names == names
    assert (tmp_path / "labels/val/a.txt").read_text() == "1 0.5 0.5 0.1 0.2\n"


def test_file_names_get_their_extension(cli, tmp_path):
    def names(*settings):
        outcome = cli("convert", SAMPLE / "voc", tmp_path / "a.json", "--to", "coco", "--force", *settings)
        return json.loads((tmp_path / "a.json").read_text())["images"][0]["file_name"], "no-image-ext" in outcome.err

    assert names() == ("scene01", True)
    assert names("--set", "target.image_extension=jpg") == ("scene01.jpg", False)
    assert names("--set", f"source.images={SAMPLE / 'yolo/images'}") == ("scene01.png", False)


def test_nothing_detected_converts_to_nothing(cli, street, files):
    root = files({"none.json": []})
    assert cli("convert", "none.json", "out", "--to", "yolo", "--set", "source.ground_truth=truth.json").status == 0
    assert cli("convert", "out", "back.json", "--to", "coco", "--set", "target.ground_truth=truth.json").status == 0
    assert (root / "back.json").read_text() == "[]"


def test_the_json_outcome(cli, street):
    outcome = cli("convert", "truth.json", "out", "--to", "voc", "--json", "-").json
    assert outcome["counts"] == {"boxes": len(street[0]["annotations"]), "images": 12, "classes": 3}
    assert (outcome["kind"], outcome["target"]) == ("ground_truth", {"path": "out", "format": "voc"})
    assert {note["code"] for note in outcome["notes"]} == {"not-stored"}


def test_globox_reads_what_is_written(street, tmp_path):
    globox = pytest.importorskip("globox")
    truth, results = street
    for format in ("coco", "voc", "yolo"):
        convert("truth.json", f"{format}.json" if format == "coco" else format, format=format)
    convert("results.json", "list.json", format="coco")
    (tmp_path / "images").mkdir()
    for image in truth["images"]:
        Image.new("L", (640, 480)).save(tmp_path / "images" / image["file_name"])
    sets = globox.AnnotationSet
    from_coco = sets.from_coco(tmp_path / "coco.json")
    from_yolo = sets.from_yolo_v5(tmp_path / "yolo/labels/val", image_folder=tmp_path / "images")
    for read, records in [
        (from_coco, truth["annotations"]),
        (sets.from_pascal_voc(tmp_path / "voc"), truth["annotations"]),
        (from_yolo.map_labels({"0": "class1", "1": "class2", "2": "class3"}), truth["annotations"]),
        (from_coco.from_results(tmp_path / "list.json"), results),
    ]:
        reference = sorted((image.image_id, box.label, *np.round(box.ltwh, 9)) for image in read for box in image.boxes)
        assert reference == sorted(
            (f"im{record['image_id']}.jpg", f"class{record['category_id'] // 10}", *record["bbox"])
            for record in records
        )


def test_the_documented_commands_run(cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    lines = (ROOT / "docs/convert.md").read_text(encoding="utf-8").split("```")[1].splitlines()[1:]
    assert [cli(*line.split()[1:]).status for line in lines] == [0] * 5


def test_a_file_name_that_is_not_text_is_named(tmp_path):
    dataset = detbench.Dataset.from_arrays(image=["caf\udce9"], label=["a"], boxes=[[1, 2, 3, 4]], box_format="xywh")
    with pytest.raises(detbench.InputError, match=r"not valid text, near .*caf"):
        detbench.save(dataset, tmp_path / "out.json", format="coco")


def test_an_ignore_column_of_text_keeps_its_meaning_in_coco(tmp_path):
    rows = [f"a.jpg,cat,{left},0,{left + 5},5,{flag}" for left, flag in ((0, "1"), (10, "0"), (20, ""), (30, "false"))]
    (tmp_path / "a.csv").write_text("\n".join(["image,class,xmin,ymin,xmax,ymax,ignore", *rows]))
    detbench.convert(tmp_path / "a.csv", tmp_path / "a.json", format="coco")
    annotations = json.loads((tmp_path / "a.json").read_text())["annotations"]
    assert [annotation["ignore"] for annotation in annotations] == [1, 0, 0, 0]
