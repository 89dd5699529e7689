"""What callers do to `COCO` and `COCOeval`, pycocotools' faults, and input that is misread."""

import copy
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pycocotools
import pytest

import detbench
from cocoapi_callers import (
    REAL,
    add_lvis_lists,
    assert_same,
    batch_by_batch,
    finished,
    indexed,
    prepared,
    scene,
    scored,
)
from conftest import ROOT
from detbench import cocoapi
from detbench.cocoapi import COCO, COCOeval
from scenes import corners, street_scene

SMALL = {"images": 8, "classes": 3}


@pytest.fixture
def paths(files):
    truth, results = street_scene(1, **SMALL)
    files({"truth.json": truth, "results.json": results})
    return "truth.json", "results.json"


def code_of(function, *arguments, **keywords):
    with pytest.raises(detbench.InputError) as caught:
        function(*arguments, **keywords)
    return caught.value.code


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints"])
def test_the_dicts_equal_those_of_pycocotools(iou_type, files):
    truth, results = scene(3, iou_type)
    files({"truth.json": truth, "results.json": results})
    actual, reference = (api.COCO(annotation_file="truth.json") for api in (cocoapi, REAL))
    assert (actual.getImgIds(), actual.getCatIds()) == (reference.getImgIds(), reference.getCatIds())
    actual_results, reference_results = (coco.loadRes("results.json") for coco in (actual, reference))
    for result in reference_results.anns.values():
        result |= {"bbox": list(result["bbox"]), "iscrowd": 0}
    for result in actual_results.anns.values() if iou_type == "keypoints" else ():
        del result["segmentation"]  # The rectangle, which only we add there.
    for name in ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"):
        assert getattr(actual, name) == getattr(reference, name)
        assert getattr(actual_results, name) == getattr(reference_results, name)
    assert actual.loadAnns(np.int64(1)) == reference.loadAnns(1)
    assert actual.getAnnIds(catIds=actual.getCatIds()[0]) == reference.getAnnIds(catIds=reference.getCatIds()[0])
    if iou_type == "segm":
        assert np.array_equal(actual.annToMask(actual.anns[1]), reference.annToMask(reference.anns[1]))


def change_areas(evaluation):
    for coco in (evaluation.cocoGt, evaluation.cocoDt):
        for annotation in coco.dataset["annotations"][::2]:
            annotation["area"] = 5


def replace_annotation(evaluation):
    evaluation.cocoGt.anns[1] = evaluation.cocoGt.anns[1] | {"iscrowd": 1}


def assign_dataset(evaluation):
    results = evaluation.cocoDt
    results.dataset = results.dataset | {"annotations": results.dataset["annotations"][::2]}
    results.createIndex()


@pytest.mark.parametrize("change", [change_areas, replace_annotation, assign_dataset])
def test_changes_count_even_after_a_first_run(paths, change):
    actual, reference = (scored(api, *paths) for api in (cocoapi, REAL))
    before = reference.stats.tolist()
    for evaluation in (actual, reference):
        evaluation.checks = False
        change(evaluation)
    assert_same(finished(actual), finished(reference))
    assert reference.stats.tolist() != before


def test_changes_to_entries_and_to_eval_count(paths):
    actual, reference = (scored(api, *paths) for api in (cocoapi, REAL))
    for evaluation in (actual, reference):
        first, second, *_ = (index for index, entry in enumerate(evaluation.evalImgs) if entry and entry["gtIds"])
        evaluation.evalImgs[first] = None
    assert_same(finished(actual, evaluate=False), finished(reference, evaluate=False))
    for evaluation in (actual, reference):
        evaluation.evalImgs[second]["dtMatches"][:] = 0
        evaluation.evalImgs = pickle.loads(pickle.dumps(evaluation.evalImgs))
    assert_same(finished(actual, evaluate=False), finished(reference, evaluate=False))
    actual.eval["precision"][:] = 0.25
    actual.summarize()
    assert actual.stats[0] == 0.25


def test_files_may_go_once_they_are_loaded(paths):
    reference = scored(REAL, *paths)
    truth = COCO(Path(paths[0]))
    Path(paths[0]).write_text("{}")
    results = truth.loadRes(Path(paths[1]))
    Path(paths[1]).unlink()
    assert_same(finished(COCOeval(truth, results, "bbox")), reference)
    assert len(results.anns) == len(reference.cocoDt.anns)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_at_each_step(paths, clone):
    actual = clone(prepared(cocoapi, *paths))
    actual.evaluate()
    assert_same(clone(finished(clone(actual), evaluate=False)), scored(REAL, *paths))


