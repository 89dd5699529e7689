"""Reads CVAT's XML."""

from dataclasses import replace

from lxml.etree import _Element as Element

from detbench.hooks.helpers import counted
from detbench.plugin import Dataset, Images, InputError, Options, Source
from detbench_formats.cvat import cvat_files
from detbench_formats.cvat.elements import add_shapes, line_of
from detbench_formats.cvat.tracks import frames_of
from detbench_formats.shared.drawings import Drawings
from detbench_formats.shared.subfolders import of_one_split
from detbench_formats.shared.values import parse_sizes
from detbench_formats.shared.xml import parse_xml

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
    drawings = Drawings()
    drawings.skeletons = _skeletons(root)
    pictures = _of_one_subset(source, root.findall("image"))
    try:
        images, shapes = _images_of(pictures) if root.find("track") is None else frames_of(root)
        add_shapes(shapes, drawings)
    except InputError as error:
        raise error.within(files[0]) from None
    id_of = _declared_labels(root)
    labels = list(id_of)
    dataset = drawings.dataset(source, images, files, "line", labels)
    # Labels that are numbers keep their own.
    if len(dataset.classes) == len(labels) and not all(map(str.isdecimal, labels)):
        return replace(dataset, classes=replace(dataset.classes, ids=list(id_of.values())))
    return dataset


def _images_of(pictures: list[Element]) -> tuple[Images, list[list[Element]]]:
    """The images, and the shapes on each."""
    names = [picture.get("name", "") for picture in pictures]
    if "" in names:
        raise InputError("the <image> has no name.", place=line_of(pictures[names.index("")]), remedy="Add one.")
    sizes = parse_sizes(*([picture.get(side) for picture in pictures] for side in ("width", "height")))
    shapes = [list(picture.iterchildren("*")) for picture in pictures]
    return Images(names=names, sizes=sizes, complete=True), shapes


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


def _skeletons(root: Element) -> dict[str, list[str]]:
    points: dict[str, dict[str, None]] = {}
    for label in root.iterfind("meta/*/labels/label[parent]"):
        if parent := label.findtext("parent", "").strip():
            points.setdefault(parent, {})[label.findtext("name", "").strip()] = None
    return {parent: list(names) for parent, names in points.items()}
