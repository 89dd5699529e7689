"""Writes CVAT's XML for images."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from detbench.plugin import Dataset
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


def write(dataset: Dataset, path: Path) -> None:
    dataset = dataset.in_units(normalized=False)
    attributes = _attributes(dataset)
    occluded = [int(text.lower() in ("1", "true", "yes")) for text in attributes.pop("occluded", [""] * len(dataset))]
    labels = [xml_text(str(key)) for key in dataset.classes.keys]
    images = [xml_text(str(key)) for key in dataset.images.keys]
    elements = [_elements(name, texts) for name, texts in attributes.items()]
    inside = map("".join, zip([""] * len(dataset), *elements, strict=True))
    corners = map(number_texts, dataset.boxes.to("xyxy").T)
    boxes = list(map(BOX.format, picked(labels, dataset.label), occluded, *corners, inside))
    sizes = map(number_texts, np.nan_to_num(dataset.images.known_sizes()).T)
    pictures = map(IMAGE.format, range(len(images)), images, *sizes, joined_by(dataset.image, len(images), boxes))

    # CVAT takes only those attributes that a label declares.
    declared = "".join(DECLARED.format(xml_text(name)) for name in attributes)
    order = dict.fromkeys(dataset.classes.positions_by_id().values()) if dataset.classes.ids else range(len(labels))
    listing = "".join(LABEL.format(labels[position], declared) for position in order)
    path.write_bytes(DOCUMENT.format(len(images), listing, "".join(pictures)).encode())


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
