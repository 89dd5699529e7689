"""What a conversion may and may not do to the files that are there."""

import json
import os
import shutil
from pathlib import Path

import pytest

import detbench
from detbench.api.convert import convert


def document(*images, classes=("cat", "dog")):
    return {
        "images": [
            {"id": number, "file_name": name, "width": 100, "height": 100} for number, name in enumerate(images)
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes)],
        "annotations": [
            {"image_id": number, "category_id": 0, "bbox": [number, 10, 20, 30]} for number in range(len(images))
        ],
    }


def snapshot(folder="."):
    return {str(path): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture
def root(files):
    return files({"big.json": document("a.jpg", "b.jpg", "c.jpg"), "small.json": document("b.jpg", "d.jpg")})


@pytest.fixture
def refused(cli):
    def run(message, words):
        before = snapshot()
        outcome = cli("convert", *words.split())
        assert outcome.status == 2
        assert message in outcome.err
        assert snapshot() == before

    return run


@pytest.mark.parametrize("format", ["voc", "yolo", "coco"])
def test_force_replaces_an_earlier_conversion(cli, root, refused, format):
    convert("big.json", "out", format=format)
    refused("exists already", f"small.json out --to {format}")
    assert cli("convert", "small.json", "out", "--to", format, "--force").status == 0
    assert [name[0] for name in detbench.load("out").images.names] == ["b", "d"]


@pytest.mark.parametrize("options", [{"format": "voc"}, {"format": "yolo"}, {"format": "yolo", "layout": "flat"}])
def test_force_spares_everything_else(root, files, options):
    convert("big.json", "out", **options)
    others = ["a.jpg", "README.txt", "notes.md", "hyp.yaml", "old/a.xml", "other.json"]
    files({f"out/{name}": "mine: 1" for name in others})
    conversion = convert("small.json", "out", force=True, **options)
    assert [(root / "out" / name).read_text() for name in others] == ["mine: 1"] * len(others)
    assert [note.count for note in conversion.notes if note.code == "stale-removed"] == [2]
    assert len(detbench.load("out", format=options["format"])) == 2


def test_annotations_of_unknown_origin_are_neither_deleted_nor_mixed_in(root, refused):
    convert("big.json", "out", format="voc")
    (root / "out/a.xml").write_text((root / "out/a.xml").read_text().replace("cat", "tiger"))
    refused("1 other annotation file ('a.xml')", "small.json out --to voc --force")
    (root / "out/.detbench-files").unlink()
    refused("2 other annotation files", "small.json out --to voc --force")
    convert("big.json", "out", format="voc", force=True)  # These all have successors.
    assert detbench.load("out").classes.names == ["cat"]


def test_a_voc_root_would_hide_the_new_files(root, refused):
    convert("big.json", "out/Annotations", format="voc")
    refused("Annotations/a.xml", "small.json out --to voc --force")


def test_notes_that_bear_a_label_files_name_are_kept(root, files, refused):
    files({"out/b.txt": "call the lab about these"})
    refused("does not look like a yolo file", "small.json out --to yolo --set target.layout=flat --force")


def test_the_list_of_files_has_no_say_outside_the_folder(root):
    convert("big.json", "out", format="voc")
    status = (root / "big.json").stat()
    record = json.loads((root / "out/.detbench-files").read_text())
    record |= dict.fromkeys(["../big.json", str(root / "big.json")], ("voc", status.st_size, status.st_mtime_ns))
    (root / "out/.detbench-files").write_text(json.dumps(record))
    convert("small.json", "out", format="voc", force=True)
    assert (root / "big.json").exists()


def test_splits_add_up_to_one_yolo_dataset(root, files, refused):
    convert("big.json", "out", format="yolo", split="train")
    files({"out/data.yaml": "# mine\n" + (root / "out/data.yaml").read_text()})
    refused("another order", "small.json out --to yolo --force --set target.classes=[dog,cat]")
    for split in ("val", "test", "val"):
        convert("small.json", "out", format="yolo", split=split, force=True)
    assert [len(detbench.load("out", split=split)) for split in ("train", "val", "test")] == [3, 2, 2]
    assert (root / "out/data.yaml").read_text().startswith("# mine\n")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("data.yaml", "val: valid/images\nnames: [cat, dog]\n", "has its val split at"),
        ("labels/classes.txt", "dog\ncat\n", "another order"),
        ("labels/val/z.txt", "", "other annotation file"),
        ("labels/val/notes.txt", "to do", "could not be read back"),
    ],
)
def test_another_yolo_dataset_is_left_alone(root, files, refused, name, text, message):
    files({f"out/{name}": text})
    refused(message, "small.json out --to yolo --force")


