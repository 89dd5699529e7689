"""Gives ground truth that has been joined already the ids and attributes that its reader was not asked for."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.hooks.registry import Registry
from detbench.read.load import read_dataset
from detbench.schema.catalogs import Images, look_up
from detbench.schema.dataset import Dataset
from detbench.schema.pair import Pair


def with_truth_attributes(pair: Pair, registry: Registry) -> Pair:
    truth = pair.truth
    if not truth.origin.has_reader or truth.origin.attributes:
        return pair
    fresh = read_dataset(replace(truth.origin, attributes=True), registry)
    rows = _rows_in(fresh, truth)
    extras = {name: column[rows] for name, column in fresh.extras.items()} | dict(truth.extras)
    positions = _images_in(fresh.images, truth.images)
    attributes = {name: _pick(column, positions) for name, column in fresh.images.attributes.items()}
    images = replace(truth.images, attributes=attributes | dict(truth.images.attributes))
    truth = replace(truth, extras=extras, images=images, origin=replace(truth.origin, attributes=True))
    return replace(pair, truth=truth, detections=replace(pair.detections, images=images))


def _rows_in(fresh: Dataset, truth: Dataset) -> Ints:
    """Where each of the ground truth's rows is among those just read."""
    rows = np.arange(len(truth))
    if fresh.places and truth.places and _place_keys(fresh) != _place_keys(truth):
        rows = look_up(_place_keys(fresh), _place_keys(truth))
    is_same = bool(((rows >= 0) & (rows < len(fresh))).all())
    if is_same and fresh.boxes.normalized == truth.boxes.normalized:
        is_same = np.array_equal(fresh.boxes.take(rows).to("xyxy"), truth.boxes.to("xyxy"), equal_nan=True)
    if not is_same:
        cause = "the dataset was read without its ids and attributes, and it or its files have changed since."
        remedy = "Evaluate again, with ground truth from load(..., attributes=True)."
        raise InputError(cause, "missing-shapes", place=truth.origin, remedy=remedy)
    return rows


def _place_keys(dataset: Dataset) -> list[int]:
    assert dataset.places is not None
    file = dataset.places.file.astype(np.int64)
    keys: list[int] = (file * 2**32 + np.asarray(dataset.places.number)).tolist()
    return keys


def _images_in(fresh: Images, images: Images) -> Ints:
    if fresh.ids is not None and images.ids is not None:
        return look_up(fresh.ids, images.ids)
    return look_up(fresh.keys, images.keys)


def _pick(column: NDArray[Any], positions: Ints) -> NDArray[Any]:
    """None for the position -1, which is an image that only the detections have."""
    if positions.min(initial=0) < 0:
        column = np.append(column.astype(object), np.array([None]))
    return column[positions]
