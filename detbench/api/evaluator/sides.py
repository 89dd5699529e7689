"""Turns one side of a batch, a list of per-image dicts, into columns."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Ints
from detbench.base.errors import InputError, RowError
from detbench.base.wording import counted, examples
from detbench.schema.columns import as_array, flag_column, float_column, key_column
from detbench.schema.geometries import IN_WORDS
from detbench.schema.shapes import Shapes

Items = Sequence[Mapping[str, Any]]
PREDICTION_KEYS = {"boxes": "boxes", "labels": "label", "scores": "score"}
TARGET_KEYS = {"boxes": "boxes", "labels": "label", "area": "area", "iscrowd": "crowd", "difficult": "difficult"}
"""The keys of each side, and the names under which `Dataset.from_arrays` takes them."""
SHAPE_KEYS = {"masks": "mask", "keypoints": "keypoints", "rotated": "rotated"}
"""Likewise for `Dataset.shapes`."""
WHERE_ABSENT = {"area": np.nan, "iscrowd": False, "difficult": False}


class BatchSide(NamedTuple):
    """The predictions or the targets of several images."""

    counts: list[int]  # each image's rows
    columns: dict[str, NDArray[Any]]
    shapes: dict[str, Shapes]
    unread: dict[str, int]  # as in `Dataset`

    def content(self, image: int) -> list[str]:
        start = sum(self.counts[:image])
        if not self.counts[image]:
            return []  # Which columns an empty image has depends on the rest of its batch.
        side = self.take(np.arange(start, start + self.counts[image]))
        arrays = [array for shapes in side.shapes.values() for array in shapes.arrays().values()]
        return [repr(array.tolist()) for array in (*side.columns.values(), *arrays)]

    def take(self, rows: Ints) -> "BatchSide":
        """The counts stay as they were."""
        columns = {name: column.take(rows, axis=0) for name, column in self.columns.items()}
        return self._replace(columns=columns, shapes={name: shapes.take(rows) for name, shapes in self.shapes.items()})

    def layout(self) -> str:
        """In words: what the sides of all batches must have in common."""
        held = ["boxes"] * ("boxes" in self.columns) + [_in_words(*entry) for entry in self.shapes.items()]
        return " and ".join(held)


def _in_words(name: str, shapes: Shapes) -> str:
    return counted(shapes.arrays()["values"].shape[1], "keypoint") if name == "keypoints" else IN_WORDS[name]


def join_sides(sides: Sequence[BatchSide]) -> BatchSide:
    filled = [side for side in sides if any(side.counts)] or sides[:1]
    first, *others = filled
    return BatchSide(
        [count for side in sides for count in side.counts],
        {name: _joined([side.columns[name] for side in filled]) for name in first.columns},
        {name: shapes.concat([side.shapes[name] for side in others]) for name, shapes in first.shapes.items()},
        {name: sum(side.unread.get(name, 0) for side in filled) for name in first.unread},
    )


def shapes_held(items: Items) -> set[str]:
    keys = set().union(*items)
    return {name for key, name in SHAPE_KEYS.items() if key in keys and any_has(items, key)}


def any_has(items: Items, key: str) -> bool:
    return any(item.get(key) is not None for item in items)


def read_side(items: Items, keys: Mapping[str, str], wanted: Collection[str], normalized: bool) -> BatchSide:
    """Beside the boxes, only the `wanted` shapes are read. Where there are no boxes, every shape is."""
    held = shapes_held(items)
    if held and not any_has(items, "boxes"):
        keys = {key: name for key, name in keys.items() if key != "boxes"}
        wanted = held.union(wanted)
    counts, columns = _read_columns(items, keys)
    shapes = {name: _read_shapes(items, key, counts, normalized) for key, name in SHAPE_KEYS.items() if name in wanted}
    return BatchSide(counts, columns, shapes, {IN_WORDS[name]: sum(counts) for name in held.difference(wanted)})


def _read_shapes(items: Items, key: str, counts: list[int], normalized: bool) -> Shapes:
    from detbench.schema.shapes.from_objects import READERS  # Boxes need none of it.

    read = READERS[SHAPE_KEYS[key]]
    for item, count in zip(items, counts, strict=True):
        if item.get(key) is None and count:
            raise _missing_key_error(item, key)
    parts = []
    for values, count in _in_few_parts([[] if item.get(key) is None else item[key] for item in items], counts, key):
        try:
            shapes = read(values, normalized)
        except RowError as error:
            raise InputError(f"in row {error.row}, {error.cause}", error.code, remedy=error.remedy) from None
        if len(shapes) != count:
            raise InputError(f"it has {counted(count, 'label')}, but `{key}` has {counted(len(shapes), 'row')}.")
        if shapes.missing().any():
            cause = f"row {shapes.missing().argmax()} of `{key}` is empty."
            raise InputError(cause, "missing-shapes", remedy="Give every row its shape.")
        if count:
            parts.append(shapes)
    if len(kinds := {_in_words(SHAPE_KEYS[key], shapes) for shapes in parts}) > 1:
        raise InputError(f"the images differ: they have {' or '.join(sorted(kinds))}.", "keypoint-count")
    return parts[0].concat(parts[1:]) if parts else read([], normalized)


def _in_few_parts(by_image: list[Any], counts: list[int], key: str) -> list[tuple[Any, int]]:
    """The images' shapes with their counts, as one part if they are alike. A stack of bitmaps is too large to copy."""
    if key == "masks" and set(map(type, by_image)) == {list} and list(map(len, by_image)) == counts:
        return [(list(chain.from_iterable(by_image)), sum(counts))]
    if key != "masks" and set(map(type, by_image)) == {np.ndarray}:
        row_shape = by_image[0].shape[1:]
        if [array.shape for array in by_image] == [(count, *row_shape) for count in counts]:
            return [(np.concatenate(by_image), sum(counts))]
    return list(zip(by_image, counts, strict=True))


def _missing_key_error(item: Mapping[str, Any], key: str) -> InputError:
    hint = " Predictions come first, then targets." if key == "scores" else ""
    code = "missing-shapes" if key in SHAPE_KEYS else ""
    return InputError(f"`{key}` is missing; it has {examples(item, limit=8)}.{hint}", code)


def _read_columns(items: Items, keys: Mapping[str, str]) -> tuple[list[int], dict[str, NDArray[Any]]]:
    counts: list[int] = []
    columns = {}
    for key, name in keys.items():
        values = [item.get(key) for item in items]
        if key == "labels":  # Hugging Face's targets have another word for them.
            values = [item.get("labels", item.get("class_labels")) for item in items]
        if absent := [image for image, value in enumerate(values) if value is None]:
            if key not in WHERE_ABSENT:
                raise _missing_key_error(items[absent[0]], key)
            if len(absent) == len(items):
                columns[name] = np.full(sum(counts), WHERE_ABSENT[key])
                continue
            for image in absent:
                values[image] = np.full(counts[image], WHERE_ABSENT[key])
        arrays = values if set(map(type, values)) == {np.ndarray} else [as_array(value, key) for value in values]
        columns[name], lengths = _column(arrays, key)
        counts = counts or lengths
        if lengths != counts:
            rows = counted(sum(counts), "box" if "boxes" in keys else "label")
            raise InputError(f"it has {rows} but {counted(sum(lengths), f'{name} value')}.")
        if key in ("boxes", "scores") and not np.isfinite(columns[name]).all():
            raise InputError(f"a {name.removesuffix('es')} is NaN or infinite. Has the model diverged?")
    return counts, columns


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
