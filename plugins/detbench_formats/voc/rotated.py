"""Rotated boxes in VOC XML, as roLabelImg and DIOR-R have them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from detbench.hooks.shapes import RotatedBoxes
from detbench.plugin import Boxes, Dataset, InputError, Source
from detbench_formats.decoders.voc import ROTATED_STYLES
from detbench_formats.shared.bulk_text import number_texts
from detbench_formats.shared.corners import is_turned
from detbench_formats.shared.values import parse_number

Rotated = tuple[bool, int, Sequence[str | None]]
"""As `rotated` in the decoder's rows."""
LARGEST_RADIANS = 6.3
ROBNDBOX = "    <robndbox>\n{}    </robndbox>\n".format(
    "".join(f"      <{tag}>%s</{tag}>\n" for tag in ROTATED_STYLES[0])
)


def with_rotated(dataset: Dataset, texts: Sequence[Rotated | None], source: Source) -> Dataset:
    """An object with only an upright box is turned by 0. One with only a rotated box gets the box around that."""
    with_angle: dict[int, list[float]] = {}  # by row
    with_corners: dict[int, list[float]] = {}
    unboxed = []
    for row, stated in enumerate(texts):
        if stated:
            has_box, style, values = stated
            numbers = with_corners if style else with_angle
            try:
                numbers[row] = list(map(parse_number, values, ROTATED_STYLES[style]))
            except InputError as error:
                raise error.within(dataset.place(row)) from None
            if not has_box:
                unboxed.append(row)
    as_stated = replace(dataset.boxes, format=source.origin.options.box_format or dataset.boxes.format)
    corners = RotatedBoxes.of_boxes(as_stated).corners
    corners[list(with_angle)] = _turned(with_angle, dataset, source).corners
    corners[list(with_corners)] = np.reshape(list(with_corners.values()), (-1, 4, 2))
    rotated = RotatedBoxes(corners)
    replace(dataset, boxes=rotated.enclosing()).validate()  # NaN would pass for a missing shape.
    boxes = dataset.boxes.values.copy()
    boxes[unboxed] = rotated.enclosing().to(as_stated.format)[unboxed]
    return replace(
        dataset, boxes=Boxes(boxes, dataset.boxes.format), shapes={"rotated": rotated}, boxes_derived=bool(unboxed)
    )


def _turned(numbers: dict[int, list[float]], dataset: Dataset, source: Source) -> RotatedBoxes:
    table = np.array(list(numbers.values()), dtype=np.float64).reshape(-1, 5)
    angles = source.origin.options.angles
    if (is_bad := ~np.isfinite(table).all(axis=1) | (table[:, 2:4] < 0).any(axis=1)).any():
        cause = "the rotated box has a negative size, or a number that is not finite."
        raise InputError(cause, place=dataset.place(list(numbers)[is_bad.argmax()]), remedy="Correct it.")
    if angles is None and (is_large := np.abs(table[:, 4]) > LARGEST_RADIANS).any():
        cause = f"the angle is {table[is_large.argmax(), 4]:g}, but roLabelImg's are radians."
        place = dataset.place(list(numbers)[is_large.argmax()])
        raise source.origin.error(cause, "Set {setting} to `degrees-cw` or `degrees-ccw`.", "angles", place=place)
    return RotatedBoxes.of_numbers(table, angles or "radians-cw")


def box_elements(dataset: Dataset, upright: Sequence[str]) -> list[str]:
    """Each object's <type>, which roLabelImg needs, and its boxes. An upright box that was stated is kept too."""
    rotated = cast(RotatedBoxes, dataset.in_units(normalized=False).shapes["rotated"])
    rows = np.flatnonzero(is_turned(dataset))
    numbers = rotated.take(rows).to_numbers("radians-cw")
    numbers[:, 4] %= np.pi
    elements = [f"    <type>bndbox</type>\n{box}" for box in upright]
    for row, *texts in zip(rows.tolist(), *map(number_texts, numbers.round(10).T), strict=True):
        stated = "" if dataset.boxes_derived else upright[row]
        elements[row] = f"    <type>robndbox</type>\n{stated}{ROBNDBOX % tuple(texts)}"
    return elements
