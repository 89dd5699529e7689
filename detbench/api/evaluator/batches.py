"""Reads what `Evaluator.update` is given: torchmetrics' lists of per-image dicts, or predictions by image id."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from detbench.api.evaluator.attributes import Attributes, read_attributes
from detbench.api.evaluator.sides import PREDICTION_KEYS, TARGET_KEYS, BatchSide, Items, any_has, read_side, shapes_held
from detbench.base.arrays import Floats
from detbench.base.errors import InputError
from detbench.base.wording import examples, quoted
from detbench.schema.catalogs import LARGEST_NUMBER, Key
from detbench.schema.columns import as_array, float_column, key_column
from detbench.schema.geometries import BoxFormat

T = TypeVar("T")
Predictions = Items | Mapping[Any, Mapping[str, Any]]


class Coordinates(NamedTuple):
    """How one side gives its numbers."""

    box_format: BoxFormat
    normalized: bool


class Batch(NamedTuple):
    ids: list[Key | None]
    predictions: BatchSide
    targets: BatchSide | None
    """None where the ground truth was given beforehand."""
    sizes: Floats | None = None
    """(images, 2): width and height, NaN where unknown."""
    attributes: Sequence[Attributes] = ()
    """Of each image, if there are slices."""
    input_sizes: Floats | None = None
    """Like `sizes`, but as the model got the images: resized, and perhaps padded. Only for targets in fractions."""


class BatchReader(NamedTuple):
    predictions: Coordinates
    targets: Coordinates
    shapes: Collection[str]
    """Those that the metrics ask for."""
    attributes: Collection[str]
    """Those that the slices name."""

    def read_pair(self, predictions: Any, targets: Items) -> Batch:
        _require_items(predictions, "predictions")
        _require_items(targets, "targets")
        if len(predictions) != len(targets):
            cause = f"there are {len(predictions)} predictions for {len(targets)} targets."
            raise InputError(cause, remedy="Give one dict an image.")
        batch = self._read_predictions(predictions, range(len(predictions)))
        wanted = set(self.shapes)
        if not any_has(predictions, "boxes"):  # Their shape is then the default geometry.
            wanted |= shapes_held(predictions) & shapes_held(targets)

        def read(items: Items) -> Batch:
            side = read_side(items, TARGET_KEYS, wanted, self.targets.normalized)
            has_fractions = self.targets.normalized or self.predictions.normalized
            sizes = _read_sizes(items, "orig_size") if has_fractions or _has_polygons(batch.predictions, side) else None
            input_sizes = None
            if sizes is not None and self.targets.normalized:
                input_sizes = _read_sizes(items, "size")
                _rescale_areas(side, input_sizes, sizes)
            counted_items = zip(items, side.counts, strict=True) if self.attributes else ()
            attributes = [read_attributes(item, self.attributes, count) for item, count in counted_items]
            return Batch(_read_ids(items), batch.predictions, side, sizes, attributes, input_sizes)

        whole = _read_naming_faulty_image(read, targets, "targets", range(len(targets)))
        return whole._replace(ids=_agreed_ids(batch.ids, whole.ids))

    def read_by_id(self, predictions: Predictions) -> Batch:
        """A mapping from ids to predictions, or a list of predictions that each have an `image_id`."""
        remedy = "Pass {image_id: prediction}, or a list of predictions that each have an `image_id`."
        if not isinstance(predictions, Mapping):
            _require_items(predictions, "predictions")
            batch = self._read_predictions(predictions, range(len(predictions)))
            if None in batch.ids:
                raise InputError("`image_id` is missing.", place=f"predictions[{batch.ids.index(None)}]", remedy=remedy)
            return batch
        if not all(isinstance(item, Mapping) for item in predictions.values()):
            keys = examples(map(str, predictions))
            raise InputError(f"the predictions' keys, {keys}, lead to no dicts.", remedy=remedy)
        ids = list(map(_read_id, predictions))
        batch = self._read_predictions(list(predictions.values()), ids)
        if None in ids or any(stated not in (None, key) for stated, key in zip(batch.ids, ids, strict=True)):
            raise InputError("a key of the predictions is None, or is not its prediction's `image_id`.", remedy=remedy)
        return batch._replace(ids=ids)

    def _read_predictions(self, predictions: Items, places: Sequence[object]) -> Batch:
        def read(items: Items) -> Batch:
            side = read_side(items, PREDICTION_KEYS, self.shapes, self.predictions.normalized)
            return Batch(_read_ids(items), side, None)

        return _read_naming_faulty_image(read, predictions, "predictions", places)


def _require_items(items: object, name: str) -> None:
    if not isinstance(items, Sequence) or not all(issubclass(kind, Mapping) for kind in set(map(type, items))):
        raise InputError(f"{name} must be a list with one dict an image, not {quoted(items)}.")


def _read_naming_faulty_image(read: Callable[[Items], T], items: Items, name: str, places: Sequence[object]) -> T:
    """Reads all the images at once and, only if that fails, one by one, to name the one at fault."""
    try:
        return read(items)
    except InputError:
        for place, item in zip(places, items, strict=True):
            try:
                read([item])
            except InputError as error:
                raise InputError(error.cause, place=f"{name}[{place!r}]", remedy=error.remedy) from error
        raise


def _agreed_ids(prediction_ids: list[Key | None], target_ids: list[Key | None]) -> list[Key | None]:
    if prediction_ids == target_ids:
        return target_ids
    for index, ids in enumerate(zip(prediction_ids, target_ids, strict=True)):
        if None not in ids and ids[0] != ids[1]:
            cause = f"its `image_id` is not that of its predictions: {examples(ids)}."
            raise InputError(cause, place=f"targets[{index}]", remedy="Keep the lists in step.")
    return [fallback if key is None else key for fallback, key in zip(prediction_ids, target_ids, strict=True)]


def _read_ids(items: Items) -> list[Key | None]:
    return [_read_id(item.get("image_id")) for item in items]


def _read_id(image_id: Any) -> Key | None:
    if image_id is None or type(image_id) in (int, str):
        return image_id  # type: ignore[no-any-return]
    ids: list[Key] = key_column(as_array(image_id, "image_id").ravel(), "image_id").tolist()
    if len(ids) != 1:
        raise InputError(f"`image_id` must be one number or name, not {quoted(ids)}.")
    return ids[0]


def _has_polygons(*sides: BatchSide) -> bool:
    return any("mask" in side.shapes and len(side.shapes["mask"].arrays()["points"]) for side in sides)


def _read_sizes(items: Items, key: str) -> Floats | None:
    """They come as height and width, as in torch, and go as width and height."""
    sizes = np.full((len(items), 2), np.nan)
    for image, item in enumerate(items):
        if item.get(key) is not None:
            size = float_column(as_array(item[key], key).ravel(), key)
            if len(size) != 2 or not ((size > 0) & (size < LARGEST_NUMBER)).all():
                raise InputError(f"`{key}` must be the image's height and width, not {quoted(size.tolist())}.")
            sizes[image] = size[::-1]
    return None if np.isnan(sizes).all() else sizes


def _rescale_areas(targets: BatchSide, resized: Floats | None, original: Floats) -> None:
    """DETR's targets have fractions for boxes, but their areas are in pixels of the resized image."""
    if resized is not None:
        scale = np.nan_to_num(original.prod(axis=1) / resized.prod(axis=1), nan=1)
        targets.columns["area"] *= np.repeat(scale, targets.counts)
