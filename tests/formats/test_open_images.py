import pytest

import detbench
from detbench.testing import check_reader
from scenes import note_codes, rows_of

BOXES = """ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsGroupOf
0a,xclick,/m/cat,1,0.1,0.5,0.2,0.6,1,0
0b,xclick,/m/dog,1,0.0,0.9,0.1,1.0,0,1
0b,activemil,/m/cat,1,0.6,0.8,0.6,0.9,-1,-1
"""
LABELS = "ImageID,Source,LabelName,Confidence\n0a,verification,/m/cat,1\n0c,verification,/m/owl,0\n"
DATASET = {
    "oi/validation-annotations-bbox.csv": BOXES,
    "oi/validation-annotations-human-imagelabels.csv": LABELS,
    "oi/train-annotations-human-imagelabels.csv": LABELS.replace("0c", "0d"),
    "oi/class-descriptions-boxable.csv": '/m/cat,Cat\n/m/dog,"Dog, any"\n/m/owl,Owl\n',
}


def tags_of(dataset):
    return {
        name: [
            (dataset.images.keys[image], dataset.classes.keys[label])
            for image, label in zip(tags.image, tags.label, strict=True)
        ]
        for name, tags in dataset.tags.items()
    }


def test_boxes_alone(files):
    check_reader("open-images", files({"boxes.csv": BOXES}) / "boxes.csv", [("0a", "/m/cat", (0.1, 0.2, 0.5, 0.6))])
    truth = detbench.load("boxes.csv")
    assert (truth.score, truth.boxes.normalized, tags_of(truth)) == (None, True, {"present": [], "absent": []})
    assert (truth.crowd.tolist(), truth.extras["occluded"].tolist()) == ([False, True, False], [True, False, False])


@pytest.mark.parametrize("path", ["oi", "oi/validation-annotations-bbox.csv"])
def test_labels_and_descriptions_of_the_same_split(files, path):
    files(DATASET)
    truth = detbench.load(path)
    detbench.save(truth, "copy", format="open-images")
    for dataset in (truth, detbench.load("copy")):
        assert (dataset.images.names, dataset.classes.ids) == (["0a", "0b", "0c"], ["/m/cat", "/m/dog", "/m/owl"])
        assert tags_of(dataset) == {"present": [("0a", "Cat")], "absent": [("0c", "Owl")]}
    assert note_codes(truth) == ({} if path == "oi" else {"labels-beside": 2})
    assert detbench.load(path, look_beside=False).images.names == ["0a", "0b"]
    with pytest.raises(detbench.InputError, match="2 image-level labels"):
        detbench.save(truth, "copy.csv", format="open-images")


def test_labels_that_are_names_get_their_mids(files):
    files({"boxes.csv": BOXES.replace("/m/cat", "cat"), "names.csv": "LabelName,DisplayName\n/m/cat,Cat\n"})
    classes = detbench.load("boxes.csv", descriptions="names.csv").classes
    assert (classes.ids, classes.names) == (["/m/cat", "/m/dog"], ["cat", "/m/dog"])


@pytest.mark.parametrize(
    "detections",
    [
        "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\n0a,/m/cat,1,.1,.5,.2,.6\n0a,/m/dog,.5,.1,.5,.2,.6",
        "imageid;labelname;confidence;xmin;ymin;xmax;ymax\n0a;/m/cat;1;0,1;0,2;0,5;0,6\n0a;/m/dog;0,5;0,1;0,2;0,5;0,6",
        "ImageId,PredictionString\n0b,\n0a,/m/cat 1 .1 .2 .5 .6 /m/dog .5 .1 .2 .5 .6",
    ],
)
def test_detections_join_a_named_truth_by_mid(files, detections):
    files({**DATASET, "model.csv": detections})
    assert rows_of(detbench.load("model.csv")) == [("0a", mid, [0.1, 0.2, 0.5, 0.6]) for mid in ("/m/cat", "/m/dog")]
    result = detbench.evaluate("oi", "model.csv", {"voc12": {"inclusive_pixels": False}})
    assert result["voc12"].per_class["Cat"]["AP"] == 0.5  # One of two cats.


def test_a_prediction_string_may_be_very_long(files):
    files({"model.csv": "ImageId,PredictionString\n0a," + "/m/cat .5 .1 .2 .5 .6 " * 7000})
    assert len(detbench.load("model.csv")) == 7000


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"labels.csv": LABELS.replace(",0\n", ",0.7\n")}, "labels.csv, row 3: the Confidence is '0.7'"),
        ({"labels.csv": LABELS.replace("0a", "1a")}, "labels.csv: its images .* are not those"),
        ({"one.csv": LABELS, "two.csv": LABELS}, "several files could hold its labels"),
        ({"boxes.csv": "ImageId,PredictionString\n0a,/m/cat 1 .1 .2 .5"}, "row 2: .*six words"),
        ({"boxes.csv": BOXES.replace("cat,1", "cat,.5").replace("dog,1", "dog,")}, "row 3: 'Confidence' is empty"),
    ],
)
def test_stops(files, more, message):
    files({"boxes.csv": BOXES} | more)
    with pytest.raises(detbench.InputError, match=message):
        detbench.load("boxes.csv")


def test_ground_truth_is_not_taken_for_detections(files):
    files({"boxes.csv": BOXES, "other.csv": BOXES})
    with pytest.raises(detbench.InputError, match=r"no scores.*Score column"):
        detbench.evaluate("boxes.csv", "other.csv")
