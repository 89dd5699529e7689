"""Takes the rows from each `Results` as it comes, so that a generator's pictures are never all in memory."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from detbench.hooks.helpers import Key, as_array, deferred, examples, quoted
from detbench.plugin import Dataset, InputError, Options, Source
from detbench_formats.shared.predictions import Part, image_key, joined, with_shapes_asked_for
from detbench_formats.ultralytics import is_results

HOW_TO_NAME = "Ultralytics has no names for arrays or a video's frames. Give a mapping: dict(zip(image_ids, results))."
shapes_of = deferred("detbench_formats.ultralytics.shapes:shapes_of")
at_image_size = deferred("detbench_formats.ultralytics.shapes:at_image_size")


def snapshot(value: Any) -> Dataset:
    parts = []
    sizes = []
    names = None
    for key, results in _by_image(value):
        if names is not None and results.names != names:
            raise InputError(f"{quoted(key)} has other classes than the first image.", remedy="Give one model's.")
        names = results.names
        parts.append(_part(key, results))
        sizes.append(results.orig_shape[::-1])
    if repeated := [key for key, uses in Counter(part.image for part in parts).items() if uses > 1]:
        raise InputError(f"several images are named {examples(repeated)}.", "name-clash", remedy=HOW_TO_NAME)
    return joined(parts, names, sizes, positional=True)


def read(whole: Dataset, source: Source, options: Options) -> Dataset:
    dataset = with_shapes_asked_for(whole, source.origin)
    if "mask" not in dataset.shapes:
        return dataset
    masks = at_image_size(dataset.shapes["mask"], dataset.images.known_sizes()[dataset.image])
    return replace(dataset, shapes={**dataset.shapes, "mask": masks})


def _by_image(value: Any) -> Iterator[tuple[Key, Any]]:
    is_named = isinstance(value, Mapping)
    for key, item in value.items() if is_named else enumerate([value] if is_results(value) else value):
        results = item[0] if is_named and isinstance(item, list) and len(item) == 1 else item
        if not is_results(results):
            cause = f"item {quoted(key)} is a {type(results).__name__}, not the Results of one image."
            raise InputError(cause, remedy="Give one Results an image.")
        yield image_key(key if is_named else results.path), results


def _part(key: Key, results: Any) -> Part:
    boxes = results.boxes if results.obb is None else results.obb
    if boxes is None:
        raise InputError(f"the Results of {quoted(key)} hold no boxes.", remedy="Use a model that detects objects.")
    rows = as_array(boxes.data, "boxes").astype(np.float64)  # The box, perhaps a track's id, the score and the class.
    has_shapes = len(rows) and any(shape is not None for shape in (results.obb, results.masks, results.keypoints))
    shapes = shapes_of(results, rows) if has_shapes else {}
    return Part(
        image=key,
        boxes=shapes["rotated"].enclosing().values if "rotated" in shapes else rows[:, :4],
        columns={"score": rows[:, -2], "label": rows[:, -1]},
        attributes={"track_id": rows[:, -3]} if boxes.is_track else {},
        shapes=shapes,
    )
