import pytest

import detbench
from oracles import pycocotools_figures
from scenes import note_codes, street_scene


def figures(files, truth, results):
    files({"truth.json": truth, "results.json": results})
    return detbench.evaluate("truth.json", "results.json")


def each(records_, change):
    for record in records_:
        record.update(change(record))


def strip(records_, *keys):
    for record in records_:
        for key in keys:
            del record[key]


HARMLESS = {
    "optional keys left out": lambda truth, results: (
        strip(truth["annotations"], "area", "iscrowd", "id"),
        strip(truth["images"], "width", "height", "file_name"),
    ),
    "quoted numbers": lambda truth, results: (
        each(
            truth["annotations"],
            lambda record: {"iscrowd": "0", "area": str(record["area"]), "bbox": list(map(str, record["bbox"]))},
        ),
        each(results, lambda record: {"score": str(record["score"]).replace("0.", ".")}),
    ),
    "mixed ids": lambda truth, results: (
        each(
            results[::2],
            lambda record: {"image_id": str(record["image_id"]), "category_id": float(record["category_id"])},
        ),
        each(truth["annotations"][::3], lambda record: {"category_id": str(record["category_id"])}),
    ),
    "a long extra key first": lambda truth, results: [
        truth.update({key: truth.pop(key, "x" * 9000)}) for key in ["about", *truth]
    ],
    "nulls": lambda truth, results: each(truth["annotations"], lambda record: {"area": None, "iscrowd": None}),
    "lists reversed": lambda truth, results: (truth["images"].reverse(), truth["categories"].reverse()),
    "a few scores in the ground truth": lambda truth, results: truth["annotations"][0].update(score=0.9),
    "names for ids": lambda truth, results: each(results, lambda record: {"image_id": f"im{record['image_id']}"}),
}


@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_harmless_differences(files, change):
    truth, results = street_scene(0, images=12)
    expected = pycocotools_figures(truth, results)
    change(truth, results)
    assert list(figures(files, truth, results)["coco"].values()) == expected


def test_text_ids_break_ties_as_in_pycocotools(files):
    truth, results = street_scene(1, images=25, noise=0.1)
    each(truth["images"], lambda record: {"id": str(record["id"])})
    each(truth["annotations"] + results, lambda record: {"image_id": str(record["image_id"])})
    assert list(figures(files, truth, results)["coco"].values()) == pycocotools_figures(truth, results)


def test_quirks_are_noted_and_change_nothing(files):
    truth, results = street_scene(0, images=12)
    expected = pycocotools_figures(truth, results)
    each(truth["annotations"], lambda record: {"id": min(record["id"] - 1, 5), "ignore": int(record["id"] < 3)})
    truth["annotations"].append(truth["annotations"][3] | {"image_id": 777})
    result = figures(files, truth, results)
    assert list(result["coco"].values()) == expected
    assert note_codes(result) == {
        "annotation-id-zero": 1,
        "duplicate-annotation-ids": 2,
        "ignore-flag": 2,
        "orphan-annotations": 1,
    }


def test_a_scored_dataset_joins_by_names_not_ids(files):
    truth, results = street_scene(0, images=12)
    expected = pycocotools_figures(truth, results)
    renumbered = {
        "images": [
            {"id": 13 - image["id"], "file_name": f"C:\\val\\{image['file_name']}"} for image in truth["images"]
        ],
        "categories": [category | {"id": 6 - category["id"]} for category in truth["categories"]],
        "annotations": [
            record | {"image_id": 13 - record["image_id"], "category_id": 6 - record["category_id"]}
            for record in results
        ],
    }
    assert list(figures(files, truth, renumbered)["coco"].values()) == expected


def test_roboflow_parent_category_takes_no_index(files):
    truth, results = street_scene(0, images=12)
    expected = pycocotools_figures(truth, results)
    each(truth["categories"], lambda record: {"supercategory": "class2"})
    truth["categories"].insert(0, {"id": 0, "name": "class2", "supercategory": "none"})
    each(results, lambda record: {"category_id": record["category_id"] - 1})
    files({"truth.json": truth, "results.json": results})
    result = detbench.evaluate("truth.json", {"path": "results.json", "classes": "ground-truth"})
    assert list(result["coco"].values()) == expected


RECORD = '{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (f"[{RECORD}, {RECORD[:30]}", "cut off"),
        (f"[{RECORD},\n{RECORD.replace('0.5', 'NaN')}]", r"\$\[1\].score: .*not a finite number"),
        ("[" + f"{RECORD}," * 3000 + RECORD.replace("4]", '"N/A"]') + "]", "record 3001: bbox is 'N/A', not a number"),
        (f"[{RECORD},]", "line 1, .*not valid JSON"),
        (f"[{(RECORD + ',') * 3000}{RECORD.replace(', 4]', ']')}]", "record 3001: `bbox` has 3 numbers"),
        (f"[{RECORD}, {RECORD.replace('score', 'rank')}]", "record 2: the score is missing"),
        (f"[{RECORD.replace('score', 'rank')}]", "have no scores"),
        ('[{"image_id": 1, "category_id": 1, "segmentation": {}}]', "record 1: it has no `bbox`"),
        ('{"images": []}', "missing required field `annotations`"),
        ('{"x": ' + "[" * 200_000, "nested too deeply"),
        (f'{{"images": [{{"id": 2}}], "annotations": [{RECORD}]}}', "annotation 1: its id is not in `images`"),
        ('{"images": [{"id": 1, "file_name": "a"}, {"id": 1, "file_name": "b"}], "annotations": []}', "have the id 1"),
        (b'[{"image_id": "caf\xe9"}]', "line 1: the text is not utf-8. Set `detections.encoding`"),
    ],
    ids=lambda value: value[:20],
)
def test_stops(files, text, message):
    files({"truth.json": street_scene(0, images=2)[0], "bad.json": text})
    with pytest.raises(detbench.InputError, match=f"bad.json.*{message}"):
        detbench.evaluate("truth.json", {"path": "bad.json", "format": "coco"})
