"""The keys under which COCO records hold masks, keypoints and rotated boxes."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec import UNSET

from detbench.hooks.helpers import Floats, Ints
from detbench.hooks.shapes import BODY_SHARE, Keypoints, Masks, RotatedBoxes, counts_of, rows_placed
from detbench.plugin import Dataset, Note

Columns = dict[str, Sequence[Any]]
DECIMALS = 10  # Going from a box's centre back to its corner leaves noise in the digits after these.


class ShapeColumns(NamedTuple):
    columns: Columns
    """They replace those of the same name."""
    rotation: Sequence[float] | None
    """For each annotation's `attributes`."""
    notes: list[Note]


def shape_columns(
    dataset: Dataset, as_results: bool, angles: Any, categories: Sequence[Mapping[str, Any]]
) -> ShapeColumns:
    """The dataset is in pixels. With `angles`, rotated boxes are written as five numbers."""
    columns: Columns = {}
    notes: list[Note] = []
    masks = cast(Masks | None, dataset.shapes.get("mask"))
    keypoints = cast(Keypoints | None, dataset.shapes.get("keypoints"))
    rotated = _turned_boxes(dataset, angles)
    if masks is not None:
        columns["segmentation"] = _segmentations(masks, dataset, UNSET if as_results else ())
    if keypoints is not None:
        columns |= _keypoint_columns(keypoints, dataset, categories)
    if dataset.score is None:
        columns["area"], notes = _areas(dataset, masks, keypoints, rotated)
    elif dataset.boxes_derived and masks is not None and not as_results:
        columns["area"], _ = _areas(dataset, masks, None, None)  # As pycocotools gives results that have no `bbox`.

    if rotated is None:
        if as_results and dataset.boxes_derived:
            columns |= _needed_boxes(dataset, masks, keypoints)
        return ShapeColumns(columns, None, notes)
    if angles:
        return ShapeColumns(columns | {"bbox": rotated.to_numbers(angles).tolist()}, None, notes)
    if as_results:
        columns["rbox"] = rotated.to_numbers("radians-cw").tolist()
        columns["poly"] = rotated.corners.reshape(-1, 8).tolist()
        if dataset.boxes_derived:
            columns["bbox"] = [UNSET] * len(dataset)
        return ShapeColumns(columns, None, notes)
    numbers = rotated.to_numbers("degrees-cw")
    columns["bbox"] = np.hstack([numbers[:, :2] - numbers[:, 2:4] / 2, numbers[:, 2:4]]).round(DECIMALS).tolist()
    cause = "Wrote {count} as CVAT does: `bbox` before the turn, and `attributes.rotation`, which pycocotools skips."
    remedy = "Set `target.angles` for five-number boxes, or `target.shapes: []` for the upright boxes around them."
    notes.append(Note.of("rotation-attribute", len(dataset), "box", cause, remedy=remedy, setting="target.angles"))
    return ShapeColumns(columns, (numbers[:, 4].round(DECIMALS) % 360).tolist(), notes)


def _needed_boxes(dataset: Dataset, masks: Masks | None, keypoints: Keypoints | None) -> Columns:
    """Results that had no `bbox` get one only where they have no shape, or beside polygons: pycocotools needs it."""
    if masks is not None and masks.part_length.length.any():
        return {}
    has_shape = np.zeros(len(dataset), dtype=np.bool_)
    for column in (masks, keypoints):
        if column is not None:
            has_shape |= ~column.missing()
    boxes = dataset.boxes.to("xywh").tolist()
    return {"bbox": [UNSET if derived else box for derived, box in zip(has_shape.tolist(), boxes, strict=True)]}


def _turned_boxes(dataset: Dataset, angles: Any) -> RotatedBoxes | None:
    """In every row. None if the upright boxes say as much."""
    rotated = cast(RotatedBoxes | None, dataset.shapes.get("rotated"))
    if rotated is None:
        return None
    if (missing := rotated.missing()).any():
        upright = RotatedBoxes.of_numbers(np.pad(dataset.boxes.to("cxcywh"), ((0, 0), (0, 1))), rotated.angles)
        rotated = rotated.concat([upright]).take(np.arange(len(rotated)) + len(rotated) * missing)
    return rotated if angles or rotated.to_numbers("degrees-cw")[:, 4].any() else None


