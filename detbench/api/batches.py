"""Turns torchmetrics' lists of per-image dicts into columns, a batch at a time."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.errors import InputError
from detbench.base.wording import counted, examples, quoted
from detbench.schema.catalogs import Key
from detbench.schema.columns import as_array, flag_column, float_column, key_column

Items = Sequence[Mapping[str, Any]]
PREDICTION_KEYS = {"boxes": "boxes", "labels": "label", "scores": "score"}
TARGET_KEYS = {"boxes": "boxes", "labels": "label", "area": "area", "iscrowd": "crowd", "difficult": "difficult"}
"""The keys of each side, and the names under which `Dataset.from_arrays` takes them."""
WHERE_ABSENT = {"area": np.nan, "iscrowd": False, "difficult": False}


class BatchSide(NamedTuple):
    """The predictions or the targets of several images."""

    counts: list[int]  # each image's rows
    columns: dict[str, NDArray[Any]]

    def content(self, image: int) -> list[str]:
        start = sum(self.counts[:image])
        return [repr(column[start : start + self.counts[image]].tolist()) for column in self.columns.values()]


class Batch(NamedTuple):
    ids: list[Key | None]
    predictions: BatchSide
    targets: BatchSide


def read_batch(predictions: Items, targets: Items) -> Batch:
    for name, items in (("predictions", predictions), ("targets", targets)):
        if not isinstance(items, Sequence) or not all(issubclass(kind, Mapping) for kind in set(map(type, items))):
            raise InputError(f"{name} must be a list with one dict an image, not {quoted(items)}.")
    if len(predictions) != len(targets):
        raise InputError(
            f"there are {len(predictions)} predictions for {len(targets)} targets.", remedy="Give one dict an image."
        )
    detections, prediction_ids = _read_or_name_culprit(predictions, "predictions", PREDICTION_KEYS)
    truth, ids = _read_or_name_culprit(targets, "targets", TARGET_KEYS)
    if prediction_ids != ids:
        for index, both in enumerate(zip(prediction_ids, ids, strict=True)):
            if len(set(both) - {None}) > 1:
                raise InputError(
                    f"its `image_id` is not that of its predictions: {examples(both)}.",
                    place=f"targets[{index}]",
                    remedy="Keep the lists in step.",
                )
        ids = [fallback if key is None else key for fallback, key in zip(prediction_ids, ids, strict=True)]
    return Batch(ids, detections, truth)


def join_sides(sides: Sequence[BatchSide]) -> BatchSide:
    columns = {name: _joined([side.columns[name] for side in sides]) for name in sides[0].columns}
    return BatchSide([count for side in sides for count in side.counts], columns)


def _read_or_name_culprit(items: Items, name: str, keys: dict[str, str]) -> tuple[BatchSide, list[Key | None]]:
    """Reads all the images at once and, only if that fails, one by one, to name the one at fault."""
    try:
        return _read_side(items, keys), list(map(_read_id, items))
    except InputError:
        for index, item in enumerate(items):
            try:
                _read_side([item], keys), _read_id(item)
            except InputError as error:
                raise InputError(error.cause, place=f"{name}[{index}]", remedy=error.remedy) from error
        raise


def _read_id(item: Mapping[str, Any]) -> Key | None:
    image_id = item.get("image_id")
    if image_id is None or type(image_id) in (int, str):
        return image_id
    ids: list[Key] = key_column(as_array(image_id, "image_id").ravel(), "image_id").tolist()
    if len(ids) != 1:
        raise InputError(f"`image_id` must be one number or name, not {quoted(ids)}.")
    return ids[0]


def _read_side(items: Items, keys: dict[str, str]) -> BatchSide:
    counts: list[int] = []
    columns = {}
    for key, name in keys.items():
        values = [item.get(key) for item in items]
        if absent := [image for image, value in enumerate(values) if value is None]:
            if key not in WHERE_ABSENT:
                hint = " Predictions come first, then targets." if key == "scores" else ""
                raise InputError(f"`{key}` is missing; it has {examples(items[absent[0]], limit=8)}.{hint}")
            if len(absent) == len(items):
                columns[name] = np.full(sum(counts), WHERE_ABSENT[key])
                continue
            for image in absent:
                values[image] = np.full(counts[image], WHERE_ABSENT[key])
        arrays = values if set(map(type, values)) == {np.ndarray} else [as_array(value, key) for value in values]
        columns[name], lengths = _column(arrays, key)
        counts = counts or lengths
        if lengths != counts:
            raise InputError(f"it has {counted(sum(counts), 'box')} but {counted(sum(lengths), f'{name} value')}.")
        if key in ("boxes", "scores") and not np.isfinite(columns[name]).all():
            raise InputError(f"a {name.removesuffix('es')} is NaN or infinite. Has the model diverged?")
    return BatchSide(counts, columns)


def _column(arrays: list[Any], key: str) -> tuple[NDArray[Any], list[int]]:
    """A copy of the images' values in one column, and how many rows each gave."""
    try:
        joined = _joined(arrays)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{key}` differs in shape or type from image to image: {error}") from error
    if key == "labels":
        column = key_column(joined, key)
    elif key in ("iscrowd", "difficult"):
        column = flag_column(joined, key)
    else:
        column = float_column(joined, key, width=4 if key == "boxes" else None, copy=False)
    return column, [array.size // (4 if key == "boxes" else 1) for array in arrays]


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    """Empty arrays come in all shapes and types, and are left out."""
    filled = [array for array in arrays if array.size] or arrays[:1] or [np.empty(0)]
    return np.concatenate(filled) if len(filled) > 1 else filled[0].copy()
