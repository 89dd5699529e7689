"""The confusion, calibration and worst-images analyses against plain loops, and what all five share."""

import csv
import io
import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import detbench
from analysis_scenes import is_ignored, loop_verdicts, mixed_scene, overlap
from detbench.testing import check_metric
from scenes import as_datasets, corners, note_codes, street_scene
from test_docs import blocks

ANALYSES = ["thresholds", "confusion", "errors", "calibration", "worst-images"]
SEEDS = range(50)


def analyse(name, truth, detections, **options):
    return detbench.evaluate(truth, detections, {name: options}, checks=False)[name]


def one_image(labels, boxes, **columns):
    return detbench.Dataset.from_arrays(
        image=[1] * len(labels), label=labels, boxes=boxes, box_format="xywh", **columns
    )


def cells(matrix):
    triples = zip(matrix.row, matrix.column, matrix.count, strict=True)
    return {(matrix.labels[row], matrix.labels[column]): count for row, column, count in triples}


@pytest.mark.parametrize("name", ANALYSES)
def test_conforms(name):
    check_metric(name)


@pytest.mark.parametrize("seed", SEEDS)
def test_confusion_equals_a_loop(seed):
    truth, results = mixed_scene(seed, difficult=True)
    annotations = truth["annotations"]
    kept = [detection for detection in results if detection["score"] >= 0.25]
    verdicts = loop_verdicts(annotations, kept)
    pairs = [(detection, detection) for detection, (verdict, _) in zip(kept, verdicts, strict=True) if verdict == "hit"]
    fps = [detection for detection, (verdict, _) in zip(kept, verdicts, strict=True) if verdict == "false"]
    missed = [
        annotation
        for row, annotation in enumerate(annotations)
        if ("hit", row) not in verdicts and not is_ignored(annotation)
    ]
    across_classes = loop_verdicts(missed, fps, same=["image_id"])
    pairs += [
        (missed[row] if row >= 0 else None, detection) for detection, (_, row) in zip(fps, across_classes, strict=True)
    ]
    pairs += [(annotation, None) for row, annotation in enumerate(missed) if ("hit", row) not in across_classes]
    names = [tuple(f"class{record['category_id']}" if record else "background" for record in pair) for pair in pairs]

    result = analyse("confusion", *as_datasets(truth, results), top=3)
    assert cells(result.matrices["confusion"]) == Counter(names)
    between = Counter(pair for pair in names if pair[0] != pair[1] and "background" not in pair)
    assert [count for *_, count in result.tables[0].rows] == [count for _, count in between.most_common(3)]
    assert all(between[true, detected] == count for true, detected, count in result.tables[0].rows)
    for name, figures in [(None, result), *result.per_class.items()]:
        objects = [pair for pair in names if pair[0] != "background" and name in (None, pair[0])]
        detections = [pair for pair in names if pair[1] != "background" and name in (None, pair[1])]
        if objects:
            assert figures["correct"] == np.mean([true == detected for true, detected in objects])
            assert figures["confused"] == np.mean([pair in between for pair in objects])
            assert figures["missed"] == np.mean([detected == "background" for _, detected in objects])
            spurious = [true == "background" for true, _ in detections]
            assert figures["spurious"] == (np.mean(spurious) if spurious else None)


def test_a_class_may_be_called_background():
    truth = one_image(["background"], [[0, 0, 5, 5]])
    detections = one_image(["background"], [[9, 9, 5, 5]], score=[1])
    matrix = analyse("confusion", truth, detections).matrices["confusion"]
    assert cells(matrix) == {("background", "(background)"): 1, ("(background)", "background"): 1}


@pytest.mark.parametrize("seed", SEEDS)
def test_calibration_equals_a_loop(seed):
    truth, results = mixed_scene(seed, probabilities=True, difficult=True)
    bins = [10, 4, 1][seed % 3]
    min_score = [0, 0.25][seed % 5 == 0]
    result = analyse("calibration", *as_datasets(truth, results), bins=bins, score=min_score)
    verdicts = loop_verdicts(truth["annotations"], results)
    with_objects = {annotation["category_id"] for annotation in truth["annotations"] if not is_ignored(annotation)}
    for label in [*with_objects, None]:
        members = {}
        for detection, (verdict, _) in zip(results, verdicts, strict=True):
            if verdict != "ignored" and detection["score"] >= min_score and label in (None, detection["category_id"]):
                bin_number = max(number for number in range(bins) if detection["score"] >= number / bins)
                members.setdefault(bin_number, []).append((detection["score"], verdict == "hit"))
        rows = [(len(in_bin), *np.mean(in_bin, axis=0)) for _, in_bin in sorted(members.items())]
        sizes = [size for size, *_ in rows]
        gaps = np.array([score - precision for _, score, precision in rows])
        figures = list((result if label is None else result.per_class[f"class{label}"]).values())
        if rows:
            expected = [np.average(abs(gaps), weights=sizes), max(abs(gaps)), np.average(gaps, weights=sizes)]
        assert figures == (pytest.approx(expected, abs=1e-14) if rows else [None] * 3)
    np.testing.assert_allclose([row[1:] for row in result.tables[0].rows], rows, atol=1e-14)
    curve = result.curves["reliability"]
    assert list(zip(curve.x, curve.y, strict=True)) == [tuple(row[2:]) for row in result.tables[0].rows]


