"""Works out what YOLO rows hold. Where the number of columns could mean two things, it stops."""

from typing import NamedTuple

import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints, Origin
from detbench.plugin import InputError, Places
from detbench_formats.shared.lines import read_numbers_by_width
from detbench_formats.yolo.options import YoloOptions

BOX_WIDTH = 5  # class, cx, cy, w, h
SMALLEST_POLYGON = 7


class Rows(NamedTuple):
    number: Ints  # the class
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

    number, score, boxes = np.empty(len(lines)), np.empty(len(lines)), np.empty((len(lines), 4))
    is_polygon = np.zeros(len(lines), dtype=np.bool_)
    for rows, table in tables:
        number[rows], coordinates = table[:, 0], table[:, 1:]
        if scored and options.score_column == "last":
            score[rows], coordinates = table[:, -1], table[:, 1:-1]
        elif scored:
            score[rows], coordinates = table[:, 1], table[:, 2:]
        if coordinates.shape[1] > 4:
            coordinates = _enclosing_boxes(coordinates)
            is_polygon[rows] = True
        boxes[rows] = coordinates

    if len(odd := np.flatnonzero(~((number >= 0) & (number < 2**53) & (number == np.floor(number))))):
        raise InputError(
            f"{places.describe(odd[0])}: a row starts with its class, a whole number from 0, but this one starts with "
            f"{number[odd[0]]:g}. Correct it, or check {origin.setting('format')}."
        )
    if origin.options.normalized is False and origin.options.box_format is None and not is_polygon.all():
        raise InputError(
            f"{origin}: rows in pixels are not YOLO's own, so their four numbers could be corners, a corner and a "
            f"size, or a centre and a size. Set {origin.setting('box_format')} to xyxy, xywh or cxcywh, whichever "
            "the tool that wrote them uses.",
            code="ambiguous-rows",
        )
    if scored and score.max() > 1 and (score == np.floor(score)).all() and boxes.max() < 2 and options.rows != "tracks":
        raise InputError(
            f"{places.describe(int(score.argmax()))}: the sixth column holds whole numbers such as {score.max():g}, "
            f"which are not scores. If they are track ids, set {origin.setting('rows', 'tracks')}.",
            code="ambiguous-rows",
        )
    return Rows(number.astype(np.int64), boxes, score if scored else None, is_polygon)


def _without_keypoints(table: Floats, keypoints: int, place: str, options: YoloOptions) -> Floats:
    spare = table.shape[1] - BOX_WIDTH - keypoints
    if spare not in (0, 1):
        raise InputError(
            f"{place}: has {table.shape[1]} columns, where a box and its keypoints take {BOX_WIDTH + keypoints}, and "
            "a score one more. Correct the row or `kpt_shape`."
        )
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
        width, place = table.shape[1], places.describe(rows[0])
        if width < BOX_WIDTH:
            raise InputError(f"{place}: has {width} of the 5 columns of `class cx cy w h`. Correct it.")
        if width >= SMALLEST_POLYGON and ambiguous:
            raise InputError(
                f"{place}: every long row has {width} columns, which could mean several things. Set "
                f"{origin.setting('rows', 'polygons')} to take the box around a polygon or a rotated box, "
                f"{origin.setting('kpt_shape')} for poses, or {origin.setting('rows', 'tracks')} for a track id last.",
                code="ambiguous-rows",
            )
        if (width % 2 == 0) != scored:
            raise InputError(
                f"{place}: has {width} columns, which does not fit the other rows: they have "
                f"{'a score each' if scored else 'no scores'}. Correct it."
            )
    return scored


def _enclosing_boxes(coordinates: Floats) -> Floats:
    points = coordinates.reshape(len(coordinates), -1, 2)
    low, high = points.min(axis=1), points.max(axis=1)
    with np.errstate(invalid="ignore"):  # Infinities are reported later, with their place.
        return np.hstack([(low + high) / 2, high - low])
