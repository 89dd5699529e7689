"""Reads CVAT's XML."""

from dataclasses import replace

from lxml.etree import _Element as Element

from detbench.plugin import Dataset, Images, InputError, Options, Source
from detbench_formats.cvat import cvat_files
from detbench_formats.cvat.elements import add_shapes, line_of
from detbench_formats.cvat.tracks import frames_of
from detbench_formats.shared.drawings import Drawings
from detbench_formats.shared.subfolders import only_file
from detbench_formats.shared.values import parse_sizes
from detbench_formats.shared.xml import parse_xml

NO_SUBSET = "default"


def read(source: Source, options: Options) -> Dataset:
    file = only_file(source, cvat_files(source), "CVAT XML")
    root = parse_xml(source, file)
    if root.tag != "annotations":
        cause = f"the root is <{root.tag}>, not CVAT's <annotations>."
        raise source.origin.error(cause, "Check {setting}.", "format", place=file)
    drawings = Drawings(_skeletons(root))
    elements = _of_one_subset(source, root.findall("image"))
    try:
        images, shapes = (_images(elements), elements) if root.find("track") is None else frames_of(root)
        add_shapes(shapes, drawings, has_points=next(root.iter("points"), None) is not None)
    except InputError as error:
        raise error.within(file) from None
    id_of = _declared_labels(root)
    labels = list(id_of)
    dataset = drawings.dataset(source, images, [file], "line", labels)
    # Labels that are numbers keep their own.
    if len(dataset.classes) == len(labels) and not all(map(str.isdecimal, labels)):
        return replace(dataset, classes=replace(dataset.classes, ids=list(id_of.values())))
    return dataset


def _images(elements: list[Element]) -> Images:
    names = [image.get("name", "") for image in elements]
    if "" in names:
        raise InputError("the <image> has no name.", place=line_of(elements[names.index("")]), remedy="Add one.")
    sizes = parse_sizes(*([image.get(side) for image in elements] for side in ("width", "height")))
    return Images(names=names, sizes=sizes, complete=True)


def _of_one_subset(source: Source, elements: list[Element]) -> list[Element]:
    """A project's subsets are its splits."""
    subsets = [image.get("subset") or NO_SUBSET for image in elements]
    if source.split is not None or set(subsets) <= {NO_SUBSET}:  # The file's folder may have been the split.
        return elements
    split = source.choose_split(dict.fromkeys(subsets))
    return [image for image, subset in zip(elements, subsets, strict=True) if subset == split]


def _declared_labels(root: Element) -> dict[str, int]:
    """Those of the task, job or project, with the ids that CVAT gives them when it exports COCO.

    The points of a skeleton are no classes, but each takes an id.
    """
    declared = dict.fromkeys(
        (label.findtext("parent") or "", label.findtext("name", "").strip())
        for label in root.iterfind("meta/*/labels/label")
    )
    return {name: number for number, (parent, name) in enumerate(declared, 1) if name and not parent}


def _skeletons(root: Element) -> dict[str, list[str]]:
    points: dict[str, dict[str, None]] = {}
    for label in root.iterfind("meta/*/labels/label[parent]"):
        if parent := label.findtext("parent", "").strip():
            points.setdefault(parent, {})[label.findtext("name", "").strip()] = None
    return {parent: list(names) for parent, names in points.items()}
