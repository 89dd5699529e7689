"""Reads VOC XML."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
from lxml.etree import _Element as Element

from detbench.plugin import (
    Boxes,
    Classes,
    Dataset,
    Images,
    InputError,
    KeyIndex,
    Note,
    Places,
    Source,
    counted,
    file_stem,
    valid_sizes,
)
from detbench_formats._values import parse_flag, parse_number, parse_size, whole_scores
from detbench_formats._xml import parse_xml

CORNERS = ("xmin", "ymin", "xmax", "ymax")
BOX_TAGS = {
    frozenset(tags): tags
    for tags in (
        CORNERS,
        ("x_left_top", "y_left_top", "width", "height"),
        ("xmin", "ymin", "width", "height"),
        ("x", "y", "w", "h"),
    )
}
TURNING = frozenset(("robndbox", "angle", "rotation", "attributes"))


class Row(NamedTuple):
    image: int
    line: int
    name: str
    box: list[float]
    has_size: bool
    score: float | None
    difficult: bool
    pose: str
    truncated: str
    further_box: bool


class Problem(Exception):
    """Something wrong at an element, before the file's name is added."""

    def __init__(self, element: Element, message: str) -> None:
        super().__init__(f"line {element.sourceline}: {message}")


def read_files(source: Source, files: list[str]) -> Dataset:
    if not files:
        raise InputError(f"{source.path}: holds no .xml file. Check {source.origin.setting('path')}.")
    files = source.in_image_set(files)
    rows: list[Row] = []
    sizes = []
    for image, file in enumerate(source.track(files)):
        try:
            root = _parse(source, file)
            sizes.append(_image_size(root))
            rows += _rows(root, image)
        except Problem as problem:
            raise InputError(f"{file}, {problem}") from None
    images = Images(names=list(map(file_stem, files)), sizes=valid_sizes(np.reshape(sizes, (-1, 2))), complete=True)
    return _dataset(source, rows, images, files)


def _parse(source: Source, file: str) -> Element:
    root = parse_xml(source, file)
    if root.tag != "annotation":
        raise Problem(
            root,
            f"the root is <{root.tag}>, not VOC's <annotation>. Move the file away, or check the format.",
        )
    return root


def _texts(element: Element) -> dict[str, str | None]:
    """The text of each direct child. Of two with one tag, the last counts."""
    return {child.tag: child.text for child in element}


def _children(element: Element) -> str:
    return ", ".join(f"<{child.tag}>" for child in element.iterchildren("*")) or "nothing"


def _image_size(root: Element) -> tuple[float, float]:
    size = _texts(next(root.iterchildren("size"), root))
    return parse_size(size.get("width")), parse_size(size.get("height"))


def _rows(root: Element, image: int) -> Iterator[Row]:
    objects = list(root.iterchildren("object"))
    if not objects and (stray := next(root.iter("bndbox"), None)) is not None:
        raise Problem(stray, "this box is not in an <object> directly inside <annotation>. Move it there.")
    for element in objects:
        texts = _texts(element)
        name = texts.get("name") or ""
        try:
            if not TURNING.isdisjoint(texts) and _is_turned(element, texts):
                raise ValueError(
                    f"the box is rotated, and only upright ones are read. The object has {_children(element)}."
                )
            if "bndbox" not in texts or not name.strip():
                raise ValueError(
                    f"an object needs a <name> and a <bndbox>, but has {_children(element)}. Add what is missing."
                )
            stated_score = texts.get("score") or texts.get("confidence")
            score = None if stated_score is None else parse_number(stated_score, "the score")
            difficult = parse_flag(texts.get("difficult"), "<difficult>")
        except ValueError as error:
            raise Problem(element, str(error)) from None
        pose, truncated = texts.get("pose") or "", texts.get("truncated") or ""
        for further, box in enumerate(element.iterchildren("bndbox")):
            line = cast(int, box.sourceline)
            yield Row(image, line, name.strip(), *_box(box), score, difficult, pose, truncated, further > 0)


def _is_turned(element: Element, texts: dict[str, str | None]) -> bool:
    # CVAT writes the angle as an attribute named rotation.
    attributes = map(_texts, element.iterfind("attributes/attribute"))
    angles = [
        texts.get("angle"),
        texts.get("rotation"),
        *(own.get("value") for own in attributes if own.get("name") == "rotation"),
    ]
    return "robndbox" in texts or any(angle and parse_size(angle) % 360 > 0 for angle in angles)


def _box(element: Element) -> tuple[list[float], bool]:
    """The four numbers, and whether the last two are a size."""
    texts = _texts(element)
    tags = BOX_TAGS.get(frozenset(texts))
    if tags is None or len(element) != 4:
        known = "; ".join(" ".join(own) for own in BOX_TAGS.values())
        raise Problem(element, f"<bndbox> has {_children(element)}. It needs exactly one of these sets: {known}.")
    try:
        return [parse_number(texts[tag], tag) for tag in tags], tags is not CORNERS
    except ValueError as error:
        raise Problem(element, str(error)) from None


def _dataset(source: Source, rows: list[Row], images: Images, files: list[str]) -> Dataset:
    columns = dict(zip(Row._fields, zip(*rows, strict=True) if rows else [()] * len(Row._fields), strict=True))
    image = np.array(columns["image"], dtype=np.int64)
    places = Places(files, image, np.array(columns["line"], dtype=np.int64))

    values = np.array(columns["box"], dtype=np.float64).reshape(-1, 4)
    has_size = np.array(columns["has_size"], dtype=np.bool_)
    if not has_size.all():
        values[has_size, 2:] += values[has_size, :2]

    notes = []
    if len(further := np.flatnonzero(columns["further_box"])):
        message = (
            f"{counted(len(further), 'further box')} in objects that had one already, each read as an object. "
            f"The first: {places.describe(int(further[0]))}."
        )
        notes.append(Note("several-boxes", len(further), message))

    classes = KeyIndex()
    return Dataset(
        image=image,
        label=classes.positions(columns["name"]),
        boxes=Boxes(values, "xywh" if has_size.all() else "xyxy"),
        images=images,
        classes=Classes(names=list(classes)),
        score=whole_scores(np.array(columns["score"], dtype=np.float64), places, source),
        difficult=np.array(columns["difficult"], dtype=np.bool_),
        extras={name: np.array(columns[name], dtype=object) for name in ("pose", "truncated")},
        notes=tuple(notes),
        places=places,
    )
