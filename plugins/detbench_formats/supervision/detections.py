"""Takes the rows of `Detections`. No image is opened."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from detbench.hooks.helpers import Key, deferred, quoted
from detbench.plugin import Dataset, InputError, Options, Source
from detbench_formats.shared.predictions import Part, image_key, joined, with_shapes_asked_for
from detbench_formats.supervision import is_dataset, is_detections

IMAGE_KEYS = ("file_name", "filename", "image_name", "image_path", "image_id", "image", "path")
COLUMN_OF_KEY = {"area": "area", "iscrowd": "crowd"}
CLASS_NAME = "class_name"
CORNERS = "xyxyxyxy"
shapes_from = deferred("detbench.hooks.shapes:shapes_from")


def snapshot(value: Any) -> Dataset:
    if is_dataset(value):
        parts = [_part(image_key(path), value.annotations[path]) for path in value.image_paths]
        return joined(parts, dict(enumerate(value.classes)), positional=True)
    parts = []
    named: set[tuple[int, str]] = set()
    has_all_names = True
    lists_every_image = True
    for image, detections in _with_images(value):
        parts.append(_part(image, detections))
        lists_every_image &= isinstance(image, int | str)
        if CLASS_NAME in detections.data and detections.class_id is not None:
            names = np.asarray(detections.data[CLASS_NAME]).tolist()
            named.update(zip(detections.class_id.tolist(), names, strict=True))
        elif len(detections):
            has_all_names = False
    dataset = joined(parts, _class_names(named) if has_all_names and named else None)
    return replace(dataset, images=replace(dataset.images, complete=lists_every_image))


def read(whole: Dataset, source: Source, options: Options) -> Dataset:
    dataset = with_shapes_asked_for(whole, source.origin)
    # Detections.empty() has a column of scores, in ground truth too.
    return replace(dataset, score=None) if not len(dataset) and source.origin.role == "ground_truth" else dataset


def _with_images(value: Any) -> Iterator[tuple[Key | list[Key], Any]]:
    is_named = isinstance(value, Mapping)
    for key, detections in value.items() if is_named else enumerate([value] if is_detections(value) else value):
        if not is_detections(detections):
            cause = f"item {quoted(key)} is a {type(detections).__name__}, not Detections."
            raise InputError(cause, remedy="Give Detections.empty() for an image without boxes.")
        yield image_key(key) if is_named else _stated_image(detections, key), detections


def _stated_image(detections: Any, number: int) -> Key | list[Key]:
    """`metadata` names the image of all the rows, and `data` that of each."""
    for key in IMAGE_KEYS:
        if key in detections.metadata and np.ndim(detections.metadata[key]) == 0:
            return image_key(detections.metadata[key])
        if key in detections.data and np.ndim(detections.data[key]) == 1:
            return list(map(image_key, np.asarray(detections.data[key]).tolist()))
    if not len(detections):
        return []
    remedy = 'Give a mapping, dict(zip(images, detections)), or set "file_name" or "image_id" in each one\'s metadata.'
    raise InputError(f"item {number} does not say which image it is of.", remedy=remedy)


def _part(image: Key | list[Key], detections: Any) -> Part:
    data = detections.data
    flat = {key: column for key, values in data.items() if (column := _flat(values)) is not None}
    label = flat.get(CLASS_NAME) if detections.class_id is None else detections.class_id
    columns = {"label": label, "score": detections.confidence}
    columns |= {name: flat.get(key) for key, name in COLUMN_OF_KEY.items()}
    attributes = {key: column for key, column in flat.items() if key not in (*IMAGE_KEYS, *COLUMN_OF_KEY, CLASS_NAME)}
    if detections.tracker_id is not None:
        attributes["track_id"] = detections.tracker_id
    shapes = {}
    if len(detections) and (detections.mask is not None or CORNERS in data):
        masks = None if detections.mask is None else np.asarray(detections.mask)[:, None]
        shapes = shapes_from({"mask": masks, "rotated": data.get(CORNERS)})
    return Part(image, detections.xyxy, columns, attributes, shapes)


def _flat(values: Any) -> Any:
    """The column, if it has one number or text a row."""
    is_flat = getattr(values, "ndim", 0) == 1 and values.dtype != object
    return np.asarray(values) if is_flat or all(value is None or np.isscalar(value) for value in values) else None


def _class_names(named: set[tuple[int, str]]) -> dict[int, str]:
    names: dict[int, str] = {}
    for class_id, name in sorted(named):
        if names.setdefault(class_id, name) != name:
            cause = f"the class_id {class_id} has the names {quoted(names[class_id])} and {quoted(name)}."
            raise InputError(cause, "name-clash", remedy="Give each class its own id, or set class_id to None.")
    return names
