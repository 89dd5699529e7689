"""Builds masks, keypoints and rotated boxes from the columns of a COCO file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints, Origin, counted, plain_key
from detbench.hooks.shapes import Keypoints, Masks, Ragged, RotatedBoxes, RowError, reduce_rows, rows_placed
from detbench.plugin import Boxes, Dataset, Places
from detbench_formats.coco.columns import Columns, as_key
from detbench_formats.coco.further_keys import with_metadata
from detbench_formats.coco.records import Category

FEWEST_POLYGON_POINTS = 3
HOW_TO_STATE_ANGLES = (
    "Set {setting} to `degrees-ccw` (detectron2), `radians-cw` (mmrotate), `degrees-cw` or `radians-ccw`. "
    "If the fifth number is no angle, remove it."
)


def with_shapes(
    dataset: Dataset, columns: Columns, rotation: Floats, categories: Sequence[Category], origin: Origin
) -> Dataset:
    """With every shape that was decoded, and their boxes where none is stated. `rotation` is CVAT's, in degrees."""
    box_length = columns.flat("bbox.length") if columns.has_flat("bbox.length") else np.full(len(dataset), 4)
    shapes: dict[str, Any] = {}
    with rows_placed(dataset.place):
        _require_length("bbox", box_length, 4, 5)
        shapes["rotated"] = _rotated_boxes(dataset, columns, box_length, rotation, origin)
        if columns.has_flat("segmentation.form"):
            # Where every row states its box, many masks are never needed.
            checks_later = origin.only_scored and (box_length == 4).all()
            shapes["mask"] = _masks(columns, dataset.places if checks_later else None)
        if columns.has_flat("keypoints.length"):
            shapes["keypoints"] = _keypoints(dataset, columns, categories)
        shapes = {kind: column for kind, column in shapes.items() if column is not None}
        is_derived = (box_length != 4) | (rotation % 180 > 0)
        boxes = _with_enclosing_boxes(dataset.boxes, is_derived, list(shapes.values()))
    extras = dict(dataset.extras)
    if "keypoints" in shapes and columns.has_numbers("num_keypoints"):
        stated = columns.numbers("num_keypoints")
        if not np.isnan(stated).all():
            extras["num_keypoints"] = stated
    if (box_length == 5).any():
        dataset = with_metadata(dataset, angles=origin.options.angles)
    # As in pycocotools, the first record decides whether a list has boxes.
    boxes_derived = bool(is_derived[:1].any() or is_derived[box_length > 0].any())
    return replace(dataset, boxes=boxes, shapes=shapes, extras=extras, boxes_derived=boxes_derived)


def _require_length(key: str, length: Ints, *allowed: int) -> None:
    """An empty list stands for none."""
    if (is_wrong := ~np.isin(length, (0, *allowed))).any():
        cause = f"`{key}` has {counted(int(length[is_wrong.argmax()]), 'number')}, but must have {allowed[0]}."
        raise RowError(is_wrong.argmax(), cause, "Correct it.")


def _with_enclosing_boxes(stated: Boxes, is_derived: Flags, shapes: list[Any]) -> Boxes:
    values = stated.values
    rows = np.flatnonzero(is_derived)
    for column in shapes:
        has_shape = ~column.missing()[rows]
        if has_shape.any():
            values[rows[has_shape]] = column.enclosing().to("xywh")[rows[has_shape]]
        rows = rows[~has_shape]
    if len(rows):
        raise RowError(rows[0], "it has no `bbox`, and no mask, keypoints or rotated box.", "Add one, or remove it.")
    return stated


def _table(columns: Columns, key: str, width: int) -> Floats:
    """(rows, width), with NaN in the rows that lack the key."""
    length = columns.flat(f"{key}.length")
    _require_length(key, length, width)
    values = columns.flat(f"{key}.values", np.float64).reshape(-1, width)
    if len(values) == len(length):
        return values
    table = np.full((len(length), width), np.nan)
    table[length > 0] = values
    return table


def _rotated_boxes(
    dataset: Dataset, columns: Columns, box_length: Ints, rotation: Floats, origin: Origin
) -> RotatedBoxes | None:
    has_angle = box_length == 5
    has_corners = columns.has_flat("poly.length") and (columns.flat("poly.length") + columns.flat("rbox.length")).any()
    is_asked = "rotated" in origin.shapes and (box_length > 0).any()
    if not (has_angle.any() or has_corners or (rotation % 180 > 0).any() or is_asked):
        return None
    angles = origin.options.angles
    stated = dataset.boxes.values
    upright = dataset.boxes.to("cxcywh")  # The core applies `box_format` afterwards.
    numbers = np.column_stack([upright, rotation])
    if has_angle.any():
        if angles is None:
            cause = "`bbox` has five numbers, and the file does not tell the unit and direction of the angle."
            place = dataset.place(int(has_angle.argmax()))
            raise origin.error(cause, HOW_TO_STATE_ANGLES, "angles", code="angles-needed", place=place)
        numbers = RotatedBoxes.of_numbers(numbers, "degrees-cw").to_numbers(angles)
        numbers[has_angle] = np.column_stack([stated, columns.numbers("angle")])[has_angle]
        if len(unfit := np.flatnonzero(has_angle & ~np.isfinite(numbers).all(axis=1))):
            raise RowError(unfit[0], "a number of `bbox` is not finite.", "Correct it.")
    else:
        angles = "degrees-cw"
    boxes = RotatedBoxes.of_numbers(numbers, angles)
    return _with_ultralytics_boxes(boxes, columns, origin) if has_corners else boxes


