"""Parses YOLO rows. Where the number of columns could mean two things, it stops."""

from typing import NamedTuple

import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints, Origin
from detbench.plugin import InputError, Places, Source
from detbench_formats.shared.lines import RowGroup, bad_row, read_numbers_by_width
from detbench_formats.yolo import YoloOptions
from detbench_formats.yolo.task import BOX_WIDTH, OBB_WIDTHS, SMALLEST_POLYGON, Task, find_task, fits_pose

BOX_AND_POLYGON = 10  # coordinates, at the least
FEW_ROWS = 20  # of each length


class Rows(NamedTuple):
    task: Task
    class_id: Ints
    boxes: Floats
    score: Floats | None
    is_polygon: Flags
    polygons: list[RowGroup]  # their coordinates alone
    keypoints: Floats | None  # (rows, points, 2 or 3)
    track_id: Floats | None


def parse_rows(lines: list[str], places: Places, source: Source, options: YoloOptions) -> Rows:
    origin = source.origin
    groups = read_numbers_by_width(lines, places)
    track_id = None
    if options.rows == "tracks":
        groups, track_id = _without_track_ids(groups, len(lines))
    task = find_task(source, options, groups)
    keypoints = None
    if task.kpt_shape:
        groups, keypoints = _without_keypoints(groups, task.kpt_shape, places, options)
    if task.name is None and options.rows not in ("polygons", "box-and-polygon"):
        _require_one_meaning(groups, places, origin)
    has_scores = _has_scores(groups, places)
    if task.name == "obb":
        _require_four_corners(groups, places, origin)

    class_id = np.empty(len(lines))
    score = np.empty(len(lines))
    boxes = np.empty((len(lines), 4))
    is_polygon = np.zeros(len(lines), dtype=np.bool_)
    polygons = []
    for rows, numbers in groups:
        class_id[rows] = numbers[:, 0]
        coordinates = numbers[:, 1:]
        if has_scores:
            is_last = options.score_column == "last"
            score[rows] = coordinates[:, -1 if is_last else 0]
            coordinates = coordinates[:, :-1] if is_last else coordinates[:, 1:]
        if options.rows == "box-and-polygon" and coordinates.shape[1] >= BOX_AND_POLYGON:
            coordinates = coordinates[:, 4:]
        if coordinates.shape[1] > 4:
            is_polygon[rows] = True
            polygons.append(RowGroup(rows, coordinates))
            coordinates = _enclosing_boxes(coordinates)
        boxes[rows] = coordinates

    _require_bare_polygons(polygons, places, origin)
    indices = _class_indices(class_id, places, origin)
    if origin.options.normalized is False and origin.options.box_format is None and not is_polygon.all():
        cause = "YOLO has no rows in pixels, so these could be corners, a corner and a size, or a centre and a size."
        remedy = "Set {setting} to xyxy, xywh or cxcywh, whichever the tool that wrote them uses."
        raise origin.error(cause, remedy, "box_format", code="ambiguous-rows")
    if has_scores and track_id is None:
        _require_no_track_ids(score, boxes, places, origin)
    return Rows(task, indices, boxes, score if has_scores else None, is_polygon, polygons, keypoints, track_id)


def _without_track_ids(groups: list[RowGroup], row_count: int) -> tuple[list[RowGroup], Floats]:
    """A tracker gives no id until it has a track. Such rows get NaN."""
    track_id = np.full(row_count, np.nan)
    stripped = []
    for rows, numbers in groups:
        is_one_short = len(groups) == 2 and numbers.shape[1] == groups[1].width - 1
        lacks_id = is_one_short or (len(groups) > 1 and (numbers[:, -1] % 1).any())
        if not lacks_id:
            track_id[rows] = numbers[:, -1]
        stripped.append(RowGroup(rows, numbers if lacks_id else numbers[:, :-1]))
    return stripped, track_id


def _without_keypoints(
    groups: list[RowGroup], kpt_shape: tuple[int, int], places: Places, options: YoloOptions
) -> tuple[list[RowGroup], Floats]:
    columns = kpt_shape[0] * kpt_shape[1]
    for group in groups:
        if not fits_pose(group.width, kpt_shape):
            cause = f"has {group.width} columns; a box and its keypoints take {BOX_WIDTH + columns}, a score one more."
            raise InputError(cause, place=places.describe(group.rows[0]), remedy="Correct the row or `kpt_shape`.")
    keypoints = np.empty((len(places.file), columns))
    stripped = []
    for rows, numbers in groups:
        first = numbers.shape[1] - columns if options.score_column == "second" else BOX_WIDTH
        keypoints[rows] = numbers[:, first : first + columns]
        stripped.append(RowGroup(rows, np.delete(numbers, np.s_[first : first + columns], axis=1)))
    return stripped, keypoints.reshape(len(keypoints), *kpt_shape)


