"""Writes VOC XML."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element

from detbench.plugin import Dataset, InputError
from detbench_formats._file_names import image_stems
from detbench_formats._values import number_text
from detbench_formats.voc.reader import CORNERS


def write_folder(dataset: Dataset, folder: Path) -> None:
    corners = dataset.in_units(normalized=False).boxes.to("xyxy")
    difficult = dataset.flags("difficult") | dataset.flags("crowd")  # As the VOC metrics treat crowds.
    sizes = np.nan_to_num(dataset.images.known_sizes())
    folder.mkdir()
    for image, (stem, rows) in enumerate(zip(image_stems(dataset), dataset.rows_by_image(), strict=True)):
        root = etree.Element("annotation")
        _fill(root, {"filename": str(dataset.images.keys[image])})
        _fill(
            etree.SubElement(root, "size"),
            dict(zip(("width", "height"), map(number_text, sizes[image]), strict=True)),
        )
        for row in rows:
            texts = {"name": str(dataset.classes.keys[dataset.label[row]])}
            for tag, default in (("pose", "Unspecified"), ("truncated", "0")):
                texts[tag] = str(dataset.extras[tag][row] or default) if tag in dataset.extras else default
            texts["difficult"] = str(int(difficult[row]))
            if dataset.score is not None:
                texts["score"] = number_text(dataset.score[row])
            element = _fill(etree.SubElement(root, "object"), texts)
            _fill(
                etree.SubElement(element, "bndbox"),
                dict(zip(CORNERS, map(number_text, corners[row]), strict=True)),
            )
        (folder / f"{stem}.xml").write_bytes(etree.tostring(root, encoding="utf-8", pretty_print=True))


def _fill(parent: Element, texts: Mapping[str, str]) -> Element:
    for tag, text in texts.items():
        try:
            etree.SubElement(parent, tag).text = text
        except ValueError as error:
            raise InputError(f"the name {text!r} has a character that XML cannot hold. Rename it.") from error
    return parent
