"""Works out what YOLO rows hold. Where the number of columns could mean two things, it stops."""

from typing import NamedTuple

import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints, Origin
from detbench.plugin import InputError, Places
from detbench_formats.shared.lines import read_numbers_by_width
from detbench_formats.yolo import YoloOptions
from detbench_formats.yolo.task import SHAPE_OF_TASK, Task

BOX_WIDTH = 5  # class, cx, cy, w, h
SMALLEST_POLYGON = 7
BOX_AND_POLYGON = 10  # coordinates, at the least
OBB_WIDTHS = {9, 10}
COCO_KPT_SHAPE = (17, 3)
FEW_ROWS = 20  # of each length
Table = tuple[Ints, Floats]
"""The rows of one length, and their numbers."""


class Rows(NamedTuple):
    class_id: Ints
    boxes: Floats
    score: Floats | None
    is_polygon: Flags
    polygons: list[Table]
    """Their coordinates alone."""
    keypoints: Floats | None
    """(rows, points, 2 or 3)"""
    track_id: Floats | None
    shape: str | None
    """What the rows hold besides boxes, as a key of `Dataset.shapes`."""


def parse_rows(lines: list[str], places: Places, options: YoloOptions, task: Task, origin: Origin) -> Rows:
    tables = read_numbers_by_width(lines, places)
    track_id = None
    if options.rows == "tracks":
        tables, track_id = _without_track_ids(tables, len(lines))
    keypoints = None
    if kpt_shape := task.kpt_shape or _usual_kpt_shape(tables, task, origin):
        tables, keypoints = _without_keypoints(tables, kpt_shape, places, options)
    name = "pose" if kpt_shape else task.stated or _fitting_task(tables, task.scored, origin)
    scored = _check_widths(tables, places, name is not None or options.rows in ("polygons", "box-and-polygon"), origin)
    if name == "obb":
        _require_four_corners(tables, places, origin)

    class_id = np.empty(len(lines))
    score = np.empty(len(lines))
    boxes = np.empty((len(lines), 4))
    is_polygon = np.zeros(len(lines), dtype=np.bool_)
    polygons = []
    for rows, table in tables:
        class_id[rows] = table[:, 0]
        coordinates = table[:, 1:]
        if scored:
            is_last = options.score_column == "last"
            score[rows] = coordinates[:, -1 if is_last else 0]
            coordinates = coordinates[:, :-1] if is_last else coordinates[:, 1:]
        if options.rows == "box-and-polygon" and coordinates.shape[1] >= BOX_AND_POLYGON:
            coordinates = coordinates[:, 4:]
        if coordinates.shape[1] > 4:
            is_polygon[rows] = True
            polygons.append((rows, coordinates))
            coordinates = _enclosing_boxes(coordinates)
        boxes[rows] = coordinates

    _require_bare_polygons(polygons, places, origin)
    is_index = (class_id >= 0) & (class_id < 2**53) & (class_id == np.floor(class_id))
    if not is_index.all():
        row = is_index.argmin()
        cause = f"a row starts with its class, a whole number from 0, but this one starts with {class_id[row]:g}."
        raise origin.error(cause, "Correct it, or check {setting}.", "format", place=places.describe(row))
    if origin.options.normalized is False and origin.options.box_format is None and not is_polygon.all():
        cause = "YOLO has no rows in pixels, so these could be corners, a corner and a size, or a centre and a size."
        remedy = "Set {setting} to xyxy, xywh or cxcywh, whichever the tool that wrote them uses."
        raise origin.error(cause, remedy, "box_format", code="ambiguous-rows")
    if scored and score.max() > 1 and (score == np.floor(score)).all() and boxes.max() < 2 and options.rows != "tracks":
        cause = f"the sixth column holds whole numbers such as {score.max():g}, which are not scores."
        remedy = "If they are track ids, set {setting}."
        raise origin.error(
            cause, remedy, "rows", "tracks", code="ambiguous-rows", place=places.describe(score.argmax())
        )
    shape = SHAPE_OF_TASK[name or "segment"] if polygons or kpt_shape else None
    return Rows(
        class_id.astype(np.int64), boxes, score if scored else None, is_polygon, polygons, keypoints, track_id, shape
    )


def _without_track_ids(tables: list[Table], row_count: int) -> tuple[list[Table], Floats]:
    """A tracker gives no id until it has a track. Such rows get NaN."""
    track_id = np.full(row_count, np.nan)
    stripped = []
    for rows, table in tables:
        is_one_short = len(tables) == 2 and table.shape[1] == tables[1][1].shape[1] - 1
        if is_one_short or (len(tables) > 1 and (table[:, -1] % 1).any()):
            stripped.append((rows, table))
        else:
            track_id[rows] = table[:, -1]
            stripped.append((rows, table[:, :-1]))
    return stripped, track_id


def _widths(tables: list[Table]) -> set[int]:
    return {table.shape[1] for _, table in tables}


