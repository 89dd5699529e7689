"""Walks VOC XML files, and gathers the texts that boxes are made of."""

import os
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from lxml.etree import _Element as Element

from detbench_formats.light.xml import XmlProblem, parse

CORNERS = ("xmin", "ymin", "xmax", "ymax")
STYLES = (
    CORNERS,
    ("x_left_top", "y_left_top", "width", "height"),
    ("xmin", "ymin", "width", "height"),
    ("x", "y", "w", "h"),
)
TURNING = frozenset(("robndbox", "angle", "rotation", "attributes"))
_PICKERS = [itemgetter(*tags) for tags in STYLES]
FIELDS = ("image", "line", "further", "name", "score", "difficult", "pose", "truncated", "style", "numbers")
"""Of a row. `further` counts the boxes before this one in its object, and `style` is a position in STYLES."""


class Texts(NamedTuple):
    sizes: list[tuple[str | None, str | None]]  # (files,)
    rows: list[tuple[Any, ...]]  # (boxes,) of FIELDS


class _Problem(Exception):
    def __init__(self, element: Element, message: str) -> None:
        super().__init__(f"line {element.sourceline}: {message}")


def read_bytes(file: str) -> bytes:
    """For small files, `open` costs more than the reading."""
    descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        parts = []
        while part := os.read(descriptor, 2**16):
            parts.append(part)
        return b"".join(parts)
    finally:
        os.close(descriptor)


def gather(load: Callable[[str], bytes], files: Sequence[tuple[int, str]]) -> Texts:
    """Each file comes with its image's number."""
    texts = Texts([], [])
    for image, file in files:
        try:
            _walk(parse(load(file), file), image, texts)
        except _Problem as problem:
            raise XmlProblem(f"{file}, {problem}") from None
        except OSError as error:
            raise XmlProblem(f"{file}: cannot be read ({error.strerror}). Check the path.") from error
    return texts


def _walk(root: Element, image: int, into: Texts) -> None:
    if root.tag != "annotation":
        message = f"the root is <{root.tag}>, not VOC's <annotation>. Move the file away, or check the format."
        raise _Problem(root, message)
    size = _texts(next(root.iterchildren("size"), root))
    into.sizes.append((size.get("width"), size.get("height")))

    element = None
    for element in root.iterchildren("object"):
        texts: dict[str, str | None] = {}
        boxes = []
        for child in element:  # Direct children only. Of two with one tag, the last counts.
            if (tag := child.tag) == "bndbox":
                boxes.append(child)
            else:
                texts[tag] = child.text
        text_of = texts.get
        if not TURNING.isdisjoint(texts) and _is_turned(element, texts):
            message = f"the box is rotated, and only upright ones are read. The object has {_children(element)}."
            raise _Problem(element, message)
        if not boxes or not (name := (text_of("name") or "").strip()):
            message = f"an object needs a <name> and a <bndbox>, but has {_children(element)}. Add what is missing."
            raise _Problem(element, message)
        score = text_of("score") or text_of("confidence")
        details = name, score, text_of("difficult"), text_of("pose"), text_of("truncated")
        for further, box in enumerate(boxes):
            into.rows.append((image, box.sourceline, further, *details, *_box(box)))
    if element is None and (stray := next(root.iter("bndbox"), None)) is not None:
        raise _Problem(stray, "this box is not in an <object> directly inside <annotation>. Move it there.")


def _texts(element: Element) -> dict[str, str | None]:
    return {child.tag: child.text for child in element}


def _children(element: Element) -> str:
    return ", ".join(f"<{child.tag}>" for child in element.iterchildren("*")) or "nothing"


def _is_turned(element: Element, texts: dict[str, str | None]) -> bool:
    # CVAT writes the angle as an attribute named rotation.
    attributes = map(_texts, element.iterfind("attributes/attribute"))
    angles = [texts.get("angle"), texts.get("rotation")]
    angles += [own.get("value") for own in attributes if own.get("name") == "rotation"]
    return "robndbox" in texts or any(map(_is_turn, angles))


def _is_turn(angle: str | None) -> bool:
    try:
        return float(angle or 0) % 360 > 0
    except ValueError:
        return False


def _box(element: Element) -> tuple[int, tuple[str | None, ...]]:
    """The style, and the four numbers in its order."""
    texts = _texts(element)
    for style, pick in enumerate(_PICKERS if len(element) == 4 else ()):
        try:
            return style, pick(texts)
        except KeyError:
            continue
    known = "; ".join(map(" ".join, STYLES))
    raise _Problem(element, f"<bndbox> has {_children(element)}. It needs exactly one of these sets: {known}.")
