"""Reads CVAT's XML for images."""

from dataclasses import replace
from typing import cast

import numpy as np
from lxml.etree import _Element as Element

from detbench.hooks.helpers import counted, quoted, valid_sizes
from detbench.plugin import Dataset, Images, InputError, Source
from detbench_formats.shared.shapes import Shape, Shapes
from detbench_formats.shared.values import parse_number, parse_size
from detbench_formats.shared.xml import parse_xml

CORNERS = ("xtl", "ytl", "xbr", "ybr")
NO_SUBSET = "default"


def read_file(source: Source, files: list[str]) -> Dataset:
    if len(files) != 1:
        raise InputError(f"{source.path}: holds {counted(len(files), 'CVAT file')}. Give the path of one file.")
    root = parse_xml(source, files[0])
    if root.tag != "annotations":
        raise InputError(f"{files[0]}: the root is <{root.tag}>, not CVAT's <annotations>. Check the format.")
    if (track := root.find("track")) is not None:
        raise InputError(
            f"{files[0]}, line {track.sourceline}: a <track> is CVAT's format for video, which is not read. "
            "Export the task as `CVAT for images 1.1`."
        )
    pictures = _of_one_subset(source, root.findall("image"))
    shapes = Shapes()
    for image, picture in enumerate(source.track(pictures)):
        element = picture
        try:
            if not picture.get("name"):
                raise ValueError("the <image> has no name. Add one.")
            for element in picture.iterchildren("*"):
                _add(element, image, shapes)
        except ValueError as error:
            raise InputError(f"{files[0]}, line {element.sourceline}: {error}") from None
    sizes = [parse_size(picture.get(side)) for picture in pictures for side in ("width", "height")]
    names = [picture.get("name", "") for picture in pictures]
    images = Images(names=names, sizes=valid_sizes(np.reshape(sizes, (-1, 2))), complete=True)
    id_of = _declared_labels(root)
    labels = list(id_of)
    dataset = shapes.dataset(source, images, files, "line", labels)
    # Labels that are numbers keep their own.
    if len(dataset.classes) == len(labels) and not all(map(str.isdecimal, labels)):
        return replace(dataset, classes=replace(dataset.classes, ids=list(id_of.values())))
    return dataset


def _of_one_subset(source: Source, pictures: list[Element]) -> list[Element]:
    """A project's subsets are its splits."""
    subsets = [picture.get("subset") or NO_SUBSET for picture in pictures]
    if source.split is not None or set(subsets) <= {NO_SUBSET}:  # The file's folder may have been the split.
        return pictures
    split = source.choose_split(dict.fromkeys(subsets))
    return [picture for picture, subset in zip(pictures, subsets, strict=True) if subset == split]


def _declared_labels(root: Element) -> dict[str, int]:
    """Those of the task, job or project, with the ids that CVAT gives them when it exports COCO.

    The points of a skeleton are no classes, but each takes an id.
    """
    declared = dict.fromkeys(
        (label.findtext("parent") or "", label.findtext("name", "").strip())
        for label in root.iterfind("meta/*/labels/label")
    )
    return {name: number for number, (parent, name) in enumerate(declared, 1) if name and not parent}


def _add(element: Element, image: int, shapes: Shapes) -> None:
    coordinates = _coordinates(element)
    if coordinates is None:
        shapes.skip(element.tag)
        return
    if (rotation := element.get("rotation")) and parse_number(rotation, "rotation") % 180 != 0:
        raise ValueError(f"the {element.tag} is rotated, and only upright ones are read. Redraw or remove it.")
    attributes = (
        {own.get("name", ""): own.text or "" for own in element.iterchildren("attribute")} if len(element) else {}
    )
    attributes["occluded"] = element.get("occluded", "0")
    label, line = element.get("label", "").strip(), cast(int, element.sourceline)
    shapes.add(Shape(image, line, label, coordinates, element.tag == "box", attributes), element.get("group_id"))


def _numbers(element: Element, names: tuple[str, ...]) -> list[float]:
    return list(map(parse_number, map(element.get, names), names))


def _coordinates(element: Element) -> list[float] | None:
    match element.tag:
        case "box":
            return _numbers(element, CORNERS)
        case "polygon":
            points = [point.split(",") for point in element.get("points", "").strip("; ").split(";")]
            if set(map(len, points)) != {2}:
                raise ValueError(f"the points are {quoted(element.get('points', ''))}. Write them as x,y;x,y;x,y.")
            return [parse_number(text, "a point") for point in points for text in point]
        case "ellipse":
            x, y, radius_x, radius_y = _numbers(element, ("cx", "cy", "rx", "ry"))
            return [x - radius_x, y - radius_y, x + radius_x, y + radius_y]
        case "mask":
            left, top, width, height = _numbers(element, ("left", "top", "width", "height"))
            return [left, top, left + width, top + height]
        case "points" | "polyline" | "cuboid" | "skeleton" | "tag":
            return None
    raise ValueError(f"<{element.tag}> is not one of CVAT's shapes. Correct or remove it.")