def _require_one_meaning(groups: list[RowGroup], places: Places, origin: Origin) -> None:
    """Polygons differ in length. Long rows of one length could as well be poses, rotated boxes or tracks."""
    long_groups = [group for group in groups if group.width >= SMALLEST_POLYGON]
    if len({group.width for group in long_groups}) != 1:
        return
    if len(long_groups) == len(groups) or sum(len(group.rows) for group in long_groups) >= 3:
        cause = f"every long row has {long_groups[0].width} columns, which could mean several things."
        remedy = (
            "Set {setting} to take the box around a polygon or a rotated box, "
            f"{origin.setting('kpt_shape')} for poses, or {origin.setting('rows', 'tracks')} for a track id last. "
            f"To read the shapes themselves, set {origin.setting('task')} to segment or obb."
        )
        place = places.describe(long_groups[-1].rows[0])
        raise origin.error(cause, remedy, "rows", "polygons", code="ambiguous-rows", place=place)


def _has_scores(groups: list[RowGroup], places: Places) -> bool:
    """A class and pairs of coordinates make an odd width; a score makes it even. All rows must agree."""
    has_scores = sum(len(group.rows) for group in groups if group.width % 2 == 0) > len(places.file) / 2
    for group in reversed(groups):
        place = places.describe(group.rows[0])
        if group.width < BOX_WIDTH:
            cause = f"has {group.width} of the 5 columns of `class cx cy w h`."
            raise InputError(cause, place=place, remedy="Correct it.")
        if (group.width % 2 == 0) != has_scores:
            others = "a score each" if has_scores else "no scores"
            cause = f"has {group.width} columns, which does not fit the other rows: they have {others}."
            raise InputError(cause, place=place, remedy="Correct it.")
    return has_scores


def _require_four_corners(groups: list[RowGroup], places: Places, origin: Origin) -> None:
    for group in groups:
        if group.width >= SMALLEST_POLYGON and group.width not in OBB_WIDTHS:
            cause = f"has {group.width} columns; a rotated box takes 9, and a score one more."
            remedy = f"Correct the row or {{setting}}, or set {origin.setting('rows', 'tracks')} for a track id last."
            raise origin.error(cause, remedy, "task", place=places.describe(group.rows[0]))


def _require_bare_polygons(polygons: list[RowGroup], places: Places, origin: Origin) -> None:
    """Some converters write a box before its polygon. Its four numbers would be taken for two more points."""
    with_box = []
    for rows, coordinates in polygons:
        if coordinates.shape[1] >= BOX_AND_POLYGON:
            around = _enclosing_boxes(coordinates[:FEW_ROWS, 4:])
            slack = 0.05 * np.tile(around[:, 2:], 2)
            with np.errstate(invalid="ignore"):
                with_box += rows[:FEW_ROWS][(np.abs(coordinates[:FEW_ROWS, :4] - around) < slack).all(axis=1)].tolist()
    if 2 * len(with_box) > sum(min(len(rows), FEW_ROWS) for rows, _ in polygons):
        cause = "the first four numbers are the box around the other points, so the row is no plain polygon."
        remedy = f"Set {{setting}}, or {origin.setting('kpt_shape')} if the points are keypoints."
        place = places.describe(min(with_box))
        raise origin.error(cause, remedy, "rows", "box-and-polygon", code="ambiguous-rows", place=place)


def _class_indices(class_id: Floats, places: Places, origin: Origin) -> Ints:
    is_index = (class_id >= 0) & (class_id < 2**53) & (class_id == np.floor(class_id))
    if not is_index.all():
        row = is_index.argmin()
        cause = f"a row starts with its class, a whole number from 0, but this one starts with {class_id[row]:g}."
        raise bad_row(cause, places.describe(row), origin)
    return class_id.astype(np.int64)


def _require_no_track_ids(score: Floats, boxes: Floats, places: Places, origin: Origin) -> None:
    if score.max() > 1 and (score == np.floor(score)).all() and boxes.max() < 2:
        cause = f"the sixth column holds whole numbers such as {score.max():g}, which are not scores."
        remedy = "If they are track ids, set {setting}."
        place = places.describe(score.argmax())
        raise origin.error(cause, remedy, "rows", "tracks", code="ambiguous-rows", place=place)


def _enclosing_boxes(coordinates: Floats) -> Floats:
    """(rows, 4) as cxcywh, from (rows, 2 * points)."""
    x = coordinates[:, 0::2]
    y = coordinates[:, 1::2]
    low = np.column_stack([x.min(axis=1), y.min(axis=1)])
    high = np.column_stack([x.max(axis=1), y.max(axis=1)])
    with np.errstate(invalid="ignore"):  # Infinities are reported later, with their place.
        return np.hstack([(low + high) / 2, high - low])