def _usual_kpt_shape(tables: list[Table], task: Task, origin: Origin) -> tuple[int, int] | None:
    """For poses that no data.yaml describes, such as predictions. Only COCO's skeleton goes without saying."""
    widths = _widths(tables)
    could_be_poses = len(widths) == 1 and max(widths) >= SMALLEST_POLYGON
    if not widths or (task.stated != "pose" and (task.stated or task.scored != "pose" or not could_be_poses)):
        return None
    if max(widths) - BOX_WIDTH - COCO_KPT_SHAPE[0] * COCO_KPT_SHAPE[1] in (0, 1):
        return COCO_KPT_SHAPE
    cause = f"has rows of {max(widths)} columns, and nothing says how many keypoints that is."
    remedy = "Set {setting} to that of the dataset's data.yaml, such as [17, 3]."
    raise origin.error(cause, remedy, "kpt_shape", code="ambiguous-rows")


def _fitting_task(tables: list[Table], scored: str | None, origin: Origin) -> str | None:
    """The task of the geometry being scored, if the rows can be its."""
    if scored == "obb" and _widths(tables) <= OBB_WIDTHS:
        return scored
    # A track id or a keypoint's visibility of 2 is no fraction of an image.
    in_pixels = origin.options.normalized is False
    if scored == "segment" and (in_pixels or all(table[:, 1:].max(initial=0) < 2 for _, table in tables)):
        return scored
    return None


def _without_keypoints(
    tables: list[Table], kpt_shape: tuple[int, int], places: Places, options: YoloOptions
) -> tuple[list[Table], Floats]:
    columns = kpt_shape[0] * kpt_shape[1]
    for rows, table in tables:
        if table.shape[1] - BOX_WIDTH - columns not in (0, 1):
            cause = (
                f"has {table.shape[1]} columns; a box and its keypoints take {BOX_WIDTH + columns}, a score one more."
            )
            raise InputError(cause, place=places.describe(rows[0]), remedy="Correct the row or `kpt_shape`.")
    keypoints = np.empty((len(places.file), columns))
    stripped = []
    for rows, table in tables:
        first = table.shape[1] - columns if options.score_column == "second" else BOX_WIDTH
        keypoints[rows] = table[:, first : first + columns]
        stripped.append((rows, np.delete(table, np.s_[first : first + columns], axis=1)))
    return stripped, keypoints.reshape(len(keypoints), *kpt_shape)


def _require_four_corners(tables: list[Table], places: Places, origin: Origin) -> None:
    for rows, table in tables:
        if table.shape[1] >= SMALLEST_POLYGON and table.shape[1] not in OBB_WIDTHS:
            cause = f"has {table.shape[1]} columns; a rotated box takes 9, and a score one more."
            remedy = f"Correct the row or {{setting}}, or set {origin.setting('rows', 'tracks')} for a track id last."
            raise origin.error(cause, remedy, "task", place=places.describe(rows[0]))


def _require_bare_polygons(polygons: list[Table], places: Places, origin: Origin) -> None:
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


def _check_widths(tables: list[Table], places: Places, is_settled: bool, origin: Origin) -> bool:
    """Whether the rows have scores. A class and pairs of coordinates make an odd width; a score makes it even."""
    if not tables:
        return False
    scored = 2 * sum(len(rows) for rows, table in tables if table.shape[1] % 2 == 0) > len(places.file)
    long_rows = [len(rows) for rows, table in tables if table.shape[1] >= SMALLEST_POLYGON]
    # Polygons differ in length. Rows of one length could as well be poses, rotated boxes or tracks.
    widths = _widths(tables)
    has_one_length = sum(width >= SMALLEST_POLYGON for width in widths) == 1
    ambiguous = has_one_length and (len(widths) == 1 or sum(long_rows) >= 3) and not is_settled
    for rows, table in reversed(tables):
        width = table.shape[1]
        place = places.describe(rows[0])
        if width < BOX_WIDTH:
            raise InputError(f"has {width} of the 5 columns of `class cx cy w h`.", place=place, remedy="Correct it.")
        if width >= SMALLEST_POLYGON and ambiguous:
            cause = f"every long row has {width} columns, which could mean several things."
            remedy = (
                "Set {setting} to take the box around a polygon or a rotated box, "
                f"{origin.setting('kpt_shape')} for poses, or {origin.setting('rows', 'tracks')} for a track id last. "
                f"To read the shapes themselves, set {origin.setting('task')} to segment or obb."
            )
            raise origin.error(cause, remedy, "rows", "polygons", code="ambiguous-rows", place=place)
        if (width % 2 == 0) != scored:
            others = "a score each" if scored else "no scores"
            cause = f"has {width} columns, which does not fit the other rows: they have {others}."
            raise InputError(cause, place=place, remedy="Correct it.")
    return scored


def _enclosing_boxes(coordinates: Floats) -> Floats:
    """(rows, 4) as cxcywh, from (rows, 2 * points)."""
    x = coordinates[:, 0::2]
    y = coordinates[:, 1::2]
    low = np.column_stack([x.min(axis=1), y.min(axis=1)])
    high = np.column_stack([x.max(axis=1), y.max(axis=1)])
    with np.errstate(invalid="ignore"):  # Infinities are reported later, with their place.
        return np.hstack([(low + high) / 2, high - low])
