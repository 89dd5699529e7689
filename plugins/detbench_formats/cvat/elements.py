"""Reads the elements that are CVAT's shapes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress, groupby, islice, repeat
from operator import attrgetter
from typing import Any, cast

import numpy as np
from lxml.etree import _Element as Element

from detbench.hooks.helpers import quoted
from detbench.plugin import InputError
from detbench_formats.shared.drawings import Drawings
from detbench_formats.shared.figures import Drawing, Ellipse, Patch, Point, PointSet
from detbench_formats.shared.values import parse_number

CORNERS = ("xtl", "ytl", "xbr", "ybr")
ELLIPSE = ("cx", "cy", "rx", "ry")
PATCH = ("left", "top", "width", "height")
READ = ("box", "ellipse", "polygon", "mask", "points", "skeleton")
WITHOUT_AREA = ("polyline", "cuboid", "tag")
MOST_PIXELS = 2**31 - 1
FEWEST_IN_BULK = 8  # boxes
MOST_IN_BULK = 200  # So many stay in the cache from one column to the next.


def line_of(element: Element) -> str:
    return f"line {element.sourceline}"


def add_shapes(shapes: Sequence[Element | list[Element]], drawings: Drawings, has_points: bool) -> None:
    """`shapes` has each image's. Stretches of upright boxes are read column by column, which is quicker."""
    images = iter(np.repeat(np.arange(len(shapes)), list(map(len, shapes))).tolist())
    for tag, elements in groupby(chain.from_iterable(shapes), attrgetter("tag")):
        while stretch := list(islice(elements, MOST_IN_BULK)):
            stretch_images = list(islice(images, len(stretch)))
            if tag == "box" and len(stretch) >= FEWEST_IN_BULK:
                with suppress(TypeError, ValueError):  # The fault is then found below, with its place.
                    if _add_upright_boxes(stretch, stretch_images, drawings, has_points):
                        continue
            for element, image in zip(stretch, stretch_images, strict=True):
                try:
                    _add(element, image, drawings)
                except InputError as error:
                    raise error.within(line_of(element)) from None


def _column(elements: Iterable[Element], name: str, default: str | None = None) -> Iterator[Any]:
    return map(Element.get, elements, repeat(name.encode()), repeat(default))  # lxml would encode a str each time.


def _add_upright_boxes(boxes: list[Element], images: list[int], drawings: Drawings, has_points: bool) -> bool:
    """Adds none, unless all are upright and labelled, and hold nothing but attributes."""
    labels = list(map(str.strip, _column(boxes, "label")))
    if "" in labels or any(float(rotation or 0) % 180 for rotation in set(_column(boxes, "rotation"))):
        return False
    child_counts = list(map(len, boxes))
    children = list(chain.from_iterable(compress(boxes, child_counts)))
    if set(map(attrgetter("tag"), children)) - {"attribute"}:
        return False
    corners = [0.0] * (4 * len(boxes))
    for position, name in enumerate(CORNERS):
        corners[position::4] = map(float, _column(boxes, name))
    groups = _column(boxes, "group_id") if has_points else [None] * len(boxes)  # Only keypoints look for their box.
    rows = drawings.add_boxes(images, map(attrgetter("sourceline"), boxes), labels, groups, corners)
    child_rows = np.repeat(np.arange(rows.start, rows.stop), child_counts).tolist()
    drawings.attributes.add(child_rows, _column(children, "name", ""), [child.text or "" for child in children])
    drawings.attributes.add(rows, ["occluded"] * len(rows), _column(boxes, "occluded", "0"))
    return True


def _add(element: Element, image: int, drawings: Drawings) -> None:
    tag = element.tag
    if tag in WITHOUT_AREA or (tag == "skeleton" and element.find("points") is None):
        drawings.skipped[tag] += 1
        return
    if tag not in READ:
        name = f"<{tag}>" if isinstance(tag, str) else element.text  # Entities are never expanded.
        raise InputError(f"{name} is not one of CVAT's shapes.", remedy="Correct or remove it.")
    children = element.iterchildren("attribute") if len(element) else ()
    attributes = {child.get("name", ""): child.text or "" for child in children}
    attributes["occluded"] = element.get("occluded", "0")
    label = element.get("label", "").strip()
    line = cast(int, element.sourceline)
    group = element.get("group_id")
    if tag in ("points", "skeleton"):
        drawing = Drawing(image, line, label, [], False, attributes)
        drawings.point_sets.append(PointSet(drawing, tag, group, partial(_keypoints, element)))
    else:
        coordinates, figure = _outline(element)
        drawings.add(Drawing(image, line, label, coordinates, tag == "box", attributes, figure), group)


