"""A metric that builds the engine's input by hand, as the docs of release 0.1 show, keeps working."""

import numpy as np
import pytest

from detbench import engine
from detbench.api.evaluate import read_pair
from detbench.hooks.registry import registry_with
from oracles import voc_ap
from scenes import as_datasets, corners, street_scene


def by_hand(truth, detections):
    never = np.zeros(len(truth), dtype=bool)
    objects = engine.Objects(
        truth.image, truth.label, truth.boxes, truth.areas(), ignored=never, reusable=never, region=never
    )
    protocol = engine.Protocol(
        thresholds=np.array([0.5]),
        overlap=engine.BoxOverlap("corners", padding=1.0),
        choice="best-overall",
        equal_overlaps="first",
        equal_scores="row",
        strict=False,
    )
    scored = engine.Detections(detections.image, detections.label, detections.boxes, detections.score)
    return engine.Task(objects, scored, 1, protocol)


def test_curves_and_verdicts_of_a_task_built_by_hand():
    truth, results = street_scene(0, classes=1)
    pair, _ = read_pair(*as_datasets(truth, results), registry_with(()), checks=False)
    task = by_hand(pair.truth, pair.detections)
    expected = voc_ap(
        [(record["image_id"], corners(record["bbox"]), False) for record in truth["annotations"]],
        [(record["image_id"], corners(record["bbox"]), record["score"]) for record in results],
        eleven_point=False,
    )
    assert engine.compute_curves(*task).area()[0, 0, 0] == pytest.approx(expected)

    matching = engine.compute_matching(*task)
    verdicts = matching.verdicts()
    assert matching.curves().recall().tolist() == [[[[verdicts.hit.sum() / len(truth["annotations"])]]]]
    assert (verdicts.hit == (verdicts.object >= 0)).all()
    assert (verdicts.false == ~verdicts.hit).all()
    curves = engine.curves_of(task.detections.label[matching.row], verdicts.hit, np.array([len(truth["annotations"])]))
    assert curves.area()[0, 0, 0] == pytest.approx(expected)