def _with_ultralytics_boxes(boxes: RotatedBoxes, columns: Columns, origin: Origin) -> RotatedBoxes:
    """Ultralytics writes each box twice: as five numbers in `rbox`, and as corners in `poly`."""
    angles = origin.options.angles or "radians-cw"
    numbers = _table(columns, "rbox", 5)
    corners = _table(columns, "poly", 8).reshape(-1, 4, 2)
    has_numbers = ~np.isnan(numbers[:, :1])
    has_corners = ~np.isnan(corners[:, :1, 0])
    boxes = RotatedBoxes.of_numbers(np.where(has_numbers, numbers, boxes.to_numbers(angles)), angles)
    boxes = replace(boxes, corners=np.where(has_corners[:, None], corners, boxes.corners))
    return replace(boxes, numbers=None) if (has_corners & ~has_numbers).any() else boxes


def _masks(columns: Columns, places: Places | None) -> Masks | None:
    form = columns.flat("segmentation.form", "S1")
    if (is_faulty := form == b"?").any():
        raise RowError(is_faulty.argmax(), "`segmentation` mixes numbers and lists.", "Give each polygon a list.")
    masks = _polygons(columns, np.flatnonzero(form == b"p"))
    is_rle = (form == b"t") | (form == b"r")
    if is_rle.any():
        size = np.zeros((len(form), 2))
        size[is_rle] = columns.flat("segmentation.size", np.float64).reshape(-1, 2)[:, ::-1]
        if (is_unsized := np.isnan(size[:, 0])).any():
            raise RowError(is_unsized.argmax(), "the mask's RLE has no `size`.", "Add it, as [height, width].")
        text = Ragged.of(columns.flat("text.values", np.uint8), columns.flat("text.length"))
        runs = Ragged.of(columns.flat("runs.values"), columns.flat("runs.length"))
        masks = masks.with_rle(
            text.spread(np.flatnonzero(form == b"t"), len(form)),
            size,
            runs.spread(np.flatnonzero(form == b"r"), len(form)),
            places,
        )
    return None if masks.missing().all() else masks


def _polygons(columns: Columns, rows: Ints) -> Masks:
    numbers = Ragged.of(columns.flat("polygons.values", np.float64), columns.flat("polygons.length"))
    part_count = np.zeros(columns.rows, dtype=np.int64)
    part_count[rows] = columns.flat("polygons.count")
    part_length = numbers.length // 2  # pycocotools drops an odd number at the end.
    is_drawn = reduce_rows(np.maximum, part_length, part_count) >= FEWEST_POLYGON_POINTS
    parts = np.flatnonzero(np.repeat(is_drawn, part_count))
    points = replace(numbers, length=2 * part_length).take(parts).flat().reshape(-1, 2)
    return Masks.of_polygons(points, part_length[parts], part_count * is_drawn)


def _keypoints(dataset: Dataset, columns: Columns, categories: Sequence[Category]) -> Keypoints | None:
    length = columns.flat("keypoints.length")
    if not length.any():
        return None
    numbers = columns.flat("keypoints.values", np.float64)
    _require_point_counts(dataset, length, categories)
    width = int(length.max())
    if len(numbers) < width * len(length):
        padded = np.zeros((len(length), width))  # A class with fewer points than another gets unlabelled ones.
        padded[np.arange(width) < length[:, None]] = numbers
        padded[length == 0] = np.nan
    else:
        padded = numbers
    values = padded.reshape(len(length), -1, 3)
    if not np.isfinite(numbers).all():
        row = np.searchsorted(np.cumsum(length), np.isfinite(numbers).argmin(), side="right")
        raise RowError(row, "a number of `keypoints` is not finite.", "Write a point that is not labelled as 0, 0, 0.")
    return Keypoints(values, limbs=_limbs(categories, width // 3))


def _require_point_counts(dataset: Dataset, length: Ints, categories: Sequence[Category]) -> None:
    """All rows have the same number of points, or each has as many as its category names."""
    usual = int(np.bincount(length[length > 0]).argmax())
    remedy = "Give x, y and v for every point, with 0, 0, 0 for one that is not labelled."
    if (is_wrong := length % 3 > 0).any():
        cause = f"`keypoints` has {counted(int(length[is_wrong.argmax()]), 'number')}, which is not three a point."
        raise RowError(is_wrong.argmax(), cause, remedy, "keypoint-count")
    if np.isin(length, (0, usual)).all():
        return
    named = {plain_key(as_key(category.id)): 3 * len(_listed(category.keypoints, Any)) for category in categories}
    expected = np.array([named.get(key) or usual for key in dataset.classes.keys])[dataset.label]
    if (is_wrong := (length > 0) & (length != expected)).any():
        row = is_wrong.argmax()
        cause = f"it has {counted(int(length[row]) // 3, 'keypoint')}, where {expected[row] // 3} are expected."
        raise RowError(row, cause, remedy, "keypoint-count")


def _limbs(categories: Sequence[Category], point_count: int) -> tuple[tuple[int, int], ...]:
    """Those of the first category with a `skeleton`. COCO counts its points from 1, and some tools from 0."""
    for category in categories:
        if skeleton := _listed(category.skeleton, tuple[int, int]):
            first = min(1, *map(min, skeleton))
            limbs = [(start - first, end - first) for start, end in skeleton]
            return tuple(limb for limb in limbs if first >= 0 and max(limb) < point_count)
    return ()


def _listed(value: msgspec.Raw, item_type: Any) -> list[Any]:
    """Nothing, if the value is no such list: no figure depends on it."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(value, type=list[item_type])
    return []
