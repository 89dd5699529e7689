"""Builds masks, rotated boxes and keypoints from the numbers of YOLO rows."""

from typing import Any

import numpy as np

from detbench.hooks.helpers import Floats
from detbench.hooks.shapes import Keypoints, Masks, RotatedBoxes, rows_placed
from detbench.plugin import InputError, Places
from detbench_formats.yolo.rows import Rows

VISIBLE = 2  # as in COCO


def shape_column(kind: str, rows: Rows, places: Places, normalized: bool) -> Any:
    if rows.keypoints is not None:
        _require_finite(rows.keypoints, places)
        values = _with_visibility(rows.keypoints, rows.score is not None)
        return Keypoints(values, normalized, sigmas=rows.task.sigmas, states_visibility=rows.keypoints.shape[2] == 3)
    if kind == "rotated":
        corners = np.full((len(rows.boxes), 4, 2), np.nan)
        for positions, coordinates in rows.polygons:
            corners[positions] = coordinates.reshape(-1, 4, 2)
        return RotatedBoxes(corners, normalized)
    with rows_placed(places.describe):
        return _masks(rows, normalized)


def _masks(rows: Rows, normalized: bool) -> Masks:
    point_count = np.zeros(len(rows.boxes), dtype=np.int64)
    for positions, coordinates in rows.polygons:
        point_count[positions] = coordinates.shape[1] // 2
    start = np.cumsum(point_count) - point_count
    points = np.empty((int(point_count.sum()), 2))
    for positions, coordinates in rows.polygons:
        polygons = coordinates.reshape(len(positions), -1, 2)
        points[start[positions, None] + np.arange(polygons.shape[1])] = polygons
    return Masks.of_polygons(points, point_count[rows.is_polygon], rows.is_polygon.astype(np.int64), normalized)


def _with_visibility(keypoints: Floats, has_scores: bool) -> Floats:
    """Labels with two numbers a point mark an unlabelled one by a negative coordinate."""
    if keypoints.shape[2] == 3:
        return keypoints
    if has_scores:
        return np.dstack([keypoints, np.ones(keypoints.shape[:2])])
    is_labelled = (keypoints >= 0).all(axis=2, keepdims=True)
    return np.where(is_labelled, np.dstack([keypoints, np.full(keypoints.shape[:2], VISIBLE)]), 0.0)


def _require_finite(keypoints: Floats, places: Places) -> None:
    is_finite = np.isfinite(keypoints).all(axis=(1, 2))
    if not is_finite.all():
        place = places.describe(is_finite.argmin())
        raise InputError("a keypoint is not a finite number.", place=place, remedy="Correct it.")
