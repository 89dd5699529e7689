"""Works out what YOLO rows hold. Where the number of columns could mean two things, it stops."""

from typing import NamedTuple

import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints, Origin
from detbench.plugin import InputError, Places
from detbench_formats.shared.drawings import extremes
from detbench_formats.shared.lines import read_numbers_by_width
from detbench_formats.yolo import YoloOptions

BOX_WIDTH = 5  # class, cx, cy, w, h
SMALLEST_POLYGON = 7


class Rows(NamedTuple):
    class_id: Ints
    boxes: Floats
    score: Floats | None
    is_polygon: Flags


def parse_rows(lines: list[str], places: Places, options: YoloOptions, keypoints: int, origin: Origin) -> Rows:
    """`keypoints` is how many columns of keypoints follow each box."""
    tables = read_numbers_by_width(lines, places)
    if options.rows == "tracks":
        widest = max((table.shape[1] for _, table in tables), default=0)
        untracked = widest - 1 if len(tables) == 2 else None  # A tracker gives no id until it has a track.
        tables = [(rows, table if table.shape[1] == untracked else table[:, :-1]) for rows, table in tables]
    if keypoints:
        tables = [
            (rows, _without_keypoints(table, keypoints, places.describe(rows[0]), options)) for rows, table in tables
        ]
    scored = _check_widths(tables, places, options, origin)

    class_id = np.empty(len(lines))
    score = np.empty(len(lines))
    boxes = np.empty((len(lines), 4))
    is_polygon = np.zeros(len(lines), dtype=np.bool_)
    for rows, table in tables:
        class_id[rows] = table[:, 0]
        coordinates = table[:, 1:]
        if scored:
            is_last = options.score_column == "last"
            score[rows] = coordinates[:, -1 if is_last else 0]
            coordinates = coordinates[:, :-1] if is_last else coordinates[:, 1:]
        is_polygon[rows] = coordinates.shape[1] > 4
        boxes[rows] = _enclosing_boxes(coordinates) if coordinates.shape[1] > 4 else coordinates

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
    return Rows(class_id.astype(np.int64), boxes, score if scored else None, is_polygon)


def _without_keypoints(table: Floats, keypoints: int, place: str, options: YoloOptions) -> Floats:
    spare = table.shape[1] - BOX_WIDTH - keypoints
    if spare not in (0, 1):
        cause = f"has {table.shape[1]} columns; a box and its keypoints take {BOX_WIDTH + keypoints}, a score one more."
        raise InputError(cause, place=place, remedy="Correct the row or `kpt_shape`.")
    first = BOX_WIDTH + (spare if options.score_column == "second" else 0)
    return np.delete(table, np.s_[first : first + keypoints], axis=1)


def _check_widths(tables: list[tuple[Ints, Floats]], places: Places, options: YoloOptions, origin: Origin) -> bool:
    """Whether the rows have scores. A class and pairs of coordinates make an odd width; a score makes it even."""
    if not tables:
        return False
    scored = 2 * sum(len(rows) for rows, table in tables if table.shape[1] % 2 == 0) > len(places.file)
    long_rows = [len(rows) for rows, table in tables if table.shape[1] >= SMALLEST_POLYGON]
    # Polygons differ in length. Rows of one length could as well be poses, rotated boxes or tracks.
    ambiguous = len(long_rows) == 1 and (len(tables) == 1 or long_rows[0] >= 3) and options.rows != "polygons"
    for rows, table in reversed(tables):
        width = table.shape[1]
        place = places.describe(rows[0])
        if width < BOX_WIDTH:
            raise InputError(f"has {width} of the 5 columns of `class cx cy w h`.", place=place, remedy="Correct it.")
        if width >= SMALLEST_POLYGON and ambiguous:
            cause = f"every long row has {width} columns, which could mean several things."
            remedy = (
                "Set {setting} to take the box around a polygon or a rotated box, "
                f"{origin.setting('kpt_shape')} for poses, or {origin.setting('rows', 'tracks')} for a track id last."
            )
            raise origin.error(cause, remedy, "rows", "polygons", code="ambiguous-rows", place=place)
        if (width % 2 == 0) != scored:
            others = "a score each" if scored else "no scores"
            cause = f"has {width} columns, which does not fit the other rows: they have {others}."
            raise InputError(cause, place=place, remedy="Correct it.")
    return scored


def _enclosing_boxes(coordinates: Floats) -> Floats:
    """(rows, 4) as cxcywh, from (rows, 2 * points)."""
    points = coordinates.reshape(-1, 2)
    low, high = extremes(points, np.arange(0, len(points), coordinates.shape[1] // 2))
    with np.errstate(invalid="ignore"):  # Infinities are reported later, with their place.
        return np.hstack([(low + high) / 2, high - low])
