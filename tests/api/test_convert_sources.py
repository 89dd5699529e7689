"""How `convert` and `inspect` read a source, and name its settings."""

import pytest
from PIL import Image

import detbench
from detbench.api.convert import convert

TRUTH = {
    "images": [
        {"id": key, "file_name": name, "width": 100, "height": 100} for key, name in ((7, "a.jpg"), (8, "b.jpg"))
    ],
    "categories": [{"id": 3, "name": "dog"}, {"id": 5, "name": "cat"}],
    "annotations": [{"image_id": 7, "category_id": 5, "bbox": [25, 25, 50, 50]}],
}


@pytest.mark.parametrize(
    ("words", "setting"),
    [
        ("nowhere out.json", "`source.path`"),
        ("truth.json out.json --set source.ground_truth=nowhere", "`source.ground_truth.path`"),
        ("truth.json out.json --set target.ground_truth.split=val", "target.ground_truth.path is missing"),
        ("notes.md out.json", "`source.format`"),
    ],
)
def test_errors_name_settings_as_they_are_typed(cli, files, words, setting):
    files({"truth.json": TRUTH, "notes.md": "hello"})
    assert setting in cli("convert", *words.split(), "--to", "coco").err


def test_ground_truth_beside_another_keeps_its_class_names(files):
    files({"truth.json": TRUTH, "set/labels/val/a.txt": "0 .5 .5 .5 .5\n", "set/data.yaml": "names: [cat, dog]\n"})
    written = convert("set/labels/val", "out.json", format="coco", ground_truth="truth.json").dataset
    assert written.classes.ids[written.label[0]] == 5


def test_ground_truth_beside_another_keeps_its_image_level_labels(files):
    boxes = "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cat,0.25,0.75,0.25,0.75\n"
    files(
        {
            "truth.json": TRUTH,
            "set/bbox.csv": boxes,
            "set/labels.csv": "ImageID,LabelName,Confidence\na,cat,1\nb,cat,0\n",
        }
    )
    convert({"path": "set", "ground_truth": "truth.json"}, "out", format="open-images")
    written = detbench.load("out")
    assert [written.images.names[image][0] for image in written.tags["absent"].image] == ["b"]


def test_bare_image_ids_written_as_names_are_noted(files):
    files({"truth.json": TRUTH, "results.json": [{**TRUTH["annotations"][0], "score": 0.9}]})

    def is_noted(source, path, format):
        return any("bare ids of 1 image" in note.message for note in convert(source, path, format=format).notes)

    assert is_noted("results.json", "bare", "voc-results")
    assert not is_noted("results.json", "out.csv", "csv")
    assert not is_noted({"path": "results.json", "ground_truth": "truth.json"}, "named", "voc-results")


def test_prelabelled_shapes_with_some_drawn_by_hand_are_ground_truth(files):
    shapes = [
        {"label": "cat", "shape_type": "rectangle", "points": [[left, 1], [20, 30]], "score": score}
        for left, score in enumerate((0.9, 0.8, None))
    ]
    files({"drawn/a.json": {"shapes": shapes, "imagePath": "a.jpg", "imageWidth": 100, "imageHeight": 100}})
    conversion = convert("drawn", "out", format="yolo")
    assert (len(conversion.dataset), conversion.dataset.score) == (3, None)
    assert [note.count for note in conversion.notes if "`score`" in note.message] == [2]


def test_a_dataset_of_background_images_is_ground_truth(tmp_path):
    for folder in ("images/val", "labels/val"):
        (tmp_path / folder).mkdir(parents=True)
    Image.new("RGB", (64, 48)).save(tmp_path / "images/val/a.jpg")
    (tmp_path / "labels/val/a.txt").touch()
    (tmp_path / "data.yaml").write_text("val: images/val\nnames: [cat]\n")
    detbench.convert(tmp_path / "data.yaml", tmp_path / "out", format="dota")  # It refuses detections.
    assert [file.name for file in (tmp_path / "out").rglob("*.txt")] == ["a.txt"]
