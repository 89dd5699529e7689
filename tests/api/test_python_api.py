"""Dataset.from_arrays, Evaluator and results."""

import copy
import pickle

import numpy as np
import pytest

import detbench
from detbench import Dataset, Evaluator, InputError, MisreadWarning
from oracles import pycocotools_figures
from scenes import as_datasets, awkward_scene, note_codes, street_scene

METRICS = ["coco", "voc07", "voc12"]


def per_image(truth, results, ids=True):
    """torchmetrics' form, as (prediction, target) for each image."""

    def columns(records, image, **keys):
        on_image = [record for record in records if record["image_id"] == image]
        return {
            name: [record.get(key, 0) for record in on_image]
            for name, key in {"boxes": "bbox", "labels": "category_id", **keys}.items()
        }

    return [
        (
            columns(results, image, scores="score"),
            columns(truth["annotations"], image, iscrowd="iscrowd", area="area", difficult="difficult")
            | ({"image_id": image} if ids else {}),
        )
        for image in sorted(listed["id"] for listed in truth["images"])
    ]


def evaluator_with(images, metrics=METRICS, batch=1000, **options):
    evaluator = Evaluator(metrics, box_format="xywh", checks=False, **options)
    for start in range(0, len(images), batch):
        evaluator.update(*map(list, zip(*images[start : start + batch], strict=True)))
    return evaluator


@pytest.mark.parametrize("seed", range(25))
def test_any_split_between_ranks_gives_the_same_bits(seed):
    rng = np.random.default_rng(seed)
    truth, results = awkward_scene(seed) if seed % 2 else street_scene(seed, images=23)
    images = per_image(truth, results)
    whole = evaluator_with(images).compute()
    assert list(whole["coco"].values()) == pycocotools_figures(truth, results)
    assert evaluator_with(per_image(truth, results, ids=False), batch=2).compute().metrics == whole.metrics

    shuffled = [images[index] for index in rng.permutation(len(images))]
    padded = shuffled + shuffled[:2]  # As a distributed sampler pads its last batch.
    first, *others = (pickle.loads(pickle.dumps(evaluator_with(padded[rank::3], batch=rank + 1))) for rank in range(3))
    assert first.merge(*others).compute().to_dict() == whole.to_dict()


def test_a_repeated_id_with_other_targets_adds_nothing():
    images = per_image(*street_scene(0, images=4))
    evaluator = evaluator_with(images[:2])
    before = evaluator.compute()
    clash = (images[3][0], images[3][1] | {"image_id": np.array([1])})
    with pytest.raises(InputError, match="image_id 1 came twice with different targets"):
        evaluator.update(*zip(images[2], clash, strict=True))
    with pytest.raises(InputError, match="different targets"):
        evaluator.merge(evaluator_with([clash]))
    assert evaluator.compute() == before


def test_a_repeat_with_other_predictions_counts_once_whatever_the_order():
    images = per_image(*street_scene(0, images=4))
    again = (images[1][0], images[0][1])
    result = evaluator_with([*images, again]).compute()
    assert result == evaluator_with([again, *images]).compute()
    assert note_codes(result)["repeated-images-differ"] == 1


def test_update_copies_and_reset_forgets():
    images = [
        tuple({key: np.array(value) for key, value in side.items()} for side in pair)
        for pair in per_image(*street_scene(0, 5))
    ]
    evaluator = evaluator_with(images)
    expected = evaluator_with(copy.deepcopy(images)).compute()
    for pair in images:
        for column in (*pair[0].values(), *pair[1].values()):
            column[...] = 0
    assert evaluator.compute() == expected
    evaluator.reset()
    with pytest.raises(InputError, match="no images"):
        evaluator.compute()


PREDICTION = {"boxes": [[0, 0, 10, 10]], "scores": [0.5], "labels": [1]}
TARGET = {"boxes": [[0, 0, 10, 10]], "labels": [1]}


