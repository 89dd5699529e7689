"""Walks VOC XML files, and gathers the texts that boxes are made of."""

import os
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from lxml.etree import _Element as Element

from detbench_formats.decoders.spellings import folded, meaning_of
from detbench_formats.decoders.xml import XmlProblem, parse

CORNERS = ("xmin", "ymin", "xmax", "ymax")
STYLES = (
    CORNERS,
    ("x_left_top", "y_left_top", "width", "height"),
    ("xmin", "ymin", "width", "height"),
    ("x", "y", "w", "h"),
)
ROTATED_STYLES = (
    ("cx", "cy", "w", "h", "angle"),  # roLabelImg's
    tuple(f"{axis}_{corner}" for corner in ("left_top", "right_top", "right_bottom", "left_bottom") for axis in "xy"),
)
TURNING = frozenset(("angle", "rotation"))
NO_BOX = (0, ("0", "0", "0", "0"))
_STYLES_OF = {"bndbox": STYLES, "robndbox": ROTATED_STYLES}
_PICKERS = {box: [(len(tags), itemgetter(*map(folded, tags))) for tags in styles] for box, styles in _STYLES_OF.items()}
FIELDS = (
    "image", "line", "further", "name", "score", "difficult", "crowd", "pose", "truncated", "attributes", "style",
    "numbers", "rotated",
)  # fmt: skip
"""Of a row. `further` counts the boxes before this one in its object, and `style` is a position in STYLES.

`rotated` is None, or whether there is an upright box too, a position in ROTATED_STYLES and the numbers.
"""


class Texts(NamedTuple):
    sizes: list[tuple[str | None, str | None]]  # (files,)
    rows: list[tuple[Any, ...]]  # (boxes,) of FIELDS


def _problem(element: Element, cause: str, remedy: str) -> XmlProblem:
    return XmlProblem(cause, f"line {element.sourceline}", remedy)


class _Tags(dict[Any, str]):
    """What each tag means, in any letter case."""

    def __missing__(self, tag: Any) -> str:
        meaning = meaning_of(str(tag))
        # Other spellings of the score are kept apart, so that <score> itself comes first.
        self[tag] = "confidence" if meaning == "score" and folded(tag) != "score" else meaning
        return self[tag]


_MEANING = _Tags()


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
            _walk(parse(load(file)), image, texts)
        except OSError as error:
            raise XmlProblem(f"cannot be read ({error.strerror}).", file, "Check the path.") from error
        except XmlProblem as problem:
            cause, line, remedy = problem.args
            raise XmlProblem(cause, f"{file}, {line}", remedy) from None
    return texts


def _walk(root: Element, image: int, into: Texts) -> None:
    if _MEANING[root.tag] != "annotation":
        cause = f"the root is <{root.tag}>, not VOC's <annotation>."
        raise _problem(root, cause, "Move the file away, or check the format.")
    objects = []
    sized = root  # Some tools put the width and height directly in the root.
    for child in root:
        if (tag := _MEANING[child.tag]) == "object":
            objects.append(child)
        elif tag == "size" and sized is root:
            sized = child
    size = _texts(sized)
    into.sizes.append((size.get("width"), size.get("height")))

    for element in objects:
        texts: dict[str, str | None] = {}
        boxes = []
        attributes = None
        rotated = None
        for child in element:  # Direct children only. Of two with one tag, the last counts.
            if (tag := _MEANING[child.tag]) == "bndbox":
                boxes.append(child)
            elif tag == "robndbox":
                if rotated is not None:
                    raise _problem(child, "the object has two rotated boxes.", "Give each its own <object>.")
                rotated = child
            elif tag == "attributes":
                attributes = _attributes(child)
            else:
                texts[tag] = child.text
        text_of = texts.get
        if (attributes or not TURNING.isdisjoint(texts)) and rotated is None and _is_turned(texts, attributes or {}):
            cause = f"the box is rotated, but is not roLabelImg's <robndbox>. The object has {_children(element)}."
            raise _problem(element, cause, "Write it as one or, from CVAT, export `CVAT for images`.")
        if (not boxes and rotated is None) or not (name := (text_of("name") or "").strip()):
            cause = f"an object needs a <name> and a <bndbox>, but has {_children(element)}."
            raise _problem(element, cause, "Add what is missing.")
        score = text_of("score") or text_of("confidence")
        details = name, score, text_of("difficult"), text_of("crowd"), text_of("pose"), text_of("truncated"), attributes
        turned = None if rotated is None else (bool(boxes), *_box(rotated, "robndbox"))
        if rotated is not None and not boxes:
            into.rows.append((image, rotated.sourceline, 0, *details, *NO_BOX, turned))
        for further, box in enumerate(boxes):
            into.rows.append((image, box.sourceline, further, *details, *_box(box), None if further else turned))
    for stray in () if objects else root.iter("*"):
        if _MEANING[stray.tag] in _STYLES_OF:
            raise _problem(stray, "this box is not in an <object> directly inside <annotation>.", "Move it there.")


def _texts(element: Element) -> dict[str, str | None]:
    return {_MEANING[child.tag]: child.text for child in element}


def _attributes(element: Element) -> dict[str, str | None]:
    """CVAT gives each a <name> and a <value>. Other tools make the name the tag."""
    attributes = {}
    for child in element.iterchildren("*"):
        pair = _texts(child)
        attributes[meaning_of(pair.get("name") or child.tag)] = pair.get("value", child.text)
    return attributes


def _children(element: Element) -> str:
    return ", ".join(f"<{child.tag}>" for child in element.iterchildren("*")) or "nothing"


def _is_turned(texts: dict[str, str | None], attributes: dict[str, str | None]) -> bool:
    angles = [texts.get("angle"), texts.get("rotation"), attributes.get("rotation")]
    return any(map(_is_turn, angles))


def _is_turn(angle: str | None) -> bool:
    try:
        return float(angle or 0) % 360 > 0
    except ValueError:
        return False


def _box(element: Element, tag: str = "bndbox") -> tuple[int, tuple[str | None, ...]]:
    """The style, and the numbers in its order."""
    texts = _texts(element)
    for style, (count, pick) in enumerate(_PICKERS[tag]):
        try:
            if len(element) == count:
                return style, pick(texts)
        except KeyError:
            continue
    known = "; ".join(map(" ".join, _STYLES_OF[tag]))
    raise _problem(element, f"<{tag}> has {_children(element)}.", f"It needs exactly one of these sets: {known}.")
