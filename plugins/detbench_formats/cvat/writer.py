"""Writes CVAT's XML for images."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from detbench.plugin import Dataset, Written
from detbench_formats.shared.bulk_text import joined_by, number_texts, picked, xml_text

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
BOX = '    <box label="{}" occluded="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}">{}</box>\n'


def write(dataset: Dataset, path: Path) -> Written:
    dataset = dataset.in_units(normalized=False)
    attributes = _attributes(dataset)
    occluded = [int(text.lower() in ("1", "true", "yes")) for text in attributes.pop("occluded", [""] * len(dataset))]
    labels = [xml_text(str(key)) for key in dataset.classes.keys]
    images = [xml_text(str(key)) for key in dataset.images.keys]
    elements = [_elements(name, texts) for name, texts in attributes.items()]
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
        corners = map(number_texts, dataset.boxes.to("xyxy").T)
        shapes = list(map(BOX.format, row_labels, occluded, *corners, inside))
    sizes = map(number_texts, np.nan_to_num(dataset.images.known_sizes()).T)
    pictures = map(IMAGE.format, range(len(images)), images, *sizes, joined_by(dataset.image, len(images), shapes))

    # CVAT takes only those attributes that a label declares.
    declared = "".join(DECLARED.format(xml_text(name)) for name in attributes)
    order = dict.fromkeys(dataset.classes.positions_by_id().values()) if dataset.classes.ids else range(len(labels))
    listing = "".join(LABEL.format(labels[position], declared) for position in order) + skeleton_labels
    path.write_bytes(DOCUMENT.format(len(images), listing, "".join(pictures)).encode())
    return Written(notes)


def _attributes(dataset: Dataset) -> dict[str, list[str]]:
    flags = {"iscrowd": dataset.flags("crowd"), "difficult": dataset.flags("difficult")}
    columns = {**dataset.extras, **{name: column for name, column in flags.items() if column.any()}}
    if dataset.score is not None:
        columns["score"] = dataset.score
    return {name: list(map(_text, column.tolist())) for name, column in columns.items()}


def _text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _elements(name: str, texts: Iterable[str]) -> Iterable[str]:
    opening = f'<attribute name="{xml_text(name)}">'
    return map(cache(lambda text: text and f"{opening}{xml_text(text)}</attribute>"), texts)
