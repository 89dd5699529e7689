"""Looks for misread input, once all the images are together. One batch would be too little to judge by."""

import warnings
from dataclasses import replace
from typing import Literal

import numpy as np

from detbench.base.errors import InputError, MisreadError
from detbench.base.wording import unknown
from detbench.check.pairing import align
from detbench.cocoapi.rules import coco_metric
from detbench.cocoapi.settings import ALL_CLASSES, Settings
from detbench.cocoapi.sides import Sides
from detbench.measure.metrics import check_for_metrics
from detbench.schema.catalogs import Classes, Images
from detbench.schema.dataset import Dataset

Checks = bool | Literal["warn"]
WAY_ON = 'If the input is right as it is, pass `checks="warn"` or `checks=False` to `COCOeval` or to `install`.'
PARTIAL_REMEDY = "Run the detector on the rest, or set `params.imgIds` to the images that it was run on."


def valid_checks(checks: Checks) -> Checks:
    if checks not in (True, False, "warn"):
        raise InputError(unknown("value of `checks`", checks, ["True", "False", "warn"]), code="bad-setting")
    return checks


def check(sides: Sides, settings: Settings, checks: Checks) -> None:
    if not checks or not len(sides.truth) or not len(sides.detections):
        return
    truth, detections = (_with_listed_classes(side, settings) for side in (sides.truth, sides.detections))
    if sides.may_be_partial:
        detections = _on_its_own_images(detections)
    try:
        # An untrained model may share no class with a few images.
        pair, _ = align(truth, detections, require_common_class=False)
        check_for_metrics(pair, [coco_metric(settings)])
    except InputError as error:
        remedy = PARTIAL_REMEDY if error.code == "partial-detections" else error.remedy
        misread = MisreadError(error.cause, error.code, place=error.place, remedy=remedy, setting=error.setting)
        misread.way_on = WAY_ON
        if checks != "warn":
            raise misread from None
        from detbench.api.evaluator import MisreadWarning

        warnings.warn(str(misread), MisreadWarning, stacklevel=3)


def _with_listed_classes(side: Dataset, settings: Settings) -> Dataset:
    """With the classes that its file would have."""
    if not settings.by_class:
        return replace(side, label=np.zeros_like(side.label), classes=Classes([ALL_CLASSES]))
    if side.score is None:
        listed = np.arange(len(side.classes))
        listed[len(settings.class_ids) :] = -1
        return side.reindexed("label", listed, classes=Classes(settings.class_ids))
    is_used = np.bincount(side.label, minlength=len(side.classes)) > 0
    used_ids = [side.classes.keys[label] for label in np.flatnonzero(is_used).tolist()]
    return side.reindexed("label", np.cumsum(is_used) - 1, classes=Classes(used_ids))


def _on_its_own_images(detections: Dataset) -> Dataset:
    """As a file of results has them: images without detections are not listed."""
    is_used = np.bincount(detections.image, minlength=len(detections.images)) > 0
    used_ids = [detections.images.keys[image] for image in np.flatnonzero(is_used).tolist()]
    return detections.reindexed("image", np.cumsum(is_used) - 1, images=Images(used_ids))
