"""Reads VIA's JSON. It has no image sizes, and its users choose which attribute holds the class."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from math import nan
from operator import attrgetter

import msgspec
import numpy as np

from detbench.hooks.helpers import Ints, examples, parse_json, plain_key, quoted, unknown
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Places, Source
from detbench_formats.decoders.spellings import SPELLINGS, meaning_of
from detbench_formats.shared.drawings import skipped_notes
from detbench_formats.shared.drawn_attributes import Columns, attribute_columns
from detbench_formats.shared.regions import ImagePlaces, Outlines, ellipse_points, with_attributes, with_drawn_shapes
from detbench_formats.shared.subfolders import only_file
from detbench_formats.shared.table_layout import only_class
from detbench_formats.shared.values import distinct
from detbench_formats.via import ViaOptions, via_files

WITH_AREA = ("rect", "polygon", "circle", "ellipse")
WITHOUT_AREA = ("point", "polyline")
CLASS_ATTRIBUTES = ("class", "classes", "classname", "label", "labels", "category", "categoryname", "name", "names")
Value = str | int | float | bool | dict[str, bool] | list[str | int] | None
"""A checkbox is a mapping whose keys are the ticked options."""


class Shape(msgspec.Struct, gc=False):
    name: str
    x: float = nan
    y: float = nan
    width: float = nan
    height: float = nan
    all_points_x: tuple[float, ...] = ()
    all_points_y: tuple[float, ...] = ()
    cx: float = nan
    cy: float = nan
    r: float = nan
    rx: float = nan
    ry: float = nan
    theta: float = 0.0


class Region(msgspec.Struct, gc=False):
    shape_attributes: Shape
    region_attributes: dict[str, Value] = {}


class Entry(msgspec.Struct, gc=False):
    filename: str
    regions: list[Region] | dict[str, Region]  # VIA 1 numbers them.
    file_attributes: dict[str, Value] = {}


class Project(msgspec.Struct):
    entries: dict[str, Entry] = msgspec.field(name="_via_img_metadata")


def read(source: Source, options: ViaOptions) -> Dataset:
    file = only_file(source, via_files(source), "VIA JSON")
    text = source.text(file)
    is_project = '"_via_img_metadata"' in text
    by_key = parse_json(text, Project, file).entries if is_project else parse_json(text, dict[str, Entry], file)
    entries = list(by_key.values())
    lists = [entry.regions if isinstance(entry.regions, list) else list(entry.regions.values()) for entry in entries]
    regions = list(chain.from_iterable(lists))
    image = np.repeat(np.arange(len(entries)), list(map(len, lists))).astype(np.int64)
    number = np.arange(1, len(image) + 1) - np.searchsorted(image, image)
    names = [entry.filename for entry in entries]
    places = ImagePlaces([file], np.zeros_like(image), number, "region", names, image)

    kinds, kind = distinct([region.shape_attributes.name for region in regions])
    for position, name in enumerate(kinds):
        if name not in WITH_AREA + WITHOUT_AREA:
            place = places.describe(np.argmax(kind == position))
            raise InputError(unknown("shape", name, WITH_AREA + WITHOUT_AREA), place=place)
    kind_of_row = np.array(kinds, dtype=str)[kind]
    has_area = np.isin(kind_of_row, WITH_AREA)
    regions = list(compress(regions, has_area.tolist()))
    places = places.take(np.flatnonzero(has_area))

    shapes = [region.shape_attributes for region in regions]
    boxes = np.fromiter(chain.from_iterable(map(attrgetter("x", "y", "width", "height"), shapes)), np.float64)
    columns = _columns([region.region_attributes for region in regions], source)
    file_columns = _columns([entry.file_attributes for entry in entries], source)
    classes, label = _classes(columns, options, places, source)
    dataset = Dataset(
        image=image[has_area],
        label=label,
        boxes=Boxes(boxes.reshape(-1, 4), "xywh"),
        images=Images(names=names, complete=True, attributes=file_columns),
        classes=classes,
        notes=tuple(skipped_notes(Counter(kind_of_row[~has_area].tolist()), source)),
        places=places,
    )
    outlines = _outlines(shapes, np.flatnonzero(kind_of_row[has_area] != "rect"), places)
    return with_attributes(with_drawn_shapes(dataset, source, outlines), columns, source)


def _columns(records: Sequence[dict[str, Value]], source: Source) -> Columns:
    """Less those that are empty throughout. The ticked options of a checkbox are joined."""
    columns = attribute_columns(records, source)
    for column in columns.values():
        if not {dict, list}.isdisjoint(map(type, column)):
            column[:] = list(map(_joined, column))
    return {name: column for name, column in columns.items() if any(value not in (None, "") for value in column)}


def _joined(value: Value) -> object:
    if isinstance(value, dict):
        return ", ".join(option for option, is_ticked in value.items() if is_ticked)
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _classes(columns: Columns, options: ViaOptions, places: Places, source: Source) -> tuple[Classes, Ints]:
    """Takes the classes' column out of `columns`."""
    origin = source.origin
    rows = len(places.file)
    candidates = [name for name in columns if meaning_of(name) not in SPELLINGS]
    named_as_class = [name for name in candidates if meaning_of(name) in CLASS_ATTRIBUTES]
    chosen = options.class_attribute
    if not rows:
        return Classes(names=[]), np.empty(0, dtype=np.int64)
    if chosen is None and not named_as_class and (class_id := only_class(origin)) is not None:
        return Classes([plain_key(class_id)]), np.zeros(rows, dtype=np.int64)
    if chosen is None and len(candidates) == 1:
        chosen = candidates[0]
    elif chosen is None and len(named_as_class) == 1 and _is_only_plausible(named_as_class[0], candidates):
        chosen = named_as_class[0]
    if not candidates:
        cause = "no region has an attribute for its class."
        remedy = "If all are of one class, name it: {setting}."
        raise origin.error(cause, remedy, "classes", "[NAME]", code="no-class-names")
    if chosen is None or chosen not in columns:
        cause = f"has no attribute {quoted(chosen)}." if chosen else "several attributes could hold the class."
        remedy = f"Set {{setting}} to one of: {examples(candidates, 30)}."
        raise origin.error(cause, remedy, "class_attribute", code="bad-setting")
    names, label = distinct(columns.pop(chosen), lambda value: "" if value is None else str(value).strip())
    if "" in names:
        place = places.describe(np.argmax(label == names.index("")))
        raise InputError(f"the region has no {quoted(chosen)}.", place=place, remedy="Give it a class, or remove it.")
    return Classes(names=names), label


