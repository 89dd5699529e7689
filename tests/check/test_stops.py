"""Input that would give a wrong value stops, and sound input that resembles it does not."""

import io

import numpy as np
import pytest
from PIL import Image

import detbench
from oracles import pycocotools_figures
from scenes import as_datasets, note_codes, street_scene


@pytest.fixture
def run(files):
    def evaluate(truth, results, metrics=None, truth_options=None, **options):
        files({"truth.json": truth, "results.json": results})
        sides = {"path": "truth.json", **(truth_options or {})}, {"path": "results.json", **options}
        return detbench.evaluate(*sides, metrics)

    return evaluate


def code_of(function, *arguments, **options):
    with pytest.raises(detbench.InputError) as caught:
        function(*arguments, **options)
    return caught.value.code


def with_each(truth, change):
    return truth | {"annotations": [record | change(record) for record in truth["annotations"]]}


@pytest.mark.parametrize("images", [1, 20, 1200])
def test_doubled_detections_stop_in_every_interface(run, images):
    truth, results = street_scene(0, images)
    assert code_of(detbench.evaluate, *as_datasets(truth, results * 2)) == "doubled-rows"
    sides = as_datasets(truth, results)
    assert code_of(detbench.compare, *sides, as_datasets(truth, results * 2)[1]) == "doubled-rows"
    if images == 20:
        assert code_of(run, truth, results + results[: len(results) // 4]) == "doubled-rows"
        assert run(truth, results * 2, duplicates="keep")["coco"]["AP"] == pycocotools_figures(truth, results * 2)[0]


def test_a_few_duplicates_and_padded_output_are_kept(run):
    truth, results = street_scene(0, 20)
    padding = [{"image_id": key, "category_id": 1, "bbox": [0, 0, 0, 0], "score": 0} for key in range(1, 21)] * 10
    clipped = [record | {"bbox": [0, 100, 640, 380], "score": 0.001} for record in padding]
    for sound in (results + results[:3], results + padding, results + clipped):
        assert run(truth, sound)["coco"]["AP"] == pycocotools_figures(truth, sound)[0]


def labelled(names, **columns):
    boxes = [[50 * position, 0, 40, 40] for position in range(len(names))]
    return detbench.Dataset.from_arrays(image=[1] * len(names), label=names, boxes=boxes, box_format="xywh", **columns)


@pytest.mark.parametrize("typo", ["Mask", "mask ", "MASK"])
def test_a_class_typed_in_two_ways_on_either_side(typo):
    right = ["mask", "mask"]
    wrong = ["mask", typo]
    score = [1, 1]
    assert code_of(detbench.evaluate, labelled(wrong), labelled(right, score=score)) == "class-spelt-twice"
    assert code_of(detbench.evaluate, labelled(right), labelled(wrong, score=score)) == "class-spelt-twice"


def test_letters_in_both_cases_are_classes():
    result = detbench.evaluate(labelled(["q", "Q"]), labelled(["q"], score=[1]), "voc12")
    assert result["voc12"]["mAP"] == 0.5


@pytest.mark.parametrize("area", [0, 1, 0.04, 640 * 480])
def test_impossible_areas_stop_only_metrics_with_size_ranges(run, area):
    clean, results = street_scene(0, 10)
    truth = with_each(clean, lambda _: {"area": area})
    assert code_of(run, truth, results) == code_of(run, truth, results, "lvis") == "impossible-areas"
    assert run(truth, results, "voc12") == run(clean, results, "voc12")
    for option, meant in (("box", clean), ("stored", truth)):
        figures = run(truth, results, truth_options={"area": option})["coco"]
        assert list(figures.values()) == list(pycocotools_figures(meant, results))


def test_the_areas_of_thin_masks_are_possible(run):
    clean, results = street_scene(0, 10)
    truth = with_each(clean, lambda record: {"area": record["area"] / 100})
    assert run(truth, results)["coco"]["APs"] == pycocotools_figures(truth, results)[3]


def test_a_class_of_crowds_gets_a_note(run):
    clean, results = street_scene(0, 10)
    truth = with_each(clean, lambda record: {"iscrowd": int(record["category_id"] == 2)})
    result = run(truth, results)
    assert (result["coco"]["AP"], note_codes(result)["class-of-crowds"]) == (pycocotools_figures(truth, results)[0], 1)


@pytest.mark.parametrize(("metric", "objects", "noted"), [("coco", 101, 1), ("coco", 100, None), ("lvis", 301, 1)])
def test_more_objects_than_max_detections(metric, objects, noted):
    result = detbench.evaluate(labelled(["a"] * objects), labelled(["a"] * objects, score=[1] * objects), metric)
    assert note_codes(result).get("cut-by-max-detections") == noted


@pytest.mark.parametrize(
    ("box_format", "backwards"),
    [
        ("xyxy", [50, 20, 10, 60]),
        ("xywh", [50, 60, -40, -40]),
        ("cxcywh", [30, 40, -40, 40]),
        ("yxyx", [60, 10, 20, 50]),
    ],
)
def test_bad_boxes(files, box_format, backwards):
    files({"boxes.json": [{"image_id": 1, "category_id": 1, "bbox": backwards}]})
    flipped, dropped = (detbench.load("boxes.json", box_format=box_format, bad_boxes=way) for way in ("flip", "drop"))
    assert (flipped.boxes.to("xyxy").tolist(), len(dropped)) == ([[10, 20, 50, 60]], 0)
    assert note_codes(flipped) == note_codes(dropped) == {"bad-boxes": 1}


@pytest.mark.parametrize("sizes", ["one", "many"])
@pytest.mark.parametrize("stated", [True, False])
def test_detections_on_larger_originals(run, sizes, stated):
    truth, results = street_scene(0, 20)
    scale = np.random.default_rng(0).uniform(1.5, 5, (21, 2)) if sizes == "many" else np.tile([3, 1.6875], (21, 1))
    larger = [row | {"bbox": (row["bbox"] * np.tile(scale[row["image_id"]], 2)).tolist()} for row in results]
    if not stated:
        truth["images"] = [{"id": image["id"]} for image in truth["images"]]
    if stated or sizes == "one":
        assert code_of(run, truth, larger) == "misread-input-size"


TURNS = {
    "clockwise": lambda x, y, w, h: [480 - y - h, x, h, w],
    "anticlockwise": lambda x, y, w, h: [y, 640 - x - w, h, w],
    "upside down": lambda x, y, w, h: [640 - x - w, 480 - y - h, w, h],
}


@pytest.mark.parametrize("turn", TURNS)
def test_some_photos_that_the_detector_saw_turned(run, turn):
    truth, results = street_scene(0, 40, clutter=0)
    turned = [row | {"bbox": TURNS[turn](*row["bbox"])} if row["image_id"] % 5 == 0 else row for row in results]
    assert code_of(run, truth, turned) == "misread-orientation"


def test_labels_that_follow_the_exif_orientation_are_sound(files):
    """The file is stored as 480 x 640, and shown as 640 x 480. The annotation states the stored size."""
    exif = Image.Exif()
    data = io.BytesIO()
    exif[0x0112] = 6
    Image.new("L", (480, 640)).save(data, "jpeg", exif=exif)
    truth = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 480, "height": 640}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [512, 48, 64, 96]}],
    }
    files({"photos/a.jpg": data.getvalue(), "truth.json": truth, "labels/a.txt": "0 0.85 0.2 0.1 0.2 0.9"})
    detections = {"path": "labels", "classes": ["cat"]}
    assert code_of(detbench.evaluate, "truth.json", detections) == "misread-image-sizes"
    assert detbench.evaluate({"path": "truth.json", "images": "photos"}, detections, "voc12")["voc12"]["mAP"] == 1


def test_an_unconfirmed_corner(files):
    files(
        {
            "truth.csv": "image,class,xmin,ymin,xmax,ymax\na,cat,100,100,200,200",
            "centre.csv": "image,class,x,y,w,h,score\na,cat,150,150,100,100,0.9",
            "corner.csv": "image,class,x,y,w,h,score\na,cat,100,100,100,100,0.9",
        }
    )
    assert code_of(detbench.evaluate, "truth.csv", "centre.csv") == "box-format-needed"
    assert detbench.evaluate("truth.csv", "corner.csv", "voc12")["voc12"]["mAP"] == 1


def test_federated_ground_truth_needs_a_named_metric(cli, run):
    truth, results = street_scene(0, 10)
    truth["images"] = [image | {"neg_category_ids": [], "not_exhaustive_category_ids": []} for image in truth["images"]]
    assert code_of(run, truth, results) == "metric-needed"
    assert run(truth, results, "coco")["coco"]["AP"] == pycocotools_figures(truth, results)[0]
    assert "error [metric-needed]" in cli("run", "truth.json", "results.json").err
    for named in (["-m", "lvis"], ["--set", "metrics.coco.iou=0.5"]):
        assert cli("run", "truth.json", "results.json", *named).status == 0
