"""Looks for misread input, once all the images are together. One batch would be too little to judge by."""

import warnings
from dataclasses import replace
from itertools import compress

import numpy as np

from detbench.api.misread import Checks, MisreadWarning
from detbench.base.arrays import Ints
from detbench.base.errors import InputError, MisreadError
from detbench.check.pairing import align
from detbench.cocoapi.rules import coco_metric
from detbench.cocoapi.settings import ALL_CLASSES, Settings
from detbench.cocoapi.sides import Sides
from detbench.measure.metrics import check_for_metrics
from detbench.schema.catalogs import Classes, Images, Key
from detbench.schema.dataset import Dataset

WAY_ON = 'If the input is right as it is, pass `checks="warn"` or `checks=False` to `COCOeval` or to `install`.'
PARTIAL_REMEDY = "Run the detector on the rest, or set `params.imgIds` to the images that it was run on."


def check(sides: Sides, settings: Settings, checks: Checks) -> None:
    if not checks or not len(sides.truth) or not len(sides.detections):
        return
    truth, detections = (_with_listed_classes(side, settings) for side in (sides.truth, sides.detections))
    if sides.may_be_partial:  # A file of results does not list the images without detections.
        new_position, used_ids = _in_use(detections.image, detections.images)
        detections = detections.reindexed("image", new_position, images=Images(used_ids))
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
        warnings.warn(str(misread), MisreadWarning, stacklevel=3)


def _with_listed_classes(side: Dataset, settings: Settings) -> Dataset:
    """With the classes that its file would have."""
    if not settings.by_class:
        return replace(side, label=np.zeros_like(side.label), classes=Classes([ALL_CLASSES]))
    if side.score is None:
        listed = np.arange(len(side.classes))
        listed[len(settings.class_ids) :] = -1
        return side.reindexed("label", listed, classes=Classes(settings.class_ids))
    new_position, used_ids = _in_use(side.label, side.classes)
    return side.reindexed("label", new_position, classes=Classes(used_ids))


def _in_use(column: Ints, catalog: Images | Classes) -> tuple[Ints, list[Key]]:
    """Each entry's position among those that the column points to, and their ids."""
    is_used = np.bincount(column, minlength=len(catalog)) > 0
    return np.cumsum(is_used) - 1, list(compress(catalog.keys, is_used))