def test_results_that_also_name_their_images(files):
    truth, results = street_scene(1, **SMALL)
    named = [row | {"file_name": f"other{row['image_id'] // 2}.jpg", "category_name": "x"} for row in results]
    files({"truth.json": truth, "results.json": named})
    assert_same(scored(cocoapi, "truth.json", "results.json"), scored(REAL, truth, results))


def test_the_objects_of_pycocotools_are_taken(paths):
    reference = scored(REAL, *paths)
    assert_same(finished(COCOeval(reference.cocoGt, reference.cocoDt, "bbox")), reference)


def test_overridden_steps_are_called(paths):
    def lenient(api):
        class Lenient(api.COCOeval):
            def _prepare(self):
                super()._prepare()
                next(iter(self._gts.values()))[0]["ignore"] = 1

            def computeIoU(self, imgId, catId):
                return np.sqrt(super().computeIoU(imgId, catId))

        truth = api.COCO(paths[0])
        return finished(Lenient(truth, truth.loadRes(paths[1]), "bbox"))

    assert_same(lenient(cocoapi), lenient(REAL))


def test_ids_of_zero_and_repeated_ids():
    truth, results = street_scene(2, **SMALL)
    reference = scored(REAL, truth, results)
    for annotation in truth["annotations"]:
        annotation["id"] %= 3
    actual = scored(cocoapi, truth, results)
    assert_same(actual, reference)
    actual.evalImgs = [entry and dict(entry) for entry in actual.evalImgs]
    assert_same(finished(actual, evaluate=False), reference)


def test_no_results_score_zero():
    assert scored(cocoapi, street_scene(2, **SMALL)[0], []).stats[[0, 8]].tolist() == [0, 0]


@pytest.mark.parametrize("limits", [[1, 10, 300], [300], [1, 300]])
def test_the_headline_without_100_among_the_limits(paths, limits):
    assert scored(cocoapi, *paths, maxDets=limits).stats[0] == scored(REAL, *paths).stats[0]  # No image has 100.


def test_keypoints_without_classes():
    truth, results = scene(6, "keypoints")
    actual = prepared(cocoapi, truth, results, "keypoints", useCats=0)
    actual.checks = False
    for records in (truth["annotations"], results):
        records[:] = [row | {"category_id": 50} for row in sorted(records, key=lambda row: row["category_id"])]
    reference = scored(REAL, truth, results, "keypoints", catIds=[50])
    assert_same(finished(actual), reference)
    assert_same(finished(actual), reference)  # pycocotools would have overwritten `catIds`.


def test_accumulating_a_part_of_what_was_evaluated(paths):
    part = {"imgIds": [3, 5, 6], "catIds": [2, 3, 9], "maxDets": [1, 2, 100]}
    actual = scored(cocoapi, *paths)
    vars(actual.params).update(part)
    assert_same(finished(actual, evaluate=False), scored(REAL, *paths, **part))


def test_recalls_in_any_order(paths):
    falling = scored(cocoapi, *paths, recThrs=np.linspace(0, 1, 101)[::-1])
    assert np.array_equal(falling.eval["precision"][:, ::-1], scored(REAL, *paths).eval["precision"])


MISREADINGS = {
    "misread-box-format": lambda results: [row | {"bbox": corners(row["bbox"])} for row in results],
    "misread-class-numbers": lambda results: [row | {"category_id": row["category_id"] - 1} for row in results],
    "doubled-rows": lambda results: [dict(row) for row in results * 2],
    "partial-detections": lambda results: [row for row in results if row["image_id"] <= 20],
}


@pytest.mark.parametrize("code", MISREADINGS)
def test_a_misread_raises_or_warns(code):
    truth, results = street_scene(3)
    results = MISREADINGS[code](results)
    evaluation = prepared(cocoapi, truth, results)
    assert code_of(finished, evaluation) == code
    with pytest.warns(detbench.MisreadWarning):
        warned = finished(COCOeval(evaluation.cocoGt, evaluation.cocoDt, "bbox", checks="warn"))
    assert_same(warned, scored(REAL, truth, results))


