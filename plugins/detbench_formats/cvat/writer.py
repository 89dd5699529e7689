"""Writes CVAT's XML for images."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.plugin import Dataset, Floats, Written
from detbench_formats.shared.bulk_text import joined_by, number_rows, picked, xml_text
from detbench_formats.shared.values import number_or_nan

DOCUMENT = """\
<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <size>{}</size>
      <mode>annotation</mode>
      <labels>
{}      </labels>
    </task>
  </meta>
{}</annotations>
"""
LABEL = "        <label><name>{}</name><attributes>{}</attributes></label>\n"
DECLARED = (
    "<attribute><name>{}</name><mutable>False</mutable><input_type>text</input_type>"
    "<default_value></default_value><values></values></attribute>"
)
IMAGE = '  <image id="{}" name="{}" width="{}" height="{}">\n{}  </image>\n'


def write(dataset: Dataset, path: Path) -> Written:
    dataset = dataset.in_units(normalized=False)
    attributes = _attributes(dataset)
    occluded = _occluded(attributes.pop("occluded")) if "occluded" in attributes else [0] * len(dataset)
    labels = [xml_text(str(key)) for key in dataset.classes.keys]
    images = [xml_text(str(key)) for key in dataset.images.keys]
    elements = [_elements(name, column) for name, column in attributes.items()]
    inside = list(map("".join, zip([""] * len(dataset), *elements, strict=True)))
    row_labels = picked(labels, dataset.label)
    skeleton_labels = ""
    notes = []
    if dataset.shapes:
        from detbench_formats.cvat.shape_writer import ShapeWriter
        from detbench_formats.shared.drawn_objects import drawn_objects, replaced_box_notes

        writer = ShapeWriter(dataset, labels)
        shapes = list(map(writer.elements, drawn_objects(dataset), row_labels, occluded, inside))
        skeleton_labels = writer.skeleton_labels()
        notes = replaced_box_notes(dataset)
    else:
        rows = zip(row_labels, occluded, *_text_columns(dataset.boxes.to("xyxy")), inside, strict=True)
        shapes = [
            f'    <box label="{label}" occluded="{flag}" xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}">{children}</box>\n'
            for label, flag, x1, y1, x2, y2, children in rows
        ]
    sizes = _text_columns(np.nan_to_num(dataset.images.known_sizes()))
    pictures = map(IMAGE.format, range(len(images)), images, *sizes, joined_by(dataset.image, len(images), shapes))

    # CVAT takes only those attributes that a label declares.
    declared = "".join(DECLARED.format(xml_text(name)) for name in attributes)
    order = dict.fromkeys(dataset.classes.positions_by_id().values()) if dataset.classes.ids else range(len(labels))
    listing = "".join(LABEL.format(labels[position], declared) for position in order) + skeleton_labels
    path.write_bytes(DOCUMENT.format(len(images), listing, "".join(pictures)).encode())
    return Written(notes)


def _text_columns(table: Floats) -> list[list[str]]:
    return [column.split() for column in number_rows(table.T)]


def _attributes(dataset: Dataset) -> dict[str, NDArray[Any]]:
    flags = {"iscrowd": dataset.flags("crowd"), "difficult": dataset.flags("difficult")}
    columns = {**dataset.extras, **{name: column for name, column in flags.items() if column.any()}}
    return columns if dataset.score is None else columns | {"score": dataset.score}


def _occluded(column: NDArray[Any]) -> list[int]:
    """CVAT has only 0 and 1, where KITTI has degrees of occlusion."""
    texts = list(map(str, column.tolist()))
    flag_of = {text: int(text.lower() in ("true", "yes") or number_or_nan(text) > 0) for text in set(texts)}
    return list(map(flag_of.__getitem__, texts))


def _text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _elements(name: str, column: NDArray[Any]) -> Iterable[Any]:
    opening = f'<attribute name="{xml_text(name)}">'
    if column.dtype.kind in "iuf":  # Numbers need no escaping.
        return [f"{opening}{number}</attribute>" for number in column.tolist()]
    element = cache(lambda text: text and f"{opening}{xml_text(text)}</attribute>")
    if column.dtype.kind == "b":
        return picked([element("false"), element("true")], column)
    return map(element, map(_text, column.tolist()))