@pytest.mark.parametrize(
    ("predictions", "targets", "message"),
    [
        ([TARGET], [PREDICTION], r"predictions\[0\]: `scores` is missing.*Predictions come first"),
        (PREDICTION, TARGET, "one dict an image"),
        ([PREDICTION] * 2, [TARGET], "2 predictions for 1 targets"),
        ([PREDICTION], [TARGET | {"labels": [1, 2]}], r"targets\[0\]: it has 1 box but 2 label values"),
        ([PREDICTION | {"boxes": [[0, 0, 1, 1, 0.5]]}], [TARGET], r"shape \(n, 4\), not \(1, 5\)"),
        ([PREDICTION | {"scores": [np.nan]}], [TARGET], "NaN or infinite"),
        ([PREDICTION | {"labels": [0.5]}], [TARGET], "whole numbers"),
        ([PREDICTION] * 2, [TARGET, TARGET | {"image_id": 1}], "for all or for none"),
        ([PREDICTION | {"image_id": 2}], [TARGET | {"image_id": 1}], "in step"),
    ],
)
def test_bad_batches(predictions, targets, message):
    with pytest.raises(InputError, match=message):
        Evaluator().update(predictions, targets)


def test_settings_are_checked_early_and_must_match_to_merge():
    with pytest.raises(InputError, match="Did you mean 'coco'"):
        Evaluator(["cocoa"])
    with pytest.raises(InputError, match="different settings"):
        Evaluator().merge(Evaluator(box_format="xywh"))


@pytest.mark.parametrize("classes", [1, 5])
def test_an_untrained_model_scores_zero_but_a_misread_one_raises(classes):
    evaluator = Evaluator(classes=["cat", "dog", "owl"])
    evaluator.update([PREDICTION | {"labels": [2]}], [TARGET])
    assert evaluator.compute()["coco"].per_class["dog"]["AP"] == 0

    truth, results = street_scene(0, classes=classes)
    evaluator = Evaluator(box_format="xywh")
    shifted = [record | {"category_id": record["category_id"] - 1} for record in results]
    evaluator.update(*zip(*per_image(truth, shifted), strict=True))
    with pytest.raises(InputError) as caught:
        evaluator.compute()
    assert caught.value.code == "misread-class-numbers"


def test_an_evaluator_that_has_fitted_well_is_not_checked_again():
    truth, results = street_scene(0)
    shifted = [record | {"category_id": record["category_id"] - 1} for record in results]
    evaluator = Evaluator(box_format="xywh")
    evaluator.update(*zip(*per_image(truth, results), strict=True))
    evaluator.compute()
    evaluator.reset()
    evaluator.update(*zip(*per_image(truth, shifted), strict=True))
    assert evaluator.compute()["coco"]["AP"] == pycocotools_figures(truth, shifted)[0]


def test_real_torch_tensors():
    torch = pytest.importorskip("torch")
    images = per_image(*street_scene(0, images=6))
    for dtype in (torch.bfloat16, torch.float16, torch.float32):

        def tensor(key, value, dtype=dtype):
            return (
                torch.tensor(value, dtype=dtype, requires_grad=True)
                if key in ("boxes", "scores")
                else torch.tensor(value)
            )

        tensors = [tuple({key: tensor(key, value) for key, value in side.items()} for side in pair) for pair in images]
        lists = [tuple({key: value.tolist() for key, value in side.items()} for side in pair) for pair in tensors]
        tensors[0][0]["boxes"] = list(tensors[0][0]["boxes"])
        assert evaluator_with(tensors).compute() == evaluator_with(lists).compute()