def test_a_score_on_an_edge_goes_to_the_bin_above():
    box = [0, 0, 5, 5]
    result = analyse("calibration", one_image([1], [box]), one_image([1, 1], [box] * 2, score=[1, 0.29]), bins=100)
    assert result.tables[0].rows == [["0.29 to 0.3", 1, 0.29, 0], ["0.99 to 1", 1, 1, 1]]


@pytest.mark.parametrize("score", [-0.5, 87])
def test_calibration_is_undefined_unless_scores_are_probabilities(score):
    result = analyse("calibration", one_image([1], [[0, 0, 5, 5]]), one_image([1], [[0, 0, 5, 5]], score=[score]))
    assert (result["ECE"], note_codes(result)) == (None, {"scores-not-probabilities": 1})


@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_and_worst_images_equal_a_loop(seed):
    truth, results = mixed_scene(seed, difficult=True)
    annotations = truth["annotations"]
    iou = [0.5, 0.3][seed % 3 == 0]
    result = analyse("worst-images", *as_datasets(truth, results), top=3, iou=iou)
    verdicts = [
        verdict if detection["score"] >= 0.25 else ("dropped", -1)
        for detection, verdict in zip(results, loop_verdicts(annotations, results, iou), strict=True)
    ]
    overlaps = [
        overlap(detection, annotations[row]) if row >= 0 else np.nan
        for detection, (_, row) in zip(results, verdicts, strict=True)
    ]
    tp_of_object = [verdicts.index(("hit", row)) if ("hit", row) in verdicts else -1 for row in range(len(annotations))]
    object_verdicts = ["ignored" if is_ignored(annotation) else "missed" for annotation in annotations]
    object_verdicts = [
        "hit" if row >= 0 else verdict for row, verdict in zip(tp_of_object, object_verdicts, strict=True)
    ]

    detections = result.columns["detections"]
    objects = result.columns["objects"]
    assert list(zip(detections["verdict"], detections["object"], strict=True)) == verdicts
    assert (list(objects["verdict"]), list(objects["detection"])) == (object_verdicts, tp_of_object)
    np.testing.assert_array_equal(detections["iou"], overlaps)
    np.testing.assert_array_equal(objects["iou"], np.append(overlaps, np.nan)[tp_of_object])
    for columns, records in ((detections, results), (objects, annotations)):
        rows = zip(*(columns[name] for name in ("image", "class", "left", "top", "right", "bottom")), strict=True)
        assert list(rows) == [
            (str(record["image_id"]), f"class{record['category_id']}", *corners(record["bbox"])) for record in records
        ]

    tally = Counter(
        zip([*detections["image"], *objects["image"]], [*detections["verdict"], *object_verdicts], strict=True)
    )
    keys = [str(image["id"]) for image in truth["images"]]
    rows = [[key, tally[key, "missed"], tally[key, "false"], tally[key, "hit"] // 2] for key in keys]
    flawed = [[key, fn + fp, fn, fp, tp] for key, fn, fp, tp in rows if fn + fp]
    assert result.tables[0].rows == sorted(flawed, key=lambda row: -row[1])[:3]
    assert result["flawless"] == (len(keys) - len(flawed)) / len(keys)
    assert result["with_missed"] == np.mean([fn > 0 for _, fn, _, _ in rows])
    assert result["with_false"] == np.mean([fp > 0 for _, _, fp, _ in rows])


def test_pictures_read_only_their_own_headers_and_honour_exif(files):
    turned = io.BytesIO()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100)).save(turned, "JPEG", exif=exif)  # It is shown 100 wide and 200 high.
    folder = files({"a.jpg": turned.getvalue(), "b.jpg": b"broken", "c.jpg": b"broken"})
    shared = {"box_format": "xyxy", "all_images": ["a.jpg", "b.jpg", "c.jpg"]}
    boxes = [[10, 20, 50, 100], [60, 100, 80, 200], [0, 0, 5, 5], [0, 0, 5, 5]]
    truth = detbench.Dataset.from_arrays(
        image=["a.jpg", "a.jpg", "b.jpg", "c.jpg"], label=["cat"] * 4, boxes=boxes, **shared
    )
    truth = replace(truth, images=replace(truth.images, files=[folder / name for name in truth.images.keys]))
    detections = detbench.Dataset.from_arrays(
        image=["a.jpg"] * 3, label=["cat"] * 3, boxes=[boxes[0], boxes[2], boxes[1]], score=[0.9, 0.5, 0.1], **shared
    )
    result = analyse("worst-images", truth, detections, pictures=2)
    (picture,) = result.pictures
    assert (picture.name, picture.file, picture.caption) == ("a.jpg", folder / "a.jpg", "1 FN, 1 FP, 1 TP")
    assert picture.marks == [
        ((0.6, 0.5, 0.8, 1.0), "missed", "cat"),
        ((0.1, 0.1, 0.5, 0.5), "hit", "cat 0.90"),
        ((0.0, 0.0, 0.05, 0.025), "false", "cat 0.50"),
    ]
    assert note_codes(result) == {"unreadable-images": 1}