def _is_only_plausible(name: str, candidates: Sequence[str]) -> bool:
    """In VIA's own sample project, `name` is the individual and `type` is the class."""
    return meaning_of(name) != "name" or "type" not in map(meaning_of, candidates)


def _outlines(shapes: Sequence[Shape], rows: Ints, places: Places) -> Outlines:
    all_xs: list[Sequence[float]] = []
    all_ys: list[Sequence[float]] = []
    for row in rows.tolist():
        shape = shapes[row]
        xs: Sequence[float] = shape.all_points_x
        ys: Sequence[float] = shape.all_points_y
        if shape.name != "polygon":
            radii = (shape.r, shape.r) if shape.name == "circle" else (shape.rx, shape.ry)
            xs, ys = ellipse_points(shape.cx, shape.cy, *radii, shape.theta).T.tolist()
        if len(xs) != len(ys):
            cause = "`all_points_x` and `all_points_y` are not equally long."
            raise InputError(cause, place=places.describe(row), remedy="Correct them.")
        all_xs.append(xs)
        all_ys.append(ys)
    points = np.column_stack([np.fromiter(chain.from_iterable(axis), np.float64) for axis in (all_xs, all_ys)])
    return Outlines(rows, np.array(list(map(len, all_xs)), dtype=np.int64), points)
