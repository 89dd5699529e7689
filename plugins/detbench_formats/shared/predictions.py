"""Joins what a library holds for each image into one dataset."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from detbench.hooks.helpers import IN_WORDS, Floats, Ints, Key, Origin, examples
from detbench.plugin import Dataset, Images, InputError


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows, as a rule those of one image."""

    image: Key | Sequence[Key]
    """For all the rows, or for each."""
    boxes: Floats  # (rows, 4), xyxy
    columns: Mapping[str, Any]
    """`label` and `score`, and perhaps `area` and `crowd`. None stands for a column that is absent."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    shapes: Mapping[str, Any] = field(default_factory=dict)


def image_key(key: Any) -> Key:
    if isinstance(key, str | os.PathLike):
        return str(key)
    if isinstance(key, Integral):
        return int(key)
    raise InputError(f"an image is named by a {type(key).__name__}.", remedy="Use its id or its file's name.")


def joined(
    parts: Sequence[Part], classes: Mapping[int, str] | None, sizes: Any = None, positional: bool = False
) -> Dataset:
    """With every shape. `sizes` has a width and height for each part, if each is one image."""
    keys = list(dict.fromkeys(key for part in parts for key in _image_keys(part)))
    position_of = {key: position for position, key in enumerate(keys)}
    filled = [part for part in parts if len(part.boxes)]
    image = [_positions(part, position_of) for part in filled]
    if filled:
        columns = {name: _whole_column(name, filled) for name in ("label", "score", "area", "crowd")}
    else:
        has_scores = any(part.columns.get("score") is not None for part in parts)
        columns = {"label": [], "score": [] if has_scores else None}
    attributes = dict.fromkeys(name for part in filled for name in part.attributes)
    dataset = Dataset.from_arrays(
        image=np.concatenate([np.empty(0, np.int64), *image]),
        boxes=np.concatenate([np.empty((0, 4)), *(part.boxes for part in filled)]),
        box_format="xyxy",
        classes=classes,
        all_images=np.arange(len(keys)),
        image_sizes=sizes,
        attributes={name: _attribute(name, filled) for name in attributes},
        **columns,
    )
    kinds = dict.fromkeys(kind for part in filled for kind in part.shapes)
    shapes = {kind: _whole_shapes(kind, filled) for kind in kinds}
    images = replace(_images(keys), sizes=dataset.images.sizes)
    catalog = replace(dataset.classes, positional=True) if positional else dataset.classes
    return replace(dataset, images=images, classes=catalog, shapes=shapes, boxes_derived="rotated" in shapes)


def with_shapes_asked_for(dataset: Dataset, origin: Origin) -> Dataset:
    """The other shapes are counted as unread, as a file's are."""
    kept = {kind: column for kind, column in dataset.shapes.items() if dataset.boxes_derived or kind in origin.shapes}
    unread = {
        IN_WORDS[kind]: int((~column.missing()).sum()) for kind, column in dataset.shapes.items() if kind not in kept
    }
    return replace(dataset, shapes=kept, unread=unread)


def _image_keys(part: Part) -> Sequence[Key]:
    return [part.image] if isinstance(part.image, int | str) else part.image


def _positions(part: Part, position_of: Mapping[Key, int]) -> Ints:
    if isinstance(part.image, int | str):
        return np.full(len(part.boxes), position_of[part.image])
    return np.array([position_of[key] for key in part.image])


def _images(keys: list[Key]) -> Images:
    """Absolute paths are named from their common folder on, as a dataset's own files name them."""
    names = [key for key in keys if isinstance(key, str)]
    if not names or len(names) < len(keys):
        return Images(ids=keys, complete=True)
    files = [Path(name) if os.path.isfile(name) else None for name in names]
    if all(map(os.path.isabs, names)):
        start = len(os.path.dirname(os.path.commonprefix(names)))  # noqa: RUF071 (commonpath fails across drives)
        names = [name[start:].replace(os.sep, "/").lstrip("/") for name in names]
    return Images(names=names, files=files if any(files) else None, complete=True)


def _require_in_all(what: str, columns: Sequence[object], parts: Sequence[Part]) -> None:
    if lacking := [_image_keys(part)[0] for part, column in zip(parts, columns, strict=True) if column is None]:
        raise InputError(f"the boxes of {examples(lacking)} have no {what}.", remedy="Give that for every box.")


def _whole_column(name: str, parts: Sequence[Part]) -> Any:
    columns: list[Any] = [part.columns.get(name) for part in parts]
    if name != "label" and all(column is None for column in columns):
        return None
    _require_in_all("class" if name == "label" else name, columns, parts)
    return np.concatenate(columns)


def _attribute(name: str, parts: Sequence[Part]) -> Any:
    columns = [part.attributes[name] if name in part.attributes else np.full(len(part.boxes), None) for part in parts]
    return np.concatenate(columns)


def _whole_shapes(kind: str, parts: Sequence[Part]) -> Any:
    columns: list[Any] = [part.shapes.get(kind) for part in parts]
    if kind == "mask":
        from detbench.hooks.shapes import Masks

        columns = [part.shapes[kind] if kind in part.shapes else Masks.absent(len(part.boxes)) for part in parts]
    _require_in_all(IN_WORDS[kind], columns, parts)
    return columns[0].concat(columns[1:])