@pytest.mark.parametrize("name", ANALYSES)
def test_fractions_of_unknown_sizes_score_as_pixels(name):
    sides = as_datasets(*street_scene(0, images=15))
    fractions = [
        replace(side, boxes=side.boxes.in_units(True, np.array([[1024.0, 512.0]])), area=None) for side in sides
    ]
    assert analyse(name, *fractions).summary == analyse(name, *sides).summary


def test_classes_that_nobody_verified_are_not_false(files):
    names = ["boxed", "absent", "unverified", "incomplete"]
    box = {"image_id": 1, "bbox": [0, 0, 9, 9]}
    far = {"image_id": 1, "bbox": [50, 50, 9, 9], "score": 0.5}
    truth = {
        "images": [{"id": 1, "neg_category_ids": [1], "not_exhaustive_category_ids": [3]}],
        "categories": [{"id": key, "name": name} for key, name in enumerate(names)],
        "annotations": [box | {"id": key + 1, "category_id": key} for key in (0, 3)],
    }
    results = [*(far | {"category_id": key} for key in range(4)), box | {"category_id": 3, "score": 0.4}]
    files({"truth.json": truth, "found.json": results})
    result = detbench.evaluate("truth.json", "found.json", ANALYSES, checks=False)
    verdicts = result["worst-images"].columns["detections"]["verdict"]
    assert list(verdicts) == ["false", "false", "ignored", "ignored", "hit"]
    assert result["thresholds"]["precision"] == 1 / 3
    assert result["errors"].per_class["incomplete"]["baseline"] == 1
    assert note_codes(result)["unverified-classes"] == 3


def test_open_images_boxes_without_labels_are_complete(files):
    header = "ImageID,LabelName,XMin,XMax,YMin,YMax"
    truth = f"{header},IsGroupOf\na,cat,0,0.5,0,0.5,0\nb,dog,0,0.5,0,0.5,0\n"
    files({"truth.csv": truth, "found.csv": f"{header},Score\na,dog,0,0.5,0,0.5,0.9\n"})
    sides = ({"path": name, "format": "open-images"} for name in ("truth.csv", "found.csv"))
    assert cells(analyse("confusion", *sides).matrices["confusion"]) == {("cat", "dog"): 1, ("dog", "background"): 1}


def test_a_score_above_all_detections_is_noted():
    truth = one_image([1], [[0, 0, 5, 5]])
    detections = one_image([1], [[0, 0, 5, 5]], score=[0.1])
    result = analyse("confusion", truth, detections)
    assert (result["missed"], note_codes(result)) == (1, {"all-below-score": 1})
    with pytest.raises(detbench.InputError, match="must be a finite number"):
        analyse("confusion", truth, detections, score=float("nan"))


def test_the_documented_examples_run(cli, sample, files):
    files({"example.yaml": blocks("docs/analyses.md", "yaml")[0]})
    assert cli("run", "example.yaml").status == 0
    with open("detections.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["score"]) for row in rows] == detbench.load("sample/coco/results.json").score.tolist()
    assert all((row["verdict"] == "dropped") == (float(row["score"]) < 0.5) for row in rows)

    namespace = {}
    exec(blocks("docs/analyses.md", "python")[0].replace("configs/", ""), namespace)
    assert namespace["grid"].trace() == sum(row["verdict"] == "hit" for row in rows) > 0


def test_memory_is_linear_in_the_classes():
    count = 2_500  # A grid of classes against classes would take 50 MB.
    shared = {"image": np.arange(count), "boxes": np.tile([0, 0, 5, 5], (count, 1)), "box_format": "xywh"}
    truth = detbench.Dataset.from_arrays(label=np.arange(count), **shared)
    detections = detbench.Dataset.from_arrays(label=np.arange(count)[::-1], score=np.ones(count), **shared)
    tracemalloc.start()
    try:
        result = detbench.evaluate(truth, detections, ANALYSES, checks=False)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (result["confusion"]["confused"], result["errors"]["Cls"]) == (1, 1)
    assert peak < 40e6
