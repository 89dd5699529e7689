"""CVAT for video: turns tracks into the shapes on each frame, as CVAT for images would list them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy

import numpy as np
from lxml.etree import SubElement
from lxml.etree import _Element as Element

from detbench.hooks.helpers import quoted
from detbench.plugin import Images, InputError
from detbench_formats.cvat.elements import CORNERS, ELLIPSE, WITHOUT_AREA, line_of, numbers_of, points_of, rotation_of
from detbench_formats.shared.values import parse_sizes

MOST_FRAMES = 10_000_000  # Nearly four days of video.
MOVING = {"box": CORNERS, "ellipse": ELLIPSE}


def frames_of(root: Element) -> tuple[Images, list[list[Element]]]:
    """Every frame, named as CVAT names its image, and the shapes on each."""
    if others := root.findall("image") or root.findall("meta/project/tasks/task")[1:]:
        cause = "the tracks could be of several videos."
        raise InputError(cause, place=line_of(others[0]), remedy="Export one task, or export as `CVAT for images`.")
    tracks = {track: _shapes_by_frame(track) for track in root.iterchildren("track")}
    frames = _frames(root, {frame for shapes in tracks.values() for frame in shapes})
    # CVAT itself writes every frame of a track, and leaves out only deleted ones.
    is_filled_in = root.find("track/*[@keyframe='0']") is not None
    on_frame: dict[int, list[Element]] = defaultdict(list)
    for track, shapes in tracks.items():
        if not is_filled_in:
            shapes = dict(_filled_in(shapes, frames))
        for frame, shape in shapes.items():
            if not _is_outside(shape):
                on_frame[frame].append(_with_track(shape, track))

    numbers = sorted({*frames, *on_frame})
    size = parse_sizes(*([root.findtext(f"meta//original_size/{side}")] for side in ("width", "height")))
    images = Images(
        names=[f"frame_{frame:06}.png" for frame in numbers],
        sizes=np.repeat(size, len(numbers), axis=0),
        complete=True,
        attributes={"frame": np.array(numbers, dtype=np.int64)},
    )
    return images, [on_frame.get(frame, []) for frame in numbers]


def _frame_number(text: str | None, element: Element) -> int:
    if not re.fullmatch(r"\s*\d{1,9}\s*", text or "") or int(text or "") > MOST_FRAMES:
        cause = f"the frame is {quoted(text or '')}, not a whole number from 0 to {MOST_FRAMES:,}."
        raise InputError(cause, place=line_of(element), remedy="Correct it.")
    return int(text or "")


def _shapes_by_frame(track: Element) -> dict[int, Element]:
    shapes: dict[int, Element] = {}
    for shape in track.iterchildren("*"):
        if shape.tag in ("track", "attribute"):  # Release 2.2 nests a track for each point of a skeleton.
            continue
        frame = _frame_number(shape.get("frame"), shape)
        if shapes.setdefault(frame, shape) is not shape:
            raise InputError(f"the track has frame {frame} twice.", place=line_of(shape), remedy="Remove one.")
    return shapes


def _frames(root: Element, used: set[int]) -> range:
    """Those that the task or job states, or else all up to the last that a track has."""

    def stated(tag: str, default: int) -> int:
        element = root.find(f"meta//{tag}")
        return default if element is None else _frame_number(element.text, element)

    step = re.search(r"step\s*=\s*([1-9]\d{0,8})", root.findtext("meta//frame_filter") or "")
    return range(stated("start_frame", 0), stated("stop_frame", max(used, default=-1)) + 1, int(step[1]) if step else 1)


def _is_outside(shape: Element) -> bool:
    """A skeleton says so for each of its points."""
    points = shape.findall("points") if shape.tag == "skeleton" else None
    return shape.get("outside") == "1" or bool(points and all(map(_is_outside, points)))


def _with_track(shape: Element, track: Element) -> Element:
    for name in ("label", "group_id"):
        if value := track.get(name):
            shape.set(name, value)
    SubElement(shape, "attribute", name="track_id").text = track.get("id")
    return shape


def _filled_in(keyframes: dict[int, Element], frames: range) -> Iterator[tuple[int, Element]]:
    """A shape moves evenly towards the next keyframe, though that be outside, and stays put after the last."""
    numbers = sorted(keyframes)
    if len(numbers) == 1 and numbers[0] + frames.step == frames.stop - 1:
        yield from keyframes.items()  # CVAT leaves the end off a single shape on the last frame but one.
        return
    for first, last in zip(numbers, [*numbers[1:], frames.stop], strict=False):
        before = keyframes[first]
        after = keyframes.get(last, before)
        named = {attribute.get("name") for attribute in after.iterchildren("attribute")}
        after.extend([deepcopy(kept) for kept in before.iterchildren("attribute") if kept.get("name") not in named])
        yield first, before
        if _is_outside(before) or before.tag in WITHOUT_AREA:
            continue
        for frame in range(first + frames.step, last, frames.step):
            shape = deepcopy(before)
            try:
                _move(shape, after, (frame - first) / (last - first))
            except InputError as error:
                raise error.within(line_of(before)) from None
            yield frame, shape


def _move(shape: Element, goal: Element, share: float) -> None:
    """Moves it that share of the way."""

    def between(start: list[float], end: list[float]) -> list[str]:
        return [repr(first + (last - first) * share) for first, last in zip(start, end, strict=True)]

    if shape.tag != goal.tag:
        raise InputError(f"the track goes from a <{shape.tag}> to a <{goal.tag}>.", remedy="Make two tracks of it.")
    if names := MOVING.get(shape.tag):
        for name, text in zip(names, between(numbers_of(shape, names), numbers_of(goal, names)), strict=True):
            shape.set(name, text)
        shorter_way = (rotation_of(goal) - rotation_of(shape) + 180) % 360 - 180
        shape.set("rotation", repr(rotation_of(shape) + shorter_way * share))
    elif shape.tag == "skeleton":
        goals = {point.get("label"): point for point in goal.iterchildren("points")}
        for point in shape.iterchildren("points"):
            _move(point, goals.get(point.get("label"), point), share)
    elif shape.tag == "points" and len(points_of(shape)) == len(points_of(goal)) == 2:  # Several points stay put.
        shape.set("points", ",".join(between(points_of(shape), points_of(goal))))
    elif shape.tag == "polygon" and points_of(shape) != points_of(goal):
        cause = "the polygon changes between keyframes, and the frames between are not in the file."
        raise InputError(cause, remedy="Export the task from CVAT, which fills them in.")
