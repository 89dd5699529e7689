"""Results do not depend on the width of NumPy's default integer."""

import numpy as np
import pytest

import detbench
from detbench import engine
from detbench.base.sorting import SortKey, sort_with_order
from detbench.engine.ranking import rank_order
from detbench.schema.tags import Tags
from narrow_integers import use_narrow_integers
from oracles import pycocotools_figures
from scenes import as_datasets, street_scene

METRICS = ["coco", "voc07", "voc12", "lvis", "open-images", "ultralytics", "errors", "confusion", "thresholds"]


def test_every_metric(monkeypatch):
    scene = street_scene(0)
    expected = detbench.evaluate(*as_datasets(*scene), metrics=METRICS).flatten(per_class=True)
    use_narrow_integers(monkeypatch)
    assert detbench.evaluate(*as_datasets(*scene), metrics=METRICS).flatten(per_class=True) == expected


def test_voc_results(sample, monkeypatch):
    expected = detbench.evaluate(sample / "voc", sample / "voc/results").flatten()
    use_narrow_integers(monkeypatch)
    assert detbench.evaluate(sample / "voc", sample / "voc/results").flatten() == expected


def test_evaluator(monkeypatch):
    truth, results = street_scene(0)
    use_narrow_integers(monkeypatch)

    def of_image(records, image, **keys):
        records = [record for record in records if record["image_id"] == image["id"]]
        keys |= {"boxes": "bbox", "labels": "category_id"}
        return {"image_id": image["id"], **{name: [record[key] for record in records] for name, key in keys.items()}}

    evaluator = detbench.Evaluator(box_format="xywh")
    for image in truth["images"]:
        evaluator.update([of_image(results, image, scores="score")], [of_image(truth["annotations"], image)])
    assert evaluator.compute()["coco"]["AP"] == pytest.approx(pycocotools_figures(truth, results)[0])


def test_index_columns_are_widened():
    truth, _ = as_datasets(*street_scene(0, images=2))
    narrow = truth.image.astype(np.int32)
    tables = [
        detbench.Dataset(narrow, narrow, truth.boxes, truth.images, truth.classes),
        engine.Detections(narrow, narrow, truth.boxes, np.ones(len(truth))),
        Tags(narrow, narrow),
    ]
    assert {column.dtype for table in tables for column in (table.image, table.label)} == {np.dtype(np.int64)}


def test_sort_keys_of_32_bits_do_not_overflow():
    rng = np.random.default_rng(0)
    major = rng.integers(2**20, size=5000, dtype=np.int32)
    score = rng.random(5000)
    assert (sort_with_order(SortKey(major, 20))[1] == np.argsort(major, kind="stable")).all()
    assert (rank_order(major % 7, score) == np.lexsort((-score, major % 7))).all()
