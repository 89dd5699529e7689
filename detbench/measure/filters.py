"""Applies the config's `filter` to a pair. Each image is treated on its own, so a cluster's shares can be too."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from detbench.base.arrays import Flags
from detbench.base.errors import InputError
from detbench.base.wording import unknown
from detbench.engine.suppression import survivors
from detbench.geometry.boxes import BoxOverlap
from detbench.geometry.overlap import Overlap
from detbench.schema.dataset import Dataset
from detbench.schema.filters import IN_REGION, Filter
from detbench.schema.pair import Pair
from detbench.schema.shapes import Shapes
from detbench.schema.task import Objects

REGION_COVER = 0.5  # A detection is in a region if this share of its box is.

_filtered: WeakKeyDictionary[Pair, dict[object, Pair]] = WeakKeyDictionary()  # Metrics share them, and so matches.


def filtered(pair: Pair, rules: Filter) -> Pair:
    known = _filtered.setdefault(pair, {})
    key = msgspec.structs.astuple(rules)
    if key not in known:
        known[key] = _apply(pair, rules)
    return known[key]


def _apply(pair: Pair, rules: Filter) -> Pair:
    is_region = _named_classes(pair, rules, "regions")
    is_kept = ~is_region & ~_named_classes(pair, rules, "skip")
    if rules.only is not None:
        is_kept &= _named_classes(pair, rules, "only")
    if not is_kept.any():
        raise InputError("no class is left.", "bad-setting", place="filter", remedy="Keep some.", setting="filter")
    regions = pair.truth.take(np.flatnonzero(is_region[pair.truth.label]))

    pair = _with_classes(pair, is_kept)
    detections = pair.detections
    if rules.min_score is not None:
        detections = detections.take(np.flatnonzero(pair.scores >= rules.min_score))
    if rules.nms is not None:
        detections = detections.take(np.flatnonzero(_survives_nms(detections, rules.nms)))
    if rules.classes("regions"):
        detections = replace(detections, extras={**detections.extras, IN_REGION: _in_region(detections, regions)})
    return replace(pair, detections=detections, filter=rules)


def _named_classes(pair: Pair, rules: Filter, option: str) -> Flags:
    """(classes,). A class goes by its name or, failing that, by the ground truth's id."""
    positions = {str(key): label for label, key in enumerate(pair.truth.classes.ids or ())}
    positions |= {name: label for label, name in enumerate(pair.class_names)}
    named = np.zeros(len(pair.class_names), dtype=np.bool_)
    for name in map(str, rules.classes(option)):
        if name not in positions:
            key = f"filter.{option}"
            raise InputError(unknown("class", name, pair.class_names), "bad-setting", place=key, setting=key)
        named[positions[name]] = True
    return named


def _with_classes(pair: Pair, is_kept: Flags) -> Pair:
    if is_kept.all():
        return pair
    kept = np.flatnonzero(is_kept).tolist()
    new_label = np.where(is_kept, np.cumsum(is_kept) - 1, -1)
    classes = pair.truth.classes.take(kept)
    return replace(
        pair,
        truth=pair.truth.reindexed("label", new_label, classes=classes),
        detections=pair.detections.reindexed("label", new_label, classes=classes),
        class_names=tuple(pair.class_names[label] for label in kept),
    )


def _survives_nms(detections: Dataset, threshold: float) -> Flags:
    """As detectors do it: on the boxes, also for masks and keypoints, unless the boxes are rotated."""
    shapes: Shapes = detections.boxes
    overlap: Overlap[Any] = BoxOverlap("corners")
    rotated = detections.shapes.get("rotated")
    if rotated is not None and not rotated.missing().any():
        from detbench.geometry.rotated import RotatedOverlap

        shapes = rotated
        overlap = RotatedOverlap()
    group = detections.image * len(detections.classes) + detections.label
    pairs = overlap.pairs(shapes, group, _as_objects(detections, shapes, are_regions=False), group, threshold)
    score = np.empty(0) if detections.score is None else detections.score
    return survivors(pairs.take(np.flatnonzero(pairs.overlap > threshold)), score)


def _in_region(detections: Dataset, regions: Dataset) -> Flags:
    objects = _as_objects(regions, regions.boxes, are_regions=True)
    pairs = BoxOverlap("corners").pairs(detections.boxes, detections.image, objects, regions.image, REGION_COVER)
    return np.bincount(pairs.detection, minlength=len(detections)) > 0


def _as_objects(dataset: Dataset, shapes: Shapes, are_regions: bool) -> Objects:
    flags = np.full(len(dataset), are_regions)
    return Objects(dataset.image, dataset.label, shapes, dataset.areas(), ignored=flags, reusable=flags, region=flags)
