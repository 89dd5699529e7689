"""Reads CVAT's XML for images."""

from dataclasses import replace
from typing import cast

from lxml.etree import _Element as Element

from detbench.hooks.helpers import counted, quoted
from detbench.plugin import Dataset, Images, InputError, Options, Source
from detbench_formats.cvat import cvat_files
from detbench_formats.shared.drawings import Drawing, Drawings
from detbench_formats.shared.subfolders import of_one_split
from detbench_formats.shared.values import parse_number, parse_sizes, rotated_box
from detbench_formats.shared.xml import parse_xml

CORNERS = ("xtl", "ytl", "xbr", "ybr")
NO_SUBSET = "default"


def read(source: Source, options: Options) -> Dataset:
    files = list(of_one_split(source, cvat_files(source) if source.path.is_dir() else [str(source.path)]))
    if len(files) != 1:
        cause = f"holds {counted(len(files), 'CVAT file')}."
        raise InputError(cause, place=source.path, remedy="Give the path of one file.")
    root = parse_xml(source, files[0])
    if root.tag != "annotations":
        cause = f"the root is <{root.tag}>, not CVAT's <annotations>."
        raise source.origin.error(cause, "Check {setting}.", "format", place=files[0])
    if (track := root.find("track")) is not None:
        cause = "a <track> is CVAT's format for video, which is not read."
        remedy = "Export the task as `CVAT for images 1.1`."
        raise InputError(cause, place=f"{files[0]}, line {track.sourceline}", remedy=remedy)
    pictures = _of_one_subset(source, root.findall("image"))
    drawings = Drawings()
    for image, picture in enumerate(source.track(pictures)):
        element = picture
        try:
            if not picture.get("name"):
                raise InputError("the <image> has no name.", remedy="Add one.")
            for element in picture.iterchildren("*"):
                _add(element, image, drawings)
        except InputError as error:
            raise error.within(f"{files[0]}, line {element.sourceline}") from None
    sizes = parse_sizes(*([picture.get(side) for picture in pictures] for side in ("width", "height")))
    names = [picture.get("name", "") for picture in pictures]
    images = Images(names=names, sizes=sizes, complete=True)
    id_of = _declared_labels(root)
    labels = list(id_of)
    dataset = drawings.dataset(source, images, files, "line", labels)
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


def _add(element: Element, image: int, drawings: Drawings) -> None:
    coordinates = _coordinates(element)
    if coordinates is None:
        drawings.skip(element.tag)
        return
    if (rotation := element.get("rotation")) and parse_number(rotation, "rotation") % 180 != 0:
        raise rotated_box()
    children = element.iterchildren("attribute") if len(element) else ()
    attributes = {child.get("name", ""): child.text or "" for child in children}
    attributes["occluded"] = element.get("occluded", "0")
    label = element.get("label", "").strip()
    line = cast(int, element.sourceline)
    drawings.add(Drawing(image, line, label, coordinates, element.tag == "box", attributes), element.get("group_id"))


def _numbers(element: Element, names: tuple[str, ...]) -> list[float]:
    return list(map(parse_number, map(element.get, names), names))


def _coordinates(element: Element) -> list[float] | None:
    match element.tag:
        case "box":
            return _numbers(element, CORNERS)
        case "polygon":
            points = [point.split(",") for point in element.get("points", "").strip("; ").split(";")]
            if set(map(len, points)) != {2}:
                cause = f"the points are {quoted(element.get('points', ''))}."
                raise InputError(cause, remedy="Write them as x,y;x,y;x,y.")
            return [parse_number(text, "a point") for point in points for text in point]
        case "ellipse":
            x, y, radius_x, radius_y = _numbers(element, ("cx", "cy", "rx", "ry"))
            return [x - radius_x, y - radius_y, x + radius_x, y + radius_y]
        case "mask":
            left, top, width, height = _numbers(element, ("left", "top", "width", "height"))
            return [left, top, left + width, top + height]
        case "points" | "polyline" | "cuboid" | "skeleton" | "tag":
            return None
    raise InputError(f"<{element.tag}> is not one of CVAT's shapes.", remedy="Correct or remove it.")
