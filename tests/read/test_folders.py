"""Subfolders, splits, and several formats in one folder. All inputs are synthetic."""

import pytest

import detbench
from scenes import note_codes

BNDBOX = "<bndbox><xmin>10</xmin><ymin>10</ymin><xmax>50</xmax><ymax>50</ymax></bndbox>"
CONTENT = {
    "xml": f"<annotation><object><name>cat</name>{BNDBOX}</object></annotation>",
    "json": {"shapes": [{"label": "cat", "points": [[10, 10], [50, 50]], "shape_type": "rectangle"}]},
    "txt": "cat 10 10 50 50\n",
    "csv": "image,class,xmin,ymin,xmax,ymax\na.jpg,cat,10,10,50,50\n",
}
PER_IMAGE = ["xml", "json", "txt"]


@pytest.fixture
def load(files):
    def read(*names, **options):
        files({f"set/{name}": CONTENT[name.rpartition(".")[2]] for name in names})
        return detbench.load("set", box_format="xyxy", **options)

    return read


@pytest.mark.parametrize("suffix", PER_IMAGE)
def test_equal_stems_in_two_folders_stay_two_images(load, files, suffix):
    files({f"set/logs/run.{suffix}": "started", f"set/.trash/b.{suffix}": CONTENT[suffix]})
    assert load(f"day/a.{suffix}", f"night/late/a.{suffix}").images.names == ["day/a", "night/late/a"]


def test_a_subfolder_that_repeats_the_top_is_noted(load):
    assert note_codes(load("a.xml", "backup/a.xml")) == {"same-name-in-subfolder": 1}


@pytest.mark.parametrize("suffix", PER_IMAGE)
@pytest.mark.parametrize("above", ["", "Annotations/"])
def test_splits_are_never_pooled(load, suffix, above):
    dataset = load(f"{above}train/a.{suffix}", f"{above}valid/b.{suffix}")
    assert (len(dataset), dataset.origin.split, dataset.origin.splits) == (1, "valid", ("train", "valid"))
    assert load(split="train").images.names[0].endswith("a")


def test_files_beside_a_split_need_a_choice(load):
    with pytest.raises(detbench.InputError, match="`split`"):
        load("a.xml", "val/b.xml")
    assert load(split=".").images.names == ["a"]


def test_coco_files_in_folders_of_splits(files):
    for split in ("train", "valid"):
        document = {"images": [{"id": 0, "file_name": f"{split}.jpg"}], "categories": [], "annotations": []}
        files({f"set/{split}/_annotations.coco.json": document})
    assert detbench.load("set").images.names == ["valid.jpg"]


def test_a_voc_root_reads_all_of_annotations(load):
    assert load("Annotations/a.xml", "Annotations/night/b.xml", "old/a.xml").images.names == ["a", "night/b"]
    with pytest.raises(detbench.InputError, match=r"c\.xml"):
        load("c.xml")


@pytest.mark.parametrize(
    "names",
    [("a.xml", "b.json"), ("a.xml", "a.json", "more/b.json"), ("a.json", "b.txt"), ("b.xml", "all.csv")],
    ids=" ".join,
)
def test_two_formats_for_different_images_stop(load, names):
    with pytest.raises(detbench.InputError, match="`format`") as caught:
        load(*names)
    assert caught.value.code == "unknown-format"


def test_yolo_and_labelme_for_different_images_stop(load, files):
    files({"set/a.txt": "0 .5 .5 .2 .2"})
    assert load("a.json").origin.format == "yolo"
    with pytest.raises(detbench.InputError, match="`format`"):
        load("b.json")


def test_the_highest_priority_wins_for_the_same_images(load):
    assert load("a.txt", "a.json").origin.format == "labelme"
    assert load("a.xml", "all.csv").origin.format == "voc"


def test_a_subfolder_does_not_contest_the_folder_itself(load, files):
    files({"set/labels/a.txt": "0 .5 .5 .2 .2"})
    assert load("xmls/a.xml").origin.format == "yolo"


@pytest.mark.parametrize("suffix", PER_IMAGE)
def test_detections_below_the_ground_truth_are_not_pooled_with_it(files, suffix):
    scored = {
        "xml": CONTENT["xml"].replace("</name>", "</name><score>0.9</score>"),
        "json": {"shapes": [CONTENT["json"]["shapes"][0] | {"score": 0.9}]},
        "txt": "cat 0.9 10 10 50 50\n",
    }
    files({f"set/a.{suffix}": CONTENT[suffix], f"set/model/a.{suffix}": scored[suffix]})
    with pytest.raises(detbench.InputError, match=r"`ground_truth\.path`"):
        detbench.evaluate({"path": "set", "box_format": "xyxy"}, {"path": "set/model", "box_format": "xyxy"})


@pytest.mark.parametrize("other", [CONTENT["txt"], "0 .5 .5 .2 .2"], ids=["text", "yolo"])
def test_a_stated_format_says_what_it_leaves_out(load, files, other):
    files({"set/b.txt": other})
    assert note_codes(load("a.xml", format="voc")) == {"other-format": 1}
    assert note_codes(load("b.xml", format="voc")) == {}


@pytest.mark.parametrize(("name", "class_name"), [("val_night_cat", "cat"), ("val_wild_cat", "wild_cat")])
def test_the_ground_truth_shows_where_the_image_sets_name_ends(files, name, class_name):
    truth = CONTENT["xml"].replace("cat", class_name)
    files({"truth/a.xml": truth, f"results/comp4_det_{name}.txt": "a 0.9 10 10 50 50"})
    assert detbench.evaluate("truth", "results")["coco"].summary["AP"] == pytest.approx(1)
