"""Turns annotations, as Python dicts, into columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import nan
from operator import itemgetter
from typing import Any

import numpy as np

from detbench.base.arrays import Floats
from detbench.base.errors import ArrayError, rows_placed
from detbench.base.wording import quoted
from detbench.schema.catalogs import Classes, Images
from detbench.schema.columns import KeyIndex, as_array, float_column
from detbench.schema.dataset import Dataset
from detbench.schema.origin import Origin, Role
from detbench.schema.shapes.boxes import Boxes

Record = dict[str, Any]
KEY_OF_SHAPE = {"mask": "segmentation", "keypoints": "keypoints"}
BAD_BOX = "each `bbox` must be four numbers: left, top, width and height."


def required(records: Sequence[Record], key: str) -> list[Any]:
    try:
        return list(map(itemgetter(key), records))
    except (KeyError, TypeError, IndexError):
        faulty = next(record for record in records if not isinstance(record, dict) or key not in record)
        if not isinstance(faulty, dict):
            raise ArrayError(f"each record must be a dict, but one is a {type(faulty).__name__}.") from None
        place = f"annotation {quoted(faulty['id'])}" if "id" in faulty else "a result"
        raise ArrayError(f"it has no `{key}`.", place=place, remedy="Give one to each.") from None


def _box_column(records: Sequence[Record]) -> Floats:
    boxes = required(records, "bbox")
    try:
        if set(map(len, boxes)) <= {4}:
            return np.fromiter(chain.from_iterable(boxes), np.float64, 4 * len(boxes)).reshape(-1, 4)
    except (TypeError, ValueError):
        pass
    raise ArrayError(BAD_BOX)


def dataset_of(records: Sequence[Record], shape: str, role: Role) -> Dataset:
    """A copy of what scoring needs, so that later changes to the dicts do not reach it."""

    def optional(key: str, default: float) -> Floats:
        return float_column([record.get(key, default) for record in records], key)

    images = KeyIndex()
    classes = KeyIndex()
    image = images.positions(required(records, "image_id"))
    label = classes.positions(required(records, "category_id"))
    dataset = Dataset(
        image,
        label,
        images=Images(list(images)),
        classes=Classes(list(classes)),
        area=optional("area", nan),
        extras={"id": np.fromiter(required(records, "id"), object, len(records))},
        origin=Origin(role=role),
        **_geometry(records, shape),
    )
    if role == "detections":
        return replace(dataset, score=float_column(required(records, "score"), "score"))
    counts = {"num_keypoints": optional("num_keypoints", nan)} if shape == "keypoints" else {}
    return replace(dataset, crowd=optional("iscrowd", 0) > 0, extras={**dataset.extras, **counts})


def _geometry(records: Sequence[Record], shape: str) -> dict[str, Any]:
    """The fields of a dataset that hold boxes and shapes. Under masks or keypoints, the boxes may be left out."""
    if shape == "box":
        return {"boxes": Boxes(_box_column(records), "xywh")}
    with rows_placed(lambda row: f"annotation {quoted(records[row].get('id'))}"):
        shapes = shape_column(required(records, KEY_OF_SHAPE[shape]), shape)
    has_boxes = all(len(record.get("bbox", ())) for record in records)
    boxes = Boxes(_box_column(records), "xywh") if has_boxes else shapes.enclosing()
    if shape == "keypoints" and records:  # The boxes that `loadRes` adds are no better than none.
        has_boxes = not np.array_equal(boxes.values, shapes.enclosing().values)
    return {"boxes": boxes, "shapes": {shape: shapes}, "boxes_derived": not has_boxes}


def shape_column(values: Sequence[Any], shape: str) -> Any:
    """From the values of `segmentation` or of `keypoints`."""
    from detbench.schema.shapes.from_objects import READERS  # Only now are the other shapes' modules needed.

    if shape == "mask":
        return READERS[shape](values, False)
    numbers = as_array(values, "keypoints")
    if numbers.size % max(3 * len(values), 1):
        raise ArrayError("`keypoints` must hold three numbers a point: x, y and visibility.")
    return READERS[shape](numbers.reshape(len(values), -1, 3) if numbers.size else numbers, False)