def _cut(values: Any, length: Ints) -> list[Any]:
    return [values[start:stop] for start, stop in pairwise([0, *np.cumsum(length).tolist()])]


def _segmentations(masks: Masks, dataset: Dataset, absent: object) -> list[Any]:
    """Crowds get plain RLE, as in COCO's own files, and other RLE stays compressed."""
    polygons = _cut(masks.points.flat().ravel().tolist(), 2 * masks.part_length.flat())
    segmentations = [parts or absent for parts in _cut(polygons, masks.part_length.length)]
    is_plain = masks.is_rle & dataset.flags("crowd")
    compressed_rows = np.flatnonzero(masks.is_rle & ~is_plain)
    plain_rows = np.flatnonzero(is_plain)
    compressed = masks.text.take(compressed_rows)
    crowds = masks.take(plain_rows)
    counts = _cut(compressed.flat().tobytes().decode(), compressed.length)
    if len(crowds):
        plain = counts_of(crowds.runs(), crowds.size.prod(axis=1))
        counts += _cut(plain.flat().tolist(), plain.length)
    rows = np.concatenate([compressed_rows, plain_rows])
    for row, size, row_counts in zip(rows.tolist(), masks.size[rows, ::-1].tolist(), counts, strict=True):
        segmentations[row] = {"size": size, "counts": row_counts}
    return segmentations


def _keypoint_columns(keypoints: Keypoints, dataset: Dataset, categories: Sequence[Mapping[str, Any]]) -> Columns:
    missing = keypoints.missing()
    values = keypoints.values.astype(object)
    flags = np.nan_to_num(keypoints.values[:, :, 2])
    if (flags == flags.round().clip(0, 2)).all():
        values[:, :, 2] = flags.astype(np.int64)
    # A class that names fewer points than another was filled up with unlabelled ones.
    point_count = values.shape[1]
    named = np.array([len(names) if isinstance(names := entry.get("keypoints"), list) else 0 for entry in categories])
    kept = np.where(named > 0, named, point_count)[dataset.label]
    if (np.nan_to_num(keypoints.values).any(axis=2) & (np.arange(point_count) >= kept[:, None])).any():
        kept[:] = point_count
    rows = zip(values.reshape(len(values), 3 * point_count).tolist(), kept.tolist(), missing.tolist(), strict=True)
    columns: Columns = {"keypoints": [UNSET if absent else numbers[: 3 * count] for numbers, count, absent in rows]}
    if dataset.score is None:
        stated = np.asarray(dataset.extras.get("num_keypoints", np.nan), dtype=np.float64)
        counts = np.where(np.isfinite(stated), stated, keypoints.labelled.sum(axis=1)).astype(np.int64).astype(object)
        counts[missing & np.isnan(stated)] = UNSET
        columns["num_keypoints"] = counts.tolist()
    return columns


def _areas(
    dataset: Dataset, masks: Masks | None, keypoints: Keypoints | None, rotated: RotatedBoxes | None
) -> tuple[list[float], list[Note]]:
    """COCO needs an area. Where none is stored, it is the one that scoring the shape would take."""
    area: Floats = np.full(len(dataset), np.nan) if dataset.area is None else dataset.area.copy()
    unstated = np.isnan(area)
    if dataset.origin.options.area != "box":
        if masks is not None:
            sizes = dataset.images.known_sizes()[dataset.image]
            rows = np.flatnonzero(unstated & ~masks.missing() & (masks.is_rle | ~np.isnan(sizes[:, 0])))
            with rows_placed(lambda row: dataset.place(int(rows[row]))):
                area[rows] = masks.take(rows).on_images(sizes[rows]).areas()
        if keypoints is not None:
            area = np.where(np.isnan(area) & ~keypoints.missing(), dataset.boxes.areas() * BODY_SHARE, area)
        if rotated is not None:
            area = np.where(np.isnan(area), rotated.areas(), area)
    notes = []
    if count := int((unstated & ~np.isnan(area)).sum()):
        cause = f"{{count}} without an `area` got their shape's or, for keypoints, {BODY_SHARE} of their box's."
        remedy = "To score their boxes as before, set `ground_truth.area: box`."
        notes.append(Note.of("areas-from-shapes", count, "object", cause, remedy=remedy))
    return np.where(np.isnan(area), dataset.boxes.areas(), area).tolist(), notes
