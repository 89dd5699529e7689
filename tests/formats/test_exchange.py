"""What the text, cvat, labelme, open-images and csv formats write, and their known answers on public data."""

from dataclasses import replace

import numpy as np
import pytest

import detbench
from detbench.hooks.helpers import image_stem
from detbench.testing import check_writer
from test_real_data import DATA, REVIEW

FORMATS = ["text", "cvat", "labelme", "open-images", "csv"]
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public datasets are absent; set DETBENCH_DATA")


def synthetic(seed, **columns):
    rng = np.random.default_rng(seed)
    images = [f"photo{number}.jpg" for number in range(4)]
    return detbench.Dataset.from_arrays(
        image=sorted(rng.choice(images, 30)),
        label=rng.choice(["cat", "dog"], 30),
        boxes=rng.random((30, 4)) * 300,
        box_format="xywh",
        all_images=images,
        image_sizes=[[640, 600]] * 4,
        **columns,
    )


def keys_of(dataset):
    pairs = zip(dataset.image, dataset.label, strict=True)
    return [(image_stem(dataset.images.keys[image]), dataset.classes.keys[label]) for image, label in pairs]


@pytest.mark.parametrize("format", FORMATS)
def test_writers(format):
    check_writer(format)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("score", [None, np.linspace(0, 1, 30)], ids=["truth", "detections"])
def test_round_trips_keep_every_digit(tmp_path, format, score):
    dataset = synthetic(1, score=score)
    detbench.save(dataset, tmp_path / "out", format=format)
    back = detbench.load(tmp_path / "out", format=format)
    back = replace(back, images=replace(back.images, sizes=np.tile([640.0, 600.0], (len(back.images), 1))))
    assert keys_of(back) == keys_of(dataset)
    assert back.in_units(normalized=False).boxes.to("xywh") == pytest.approx(dataset.boxes.values, rel=0, abs=1e-9)
    assert np.array_equal(back.score, score)


@pytest.mark.parametrize("format", ["text", "cvat", "labelme", "open-images"])
def test_globox_reads_what_we_write(tmp_path, format):
    from PIL import Image

    sets = pytest.importorskip("globox").AnnotationSet
    dataset, path = synthetic(2), tmp_path / {"cvat": "out.xml", "open-images": "out.csv"}.get(format, "out")
    detbench.save(dataset, path, format=format)
    for name in dataset.images.names:
        Image.new("1", (640, 600)).save(tmp_path / name)
    readers = {"text": sets.from_txt, "cvat": sets.from_cvat, "labelme": sets.from_labelme}
    read = readers[format](path) if format in readers else sets.from_openimage(path, image_folder=tmp_path)
    rows = [(image.image_id, box) for image in sorted(read, key=lambda image: image.image_id) for box in image.boxes]
    assert [(image_stem(image), box.label) for image, box in rows] == keys_of(dataset)
    assert np.array([box.ltrb for _, box in rows]) == pytest.approx(dataset.boxes.to("xyxy"), rel=0, abs=1e-9)


@needs_data
def test_the_worked_example_of_seven_images():
    sides = [
        {"path": DATA / "padilla-7img" / folder, "format": "text", "box_format": "xywh"}
        for folder in ("groundtruths", "detections")
    ]
    result = detbench.evaluate(*sides, [{"voc12": {"iou": 0.3}}, {"voc07": {"iou": 0.3}}])
    assert [metric["mAP"] for metric in result.values()] == pytest.approx([0.2456866805, 0.2683982684], abs=1e-9)


@needs_data
@pytest.mark.parametrize("truth", ["cvat_format", "labelme_format", "openimages_format"])
def test_one_ground_truth_in_more_formats(truth):
    stated = {"path": REVIEW / "gts" / truth} | ({"images": REVIEW / "images"} if "openimages" in truth else {})
    assert detbench.evaluate(stated, REVIEW / "dets/coco_format")["coco"]["AP"] == pytest.approx(0.34696, abs=5e-5)


@needs_data
@pytest.mark.parametrize(
    ("folder", "box_format", "wrong"), [("abs_xywh", "xywh", "xyxy"), ("abs_xyx2y2", "xyxy", "xywh")]
)
def test_text_detections_with_class_numbers(folder, box_format, wrong):
    detections = {"path": REVIEW / "dets" / folder, "format": "text", "classes": REVIEW / "voc.names"}
    result = detbench.evaluate(REVIEW / "gts/cvat_format", detections | {"box_format": box_format})
    assert result["coco"]["AP"] == pytest.approx(0.3469581863, abs=1e-9)
    with pytest.raises(detbench.InputError, match=f"look misread.*`detections.box_format: {box_format}`"):
        detbench.evaluate(REVIEW / "gts/cvat_format", detections | {"box_format": wrong})


@needs_data
def test_open_images_agrees_with_a_plain_reading():
    folder = DATA / "openimages-5k"
    boxes, labels = (
        [line.split(",") for line in (folder / f"detection_validation_{name}.csv").read_text().splitlines()[1:]]
        for name in ("5k_bbox", "labels_5k")
    )
    truth = detbench.load(folder)
    assert keys_of(truth) == [(row[0], row[1]) for row in boxes]
    assert truth.boxes.values.tolist() == [[float(row[column]) for column in (2, 4, 3, 5)] for row in boxes]
    assert truth.crowd.tolist() == [row[6] == "1" for row in boxes]
    assert len(truth.tags["absent"]) == sum(row[2] == "0" for row in labels)
    assert set(truth.images.names) == {row[0] for row in boxes + labels}