def test_batches_are_checked_together():
    truth, results = street_scene(3, images=40)
    ranks = [[[key] for key in range(1, 41)]]
    partial = MISREADINGS["partial-detections"](results)
    assert_same(batch_by_batch(cocoapi, COCO(truth), partial, "bbox", ranks), scored(REAL, truth, partial))
    scored(cocoapi, truth, partial, imgIds=range(1, 21))  # as the error advises
    wrong = MISREADINGS["misread-box-format"](results)
    assert code_of(batch_by_batch, cocoapi, COCO(truth), wrong, "bbox", ranks) == "misread-box-format"


@pytest.mark.parametrize("share", [0.5, 0.02])
def test_an_untrained_model_is_no_misread(share):
    truth, _ = street_scene(4, images=200)
    _, guesses = street_scene(5, images=200, recall=0, clutter=5)
    guesses += [row | {"bbox": [0, 0, 640, 480], "score": 0.01} for row in guesses]  # Clipping makes repeats.
    rng = np.random.default_rng(0)
    assert scored(cocoapi, truth, [row for row in guesses if rng.random() < share]).stats[0] < 0.01


def test_lvis_style_follows_the_lvis_metric(files):
    truth, results = street_scene(1, images=20, classes=3)
    add_lvis_lists(truth)
    files({"truth.json": truth, "results.json": results})
    objects = COCO("truth.json")
    evaluation = finished(cocoapi.COCOeval_faster(objects, objects.loadRes(results), "bbox", lvis_style=True))
    expected = detbench.evaluate("truth.json", "results.json", "lvis")["lvis"]
    figures = evaluation.stats_as_dict
    assert [figures[name] for name in ("AP_all", "APr", "APf")] == [expected[name] for name in ("AP", "APr", "APf")]
    assert code_of(getattr, evaluation, "evalImgs") == "bad-setting"


def test_bad_input(files):
    truth, results = street_scene(1, **SMALL)
    files({"cut.json": '{"images": [', "results.json": results})
    assert code_of(COCO, "cut.json") == code_of(COCO, "results.json") == "bad-file"
    assert code_of(COCO(truth).loadRes, [results[0] | {"image_id": 999}]) == "mismatch"
    for given in (np.zeros((2, 6)), {"a": 1}, [{"image_id": 1}], [1], [results[0] | {"bbox": [1, 2]}]):
        assert code_of(COCO(truth).loadRes, given) == "bad-arrays"
    assert code_of(scored, cocoapi, truth, [results[0] | {"score": np.nan}]) == "bad-arrays"
    assert code_of(scored, cocoapi, truth, results, "segm") == "bad-arrays"
    assert code_of(scored, cocoapi, *scene(2, "keypoints", points=5), "keypoints") == "sigmas-needed"
    assert code_of(COCOeval, iouType="box") == code_of(COCOeval, checks="no") == "bad-setting"
    for step in ("evaluate", "accumulate", "summarize"):
        assert code_of(getattr(COCOeval(indexed(cocoapi, truth)), step)) == "bad-setting"


@pytest.fixture
def install_undone(monkeypatch):
    """Undoes `install()` afterwards."""
    for name in ("coco", "cocoeval"):
        monkeypatch.setitem(sys.modules, f"pycocotools.{name}", getattr(pycocotools, name))
        monkeypatch.setattr(pycocotools, name, getattr(pycocotools, name))
    monkeypatch.setitem(sys.modules, "faster_coco_eval", None)  # as if it were not installed
    monkeypatch.setattr(COCOeval, "checks", True)


def test_install_leaves_crosscheck_the_real_one(paths, install_undone, monkeypatch):
    cocoapi.install(checks="warn")
    from faster_coco_eval import COCOeval_faster
    from pycocotools import coco, cocoeval

    assert (coco.COCO, cocoeval.COCOeval, COCOeval_faster.checks) == (COCO, COCOeval, "warn")
    for name in ("reference", "original"):
        monkeypatch.delitem(sys.modules, f"detbench_metrics.protocols.coco.{name}", raising=False)
    monkeypatch.setattr(COCO, "createIndex", None)
    monkeypatch.setattr(COCOeval, "evaluate", None)
    assert detbench.crosscheck(*paths).agrees


def test_the_examples_of_the_docs_run(install_undone, files, capsys):
    truth, results = street_scene(1, **SMALL)
    files({"instances_val.json": truth, "results.json": results})
    namespace = {}
    for block in re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/cocoapi.md").read_text("utf-8"), re.S | re.M):
        exec(block, namespace)
    output = capsys.readouterr().out
    assert scored(REAL, truth, results).printed in output
