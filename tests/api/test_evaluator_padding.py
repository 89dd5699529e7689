"""Targets whose boxes are fractions of a padded image, and sound ones that look alike. All the data is synthetic."""

import pickle

import numpy as np
import pytest

from detbench import Evaluator, InputError, MisreadWarning
from scenes import note_codes

CODE = "misread-padded-targets"
SIZES = np.array([(375, 500), (500, 375), (333, 500), (500, 333), (500, 500), (250, 500)])  # height and width
FRAMES = {
    "alone": lambda resized: (resized, resized),
    "batch": lambda resized: (resized, np.broadcast_to(resized.max(axis=0), resized.shape)),
    "both axes": lambda resized: (resized, np.full(resized.shape, 1600)),
    "stretched": lambda resized: (np.full(resized.shape, 640), np.full(resized.shape, 640)),
}
"""From the sizes after DETR's resizing: those of the images as the model gets them, without and with padding."""


def batch(rng, frame, model="good", noise=0.04, sizes=None):
    original = SIZES[rng.choice(len(SIZES), 4, replace=False)] if sizes is None else sizes
    scale = np.minimum(800 / original.min(axis=1), 1333 / original.max(axis=1))
    resized, padded = FRAMES[frame](np.round(original * scale[:, None]))

    def random_boxes(count):
        extent = rng.uniform(0.1, 0.7, (count, 2))
        return np.hstack([extent / 2 + rng.random((count, 2)) * (1 - extent), extent])

    predictions = []
    targets = []
    for orig_size, content, size in zip(original, resized, padded, strict=True):
        count = rng.integers(1, 7)
        boxes = random_boxes(count)
        labels = rng.integers(0, 3, count)
        stated = boxes * np.tile((content / size)[::-1], 2)
        targets.append({"boxes": stated, "class_labels": labels, "orig_size": orig_size, "size": size})
        seen = {"good": boxes, "fine-tuned": stated, "untrained": random_boxes(count)}[model]
        seen = seen + rng.normal(0, noise, seen.shape) * np.tile(seen[:, 2:], 2)
        pixels = np.vstack([seen, random_boxes(5)]) * np.tile(orig_size[::-1], 2)
        scores = [*rng.uniform(0.5, 1, count), *rng.uniform(0, 0.6, 5)]
        predictions.append({"boxes": pixels, "scores": scores, "labels": [*labels, *rng.integers(0, 3, 5)]})
    return predictions, targets


def filled(seed, frame, batches=2, checks=True, **scene):
    rng = np.random.default_rng(seed)
    evaluator = Evaluator(box_format="cxcywh", target_normalized=True, checks=checks)
    for _ in range(batches):
        evaluator.update(*batch(rng, frame, **scene))
    return evaluator


def code_of(evaluator):
    try:
        evaluator.compute()
    except InputError as error:
        return error.code
    return None


@pytest.mark.parametrize("frame", ["batch", "both axes"])
def test_padded_targets_stop_the_run(frame):
    assert {code_of(filled(seed, frame, batches=2 + seed % 5)) for seed in range(10)} == {CODE}


@pytest.mark.parametrize(
    ("frame", "model"),
    [("stretched", "good"), ("batch", "fine-tuned"), ("batch", "untrained"), ("stretched", "untrained")],
)
def test_sound_targets_get_their_score(frame, model):
    for seed in range(16):
        assert code_of(filled(seed, frame, 1 + seed % 3, model=model, noise=0.03 * (1 + seed % 4))) is None


def test_predictions_at_the_stretched_size_are_not_blamed_on_padding():
    evaluator = Evaluator(box_format="cxcywh", target_normalized=True)
    predictions, targets = batch(np.random.default_rng(0), "stretched", sizes=np.tile((480, 640), (12, 1)))
    evaluator.update([item | {"boxes": item["boxes"] * [1, 4 / 3, 1, 4 / 3]} for item in predictions], targets)
    assert code_of(evaluator) == "misread-input-size"


def test_checks_can_warn_or_be_off():
    unchecked = filled(0, "batch", checks=False).compute()
    with pytest.warns(MisreadWarning):
        warned = filled(0, "batch", checks="warn").compute()
    assert "looks-misread" in note_codes(warned)
    assert warned["coco"]["AP"] == unchecked["coco"]["AP"]


def test_padding_on_another_rank_is_found_after_a_good_fit():
    evaluator = filled(0, "alone", batches=12)
    assert code_of(evaluator) is None
    predictions, targets = batch(np.random.default_rng(1), "alone")
    evaluator.update(predictions, [target | {"size": None} for target in targets])
    evaluator.merge(pickle.loads(pickle.dumps(filled(2, "batch"))))
    assert code_of(evaluator) == CODE