def numbers_of(element: Element, names: tuple[str, ...]) -> list[float]:
    return list(map(parse_number, map(element.get, names), names))


def points_of(element: Element) -> list[float]:
    """x, y, x, y, ..."""
    text = element.get("points", "").strip("; ")
    if set(map(str.count, text.split(";"), repeat(","))) != {1}:
        raise InputError(f"the points are {quoted(element.get('points', ''))}.", remedy="Write them as x,y;x,y;x,y.")
    words = text.replace(";", ",").split(",")
    try:
        return list(map(float, words))
    except ValueError:
        return [parse_number(word, "a point") for word in words]


def rotation_of(element: Element) -> float:
    """In degrees, clockwise about the centre."""
    rotation = parse_number(element.get("rotation") or "0", "rotation")
    if not math.isfinite(rotation):
        raise InputError("the rotation is not a finite number.", remedy="Correct it.")
    return rotation


def _outline(element: Element) -> tuple[list[float], Ellipse | partial[Patch] | None]:
    rotation = rotation_of(element)
    turn = math.radians(rotation) if rotation % 180 else 0
    match element.tag:
        case "box":
            corners = numbers_of(element, CORNERS)
            return _turned(*corners, turn=turn) if turn else corners, None
        case "ellipse":
            x, y, radius_x, radius_y = numbers_of(element, ELLIPSE)
            reach_x = math.hypot(radius_x * math.cos(turn), radius_y * math.sin(turn))
            reach_y = math.hypot(radius_x * math.sin(turn), radius_y * math.cos(turn))
            return [x - reach_x, y - reach_y, x + reach_x, y + reach_y], Ellipse(x, y, radius_x, radius_y, turn)
        case "polygon" | "mask" if turn:
            raise InputError(f"a <{element.tag}> cannot be rotated.", remedy="Remove `rotation`.")
        case "polygon":
            return points_of(element), None
    left, top, width, height = numbers_of(element, PATCH)
    return [left, top, left + width, top + height], partial(_patch, element)


def _turned(left: float, top: float, right: float, bottom: float, *, turn: float) -> list[float]:
    if right < left or bottom < top:
        raise InputError("the rotated box has a negative width or height.", remedy="Correct it.")
    centre = complex(left + right, top + bottom) / 2
    corners = complex(left, top), complex(right, top), complex(right, bottom), complex(left, bottom)
    turned = [centre + (corner - centre) * complex(math.cos(turn), math.sin(turn)) for corner in corners]
    return [number for corner in turned for number in (corner.real, corner.imag)]


def _patch(element: Element) -> Patch:
    box = numbers_of(element, PATCH)
    left, top, width, height = map(int, box)
    if [left, top, width, height] != box or min(width, height) < 1 or width * height > MOST_PIXELS:
        raise InputError("the mask's box must be whole pixels, and no larger than an image.", remedy="Correct it.")
    try:
        counts = list(map(int, element.get("rle", "").split(",")))
    except ValueError:
        raise InputError("the mask's `rle` is not whole numbers with commas between.", remedy="Correct it.") from None
    if min(counts) < 0 or sum(counts) != width * height:
        cause = f"the runs of the mask's `rle` do not add up to its size, {width} x {height}."
        raise InputError(cause, remedy="Export it again.")
    return Patch(left, top, width, height, np.array(counts, dtype=np.int64))


def _keypoints(element: Element) -> list[Point]:
    """A skeleton's points have names, and those of a <points> only their order."""
    points = []
    for part in element.iter("points"):
        name = None if part is element else part.get("label", "").strip()
        visibility = 0 if part.get("outside") == "1" else 1 if part.get("occluded") == "1" else 2
        numbers = points_of(part)
        points += [Point(name, x, y, visibility) for x, y in zip(numbers[0::2], numbers[1::2], strict=True)]
    return points
