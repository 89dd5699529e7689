"""Masks, rotated boxes and keypoints as LabelMe's shapes."""

from typing import Any

from detbench_formats.labelme.bitmaps import encode
from detbench_formats.shared.drawn_keypoints import point_names
from detbench_formats.shared.drawn_objects import DrawnObject
from detbench_formats.shared.patches import bitmap_of

Shape = dict[str, Any]


def shapes_of(drawn: DrawnObject, rectangle: Shape) -> list[Shape]:
    """`rectangle` is the object's box, with its label, flags and score."""
    rectangle = rectangle | {"group_id": drawn.group}
    shapes = [rectangle | {"shape_type": "polygon", "points": polygon.tolist()} for polygon in drawn.polygons]
    if patch := drawn.patch:
        points = [[patch.left, patch.top], [patch.left + patch.width - 1, patch.top + patch.height - 1]]
        shapes = [rectangle | {"shape_type": "mask", "points": points, "mask": encode(bitmap_of(patch))}]
    if drawn.corners is not None:
        shapes = [rectangle | {"shape_type": "oriented_rectangle", "points": drawn.corners.tolist()}]
    shapes = shapes or [rectangle]
    if drawn.keypoints is not None:
        for name, (x, y, visibility) in zip(point_names(len(drawn.keypoints)), drawn.keypoints.tolist(), strict=True):
            if visibility > 0:
                point = {"label": name, "points": [[x, y]], "group_id": drawn.group, "shape_type": "point"}
                shapes.append(point | {"flags": {"occluded": True} if visibility == 1 else {}})
    return shapes