ARRAYS = {"image": [1, 2], "label": [0, 1], "boxes": [[0, 0, 5, 5], [1, 1, 5, 5]], "box_format": "xyxy"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": [1]}, r"`score` has the shape \(1,\)"),
        ({"boxes": [[0, 0, 5, 5], [1]]}, "not a regular array"),
        ({"boxes": [[0, 0, 5, 5], [1, np.inf, 5, 5]]}, r"row 1 \(image 2\): the box .* finite"),
        ({"image": [1, None]}, "holds None"),
        ({"all_images": [1]}, "`image` holds 2, which `all_images` lacks"),
        ({"all_images": [1, 2, 1]}, "more than once"),
        ({"classes": ["cat"]}, "`label` holds 1, which `classes` lacks"),
        ({"box_format": "xyhw"}, "Did you mean 'xywh'"),
    ],
)
def test_bad_arrays(change, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_arrays(**ARRAYS | change)


def test_from_arrays_copies_and_takes_sparse_ids():
    boxes = np.array(ARRAYS["boxes"], dtype=float)
    image = np.array([20180000001.0, 3])
    dataset = Dataset.from_arrays(**ARRAYS | {"boxes": boxes, "image": image})
    boxes[:] = 0
    assert dataset.boxes.values.tolist() == ARRAYS["boxes"]
    assert [dataset.images.ids[position] for position in dataset.image] == [20180000001, 3]


def test_results(capsys):
    truth, results = street_scene(0)
    truth["categories"][0]["name"] = "<script>"
    result = detbench.evaluate(*as_datasets(truth, results), ["voc07", {"coco": {"iou": np.array([0.5])}}])
    assert capsys.readouterr() == ("", "")
    expected = pycocotools_figures(truth, results)[1]
    flat = result.flatten(prefix="val/", separator="/")
    assert flat["val/coco/AP"] == expected
    assert "val/coco/AP75" not in flat
    assert {type(value) for value in flat.values()} == {float}
    assert "voc07.per_class.class2.AP" in result.flatten(per_class=True)
    html = result._repr_html_()
    assert f"<td>{expected:.4f}</td>" in html
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    assert pickle.loads(pickle.dumps(result)) == result


def relabelled(predicted, true, images=30, score=0.9):
    evaluator = Evaluator()
    for number in range(images):
        prediction = PREDICTION | {"labels": [predicted[number % 2]], "scores": [score]}
        image_id = f"{number // 2}.{'jpg' if number % 2 else 'png'}"
        evaluator.update([prediction], [TARGET | {"labels": [true[number % 2]], "image_id": image_id}])
    return evaluator.compute()


def test_the_evaluator_joins_classes_as_evaluate_does():
    assert relabelled(["Cat", "dog"], ["cat", "dog"])["coco"]["AR100"] == 1
    for predicted, true, code in [
        (["airplane", "dog"], ["aeroplane", "dog"], "misread-class-name"),
        ([5, 5], [1, 1], "misread-class-name"),
        ([1, 0], [0, 1], "misread-class-order"),
    ]:
        with pytest.raises(InputError) as caught:
            relabelled(predicted, true)
        assert caught.value.code == code
    with pytest.raises(InputError, match="bare numbers"):
        relabelled([0, 1], ["cat", "dog"])


def test_a_new_class_head_on_good_boxes_gets_its_score():
    assert relabelled([1, 0], [0, 1], score=0.51)["coco"]["AP"] == 0
    result = relabelled([5, 5], [1, 1], score=0.2)
    assert (result["coco"]["AP"], note_codes(result)) == (0, {"unknown-classes": 1})


def test_labels_outside_the_classes_fail_at_once():
    with pytest.raises(InputError, match="labels 1, which `classes` lacks"):
        Evaluator(classes=["cat"]).update([PREDICTION], [TARGET])


def test_digits_as_text_are_class_numbers_and_datasets_stay_writable():
    truth = Dataset.from_arrays(**ARRAYS)
    detections = Dataset.from_arrays(**ARRAYS | {"label": ["0", "1"], "score": [1, 1]})
    assert detbench.evaluate(truth, detections, "voc12")["voc12"]["mAP"] == 1
    assert detections.score.flags.writeable


@pytest.mark.parametrize("stated", ["xyxy", "yxyx"])
def test_with_warn_a_wrong_box_format_never_ends_a_training_run(stated):
    """Both pair hold xywh. Read as corners, most objects are inside out."""
    truth, results = street_scene(0)
    evaluator = Evaluator(box_format=stated, checks="warn")
    evaluator.update(*zip(*per_image(truth, results), strict=True))
    with pytest.warns(MisreadWarning, match="box_format"):
        assert "looks-misread" in note_codes(evaluator.compute())


def test_attributes_follow_their_rows_and_images():
    truth = Dataset.from_arrays(
        image=[2, 1],
        label=[0, 0],
        boxes=[[0, 0, 5, 5]] * 2,
        box_format="xywh",
        all_images=[2, 1],
        attributes={"occluded": [True, False], "pose": ["left", None]},
        image_attributes={"weather": ["rain", "sun"]},
    )
    second = truth.take(np.array([1]))
    assert {name: column.tolist() for name, column in second.extras.items()} == {"occluded": [False], "pose": [None]}
    assert truth.images.take([1]).attributes["weather"].tolist() == ["sun"]
    with pytest.raises(InputError) as caught:
        Dataset.from_arrays(**ARRAYS, attributes={"pose": ["left"]})
    assert caught.value.code == "bad-arrays"
