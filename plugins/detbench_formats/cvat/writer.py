"""Writes CVAT's XML for images."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element

from detbench.plugin import Dataset, InputError
from detbench_formats._values import number_text
from detbench_formats.cvat.reader import CORNERS


def write_file(dataset: Dataset, path: Path) -> None:
    dataset = dataset.in_units(normalized=False)
    try:
        root = _document(dataset)
    except ValueError as error:
        raise InputError(f"{dataset.origin}: a name has a character that XML cannot hold. Rename it.") from error
    path.write_bytes(etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True))


def _document(dataset: Dataset) -> Element:
    attributes = _attributes(dataset)
    occluded = attributes.pop("occluded", [""] * len(dataset))
    labels = list(map(str, dataset.classes.keys))
    root = _filled(etree.Element("annotations"), {"version": "1.1"})
    _declare(etree.SubElement(root, "meta"), dataset, list(attributes))
    corners, label = dataset.boxes.to("xyxy").tolist(), dataset.label.tolist()
    sizes = np.nan_to_num(dataset.images.known_sizes())
    for image, rows in enumerate(dataset.rows_by_image()):
        width, height = map(number_text, sizes[image])
        name = str(dataset.images.keys[image])
        picture = etree.SubElement(root, "image", id=str(image), name=name, width=width, height=height)
        for row in rows.tolist():
            hidden = "1" if occluded[row].lower() in ("1", "true", "yes") else "0"
            edges = dict(zip(CORNERS, map(number_text, corners[row]), strict=True))
            box = etree.SubElement(picture, "box", {"label": labels[label[row]], "occluded": hidden, **edges})
            for attribute, texts in attributes.items():
                if texts[row]:
                    etree.SubElement(box, "attribute", name=attribute).text = texts[row]
    return root


def _attributes(dataset: Dataset) -> dict[str, list[str]]:
    flags = {"iscrowd": dataset.flags("crowd"), "difficult": dataset.flags("difficult")}
    columns = {**dataset.extras, **{name: own for name, own in flags.items() if own.any()}}
    if dataset.score is not None:
        columns["score"] = dataset.score
    return {name: list(map(_text, column.tolist())) for name, column in columns.items()}


def _text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _declare(meta: Element, dataset: Dataset, attributes: Sequence[str]) -> None:
    """CVAT takes only those attributes that a label declares."""
    classes = dataset.classes
    task = _filled(etree.SubElement(meta, "task"), {"size": str(len(dataset.images)), "mode": "annotation"})
    labels = etree.SubElement(task, "labels")
    for position in dict.fromkeys(classes.positions_by_id().values()) if classes.ids else range(len(classes)):
        label = _filled(etree.SubElement(labels, "label"), {"name": str(classes.keys[position])})
        declared = etree.SubElement(label, "attributes")
        for name in attributes:
            texts = {"name": name, "mutable": "False", "input_type": "text", "default_value": "", "values": ""}
            _filled(etree.SubElement(declared, "attribute"), texts)


def _filled(parent: Element, texts: Mapping[str, str]) -> Element:
    for tag, text in texts.items():
        etree.SubElement(parent, tag).text = text
    return parent
