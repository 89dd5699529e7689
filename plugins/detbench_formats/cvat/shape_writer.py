"""Masks, rotated boxes and keypoints as CVAT's elements."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from detbench.hooks.helpers import Floats
from detbench.hooks.shapes import Keypoints, RotatedBoxes
from detbench.plugin import Dataset
from detbench_formats.shared.bulk_text import number_rows, xml_text
from detbench_formats.shared.corners import is_turned
from detbench_formats.shared.drawn_keypoints import point_names
from detbench_formats.shared.drawn_objects import DrawnObject

BOX = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'
MASK = 'rle="{}" left="{}" top="{}" width="{}" height="{}"'
POINT = '      <points label="{}" outside="{:d}" occluded="{:d}" points="{},{}"></points>\n'
SKELETON_LABEL = "        <label><name>{}</name><type>skeleton</type><attributes></attributes><svg>{}</svg></label>\n"
POINT_LABEL = "        <label><name>{}</name><type>points</type><attributes></attributes><parent>{}</parent></label>\n"
NODE = (
    '<circle r="1.5" cx="50" cy="{0:.2f}" data-type="element node" data-element-id="{1}" data-node-id="{1}"'
    ' data-label-name="{2}"></circle>'
)


class ShapeWriter:
    def __init__(self, dataset: Dataset, labels: Sequence[str]) -> None:
        """The dataset is in pixels."""
        corners = dataset.boxes.to("xyxy").copy()
        self._rotation = np.zeros(len(dataset))
        if (turned := is_turned(dataset)).any():
            rotated = cast(RotatedBoxes, dataset.shapes["rotated"]).take(np.flatnonzero(turned))
            centre, size, angle = np.hsplit(rotated.to_numbers("degrees-cw"), [2, 4])
            corners[turned] = np.hstack([centre - size / 2, centre + size / 2]).round(10)
            self._rotation[turned] = angle[:, 0].round(10) % 360
        self._boxes = number_rows(corners)
        keypoints = cast(Keypoints | None, dataset.shapes.get("keypoints"))
        self._point_names = () if keypoints is None else point_names(keypoints.values.shape[1])
        self._skeleton = "skeleton"  # A skeleton's label can have no other shapes, so it is not the object's.
        while self._skeleton in labels:
            self._skeleton += "_"

    def elements(self, drawn: DrawnObject, label: object, occluded: int, inside: str) -> str:
        """`inside` holds the object's attributes."""
        shapes = [("polygon", f'points="{_points(polygon)}"') for polygon in drawn.polygons]
        if drawn.patch:
            shapes = [("mask", MASK.format(", ".join(map(str, drawn.patch.counts.tolist())), *drawn.patch[:4]))]
        if not shapes:
            rotation = f' rotation="{self._rotation[drawn.row]}"' if self._rotation[drawn.row] else ""
            shapes = [("box", BOX.format(*self._boxes[drawn.row].split()) + rotation)]
        group = f' group_id="{drawn.group}"' if drawn.group else ""
        text = "".join(
            f'    <{tag} label="{label}" occluded="{occluded}" {numbers}{group}>{inside}</{tag}>\n'
            for tag, numbers in shapes
        )
        if drawn.keypoints is None:
            return text
        points = "".join(
            POINT.format(name, visibility <= 0, visibility == 1, x, y)
            for name, (x, y, visibility) in zip(self._point_names, drawn.keypoints.tolist(), strict=True)
        )
        return f'{text}    <skeleton label="{self._skeleton}"{group}>\n{points}    </skeleton>\n'

    def skeleton_labels(self) -> str:
        """CVAT needs a drawing of the skeleton. Here its points stand in a column."""
        if not (names := self._point_names):
            return ""
        nodes = (NODE.format(100 * number / (len(names) + 1), number, name) for number, name in enumerate(names, 1))
        points = "".join(POINT_LABEL.format(name, self._skeleton) for name in names)
        return SKELETON_LABEL.format(self._skeleton, xml_text("".join(nodes))) + points


def _points(polygon: Floats) -> str:
    return ";".join(number_rows(polygon)).replace(" ", ",")
