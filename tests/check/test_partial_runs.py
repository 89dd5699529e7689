"""A run on only some of the images stops and names `image_set`. A cautious detector gets its score."""

import numpy as np
import pytest

import detbench
from scenes import as_datasets, note_codes, street_scene

BOX = [10, 10, 50, 50]


def on_images(results, images):
    return [record for record in results if record["image_id"] in images]


def error_of(truth, detections, **options):
    with pytest.raises(detbench.InputError) as caught:
        detbench.evaluate(truth, detections, **options)
    assert caught.value.code == "partial-detections"
    return str(caught.value)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_eighth_lost_by_a_detector_with_few_boxes(files, seed):
    truth, results = street_scene(seed, images=400, recall=0.85, clutter=0)
    run_on = (np.random.default_rng(seed).permutation(400)[50:] + 1).tolist()
    files({"truth.json": truth, "detections.json": on_images(results, run_on)})
    assert "`ground_truth.image_set`" in error_of("truth.json", "detections.json")


@pytest.mark.parametrize("rank", [0, 5])
def test_every_eighth_image_lost_with_one_box_an_image(files, rank):
    truth, results = street_scene(0, images=120, recall=1, clutter=0)
    one_each = list({record["image_id"]: record for record in results}.values())
    files({"truth.json": truth, "detections.json": [record for record in one_each if record["image_id"] % 8 != rank]})
    assert "`ground_truth.image_set`" in error_of("truth.json", "detections.json")


def side(record):
    return np.sqrt(record["bbox"][2] * record["bbox"][3])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "is_kept",
    [
        lambda record: record["score"] > 0.7,
        lambda record: record["score"] > 0.97,
        lambda record: side(record) > 140,
        lambda record: side(record) < 70,
        lambda record: record["category_id"] == 2,
    ],
    ids=["cautious", "very cautious", "large boxes only", "small boxes only", "one class only"],
)
def test_sound_detectors_that_leave_many_images_empty(seed, is_kept):
    truth, results = street_scene(seed, images=400)
    result = detbench.evaluate(*as_datasets(truth, list(filter(is_kept, results))))
    assert note_codes(result)["images-without-detections"] > 40


def test_a_cautious_detector_whose_scores_rise_and_fall_by_image():
    truth, results = street_scene(0, images=400, recall=1, clutter=0)
    level = np.random.default_rng(0).uniform(0.4, 1, 401)
    results = [record | {"score": level[record["image_id"]]} for record in results]
    result = detbench.evaluate(*as_datasets(truth, [record for record in results if record["score"] > 0.7]))
    assert note_codes(result)["images-without-detections"] > 100


def voc_root(files, count, image_sets, detected):
    corners = "".join(
        f"<{tag}>{value}</{tag}>" for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), BOX, strict=True)
    )
    document = f"<annotation><object><name>cat</name><bndbox>{corners}</bndbox></object></annotation>"
    files({f"VOC/Annotations/im{number}.xml": document for number in range(count)})
    for name, numbers in image_sets.items():
        files({f"VOC/ImageSets/Main/{name}.txt": "".join(f"im{number}\n" for number in numbers)})
    files({"detections/comp4_det_test_cat.txt": "".join(f"im{number} 0.9 10 10 50 50\n" for number in detected)})


@pytest.mark.parametrize("path", ["VOC", "VOC/Annotations"])
@pytest.mark.parametrize(("count", "missed"), [(20, 0), (200, 4)])
def test_detections_for_one_list_of_a_voc_root(files, path, count, missed):
    test = np.random.default_rng(0).permutation(count)[: count // 10].tolist()
    image_sets = {"all": range(count), "cat_test": test, "test": test, "train": set(range(count)) - set(test)}
    voc_root(files, count, image_sets, test[missed:])
    image_set = error_of(path, "detections").partition("`ground_truth.image_set: ")[2].partition("`")[0]
    assert image_set.replace("\\", "/").endswith("VOC/ImageSets/Main/test.txt")
    result = detbench.evaluate({"path": path, "image_set": image_set}, "detections", metrics=["voc12"])
    assert result["voc12"]["mAP"] == pytest.approx(1 - missed / len(test))  # Precision is 1, so AP is the recall.


def test_a_voc_root_whose_lists_do_not_match_gets_the_note(files):
    detected = np.random.default_rng(0).permutation(100)[:60].tolist()
    voc_root(files, 100, {"train": range(70), "test": range(70, 100), "empty": []}, detected)
    (note,) = [
        note for note in detbench.evaluate("VOC", "detections").notes if note.code == "images-without-detections"
    ]
    assert note.count == 40
    assert "`ground_truth.image_set`" in note.message


@pytest.mark.parametrize(("with_objects", "missed"), [([1], None), ([1, 2], 1)])
def test_the_note_counts_only_images_with_objects(with_objects, missed):
    def dataset(images, **columns):
        boxes = [BOX] * len(images)
        return detbench.Dataset.from_arrays(
            image=images, label=[1] * len(images), boxes=boxes, box_format="xyxy", **columns
        )

    result = detbench.evaluate(dataset(with_objects, all_images=[1, 2, 3, 4]), dataset([1], score=[0.9]))
    assert note_codes(result).get("images-without-detections") == missed