def test_input_is_never_overwritten(root, files, refused):
    files({"names.txt": "cat\ndog\n", "photo.jpg": "pixels"})
    os.symlink("big.json", "soft.json")
    os.link("big.json", "hard.json")
    convert("big.json", "voc", format="voc")
    os.symlink("voc", "alias")
    for words in (
        "big.json big.json --to coco",
        "big.json soft.json --to coco",
        "hard.json big.json --to coco",
        "voc alias --to voc",
        "voc big.json --to coco --set target.ground_truth=soft.json",
        "big.json names.txt --to coco --set target.classes=names.txt",
        "big.json names.txt --to coco --set source.classes=names.txt",
        "big.json new.json --to coco --json soft.json",
    ):
        refused("input", f"{words} --force")
    refused("is an image", "big.json photo.jpg --to coco --force")
    refused("is in the destination", "big.json new.json --to coco --json new.json")
    refused("is a folder", "big.json voc --to coco --force")
    refused("is a file", "big.json names.txt --to voc --force")


def test_links_do_not_lead_out_of_the_destination(root, files, refused):
    files({"elsewhere/val/b.txt": "0 .5 .5 .1 .1\n", "out/a.jpg": ""})
    os.symlink("../elsewhere", "out/labels")
    refused("link out of the destination", "small.json out --to yolo --force")


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize("step", range(5))
def test_a_fault_at_any_step_leaves_the_destination_as_it_was(cli, root, monkeypatch, fault, step):
    convert("big.json", "out", format="yolo")
    before, steps, rename = snapshot(), iter(range(100)), os.replace

    def failing(old, new):
        rename(old, new)
        if next(steps) == step:
            raise fault

    monkeypatch.setattr(os, "replace", failing)
    assert cli("convert", "small.json", "out", "--to", "yolo", "--force").status in (2, 130)
    assert snapshot() == before


@pytest.mark.parametrize("format", ["voc", "yolo"])
def test_image_names_stay_inside(files, format):
    files({"in.json": document("../../x.jpg", "/tmp/y.jpg", "..\\z.jpg")})
    convert("in.json", "deep/out", format=format)
    assert detbench.load("deep/out").images.names == ["x", "y", "z"]
    shutil.rmtree("deep/out")
    assert sorted(snapshot()) == ["deep", "in.json"]


def test_namesakes_keep_their_folders_or_are_refused(files, refused):
    files({"in.json": document("day/1.jpg", "night/1.jpg"), "up.json": document("../1.jpg", "1.jpg")})
    files({"twins.json": document("1.jpg", "1.png")})
    refused("name of another file", "in.json out --to voc")
    refused("cannot be a file name", "up.json out --to yolo")
    refused("name of another file", "twins.json out --to yolo")
    convert("in.json", "out", format="yolo")
    assert detbench.load("out").images.names == ["day/1", "night/1"]
    scored = document("1.jpg", classes=["../x"])
    scored["annotations"][0]["score"] = 1
    files({"class.json": scored})
    refused("cannot be a file name", "class.json results --to voc-results")


def test_force_replaces_a_single_file_only_if_it_holds_annotations(root, files, refused):
    files({"train.py": "print(1)\n", "package.json": {"name": "mine"}, "empty.json": ""})
    for name in ("train.py", "package.json"):
        refused("does not look like an annotation file", f"big.json {name} --to coco --force")
    for format in ("coco", "csv", "cvat"):
        convert("big.json", "empty.json", format=format, force=True)
    assert len(detbench.load("empty.json", format="cvat")) == 3


@pytest.mark.parametrize("format", ["csv", "open-images"])
def test_tables_do_not_merge_namesakes(files, refused, format):
    image = '<image name="1.jpg" width="20" height="20"><box label="cat" xtl="1" ytl="1" xbr="9" ybr="9"/></image>'
    files({"project.xml": f"<annotations>{image * 2}</annotations>"})
    refused("two images are both '1.jpg'", f"project.xml out.csv --to {format}")
