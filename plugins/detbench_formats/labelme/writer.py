"""Writes LabelMe JSON."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detbench.plugin import Dataset, Written
from detbench_formats.shared.file_names import image_stems


def write(dataset: Dataset, folder: Path) -> Written:
    dataset = dataset.in_units(normalized=False)
    shapes = [[rectangle] for rectangle in _rectangles(dataset)]
    notes = []
    if dataset.shapes:
        from detbench_formats.labelme.shape_writer import shapes_of
        from detbench_formats.shared.drawn_objects import drawn_objects, replaced_box_notes

        for row, drawn in enumerate(drawn_objects(dataset)):
            shapes[row] = shapes_of(drawn, shapes[row][0])
        notes = replaced_box_notes(dataset)
    sizes = dataset.images.known_sizes()
    folder.mkdir()
    for image, (stem, rows) in enumerate(zip(image_stems(dataset), dataset.rows_by_image(), strict=True)):
        width, height = (int(side) if side.is_integer() else side for side in sizes[image].tolist())  # NaN: null.
        document: dict[str, Any] = {
            "version": "5.0.1",
            "flags": {},
            "shapes": [shape for row in rows.tolist() for shape in shapes[row]],
            "imagePath": str(dataset.images.keys[image]),
            "imageData": None,
            "imageHeight": height,
            "imageWidth": width,
        }
        (folder / f"{stem}.json").write_bytes(msgspec.json.format(msgspec.json.encode(document), indent=2))
    return Written(notes)


def _rectangles(dataset: Dataset) -> list[dict[str, Any]]:
    corners = dataset.boxes.to("xyxy").reshape(-1, 2, 2)
    if len(inside_out := np.flatnonzero((corners[:, 1] < corners[:, 0]).any(axis=1))):
        cause = "the box has a negative size, which LabelMe would turn into a positive one."
        remedy = "Check {setting}, or choose another format."
        raise dataset.origin.error(cause, remedy, "box_format", place=dataset.place(int(inside_out[0])))
    labels = list(map(str, dataset.classes.keys))
    shapes: list[dict[str, Any]] = [
        {"label": labels[label], "points": points, "group_id": None, "shape_type": "rectangle", "flags": {}}
        for label, points in zip(dataset.label.tolist(), corners.tolist(), strict=True)
    ]
    for flag in ("crowd", "difficult"):
        for row in np.flatnonzero(dataset.flags(flag)).tolist():
            shapes[row]["flags"][flag] = True
    if dataset.score is not None:
        for shape, score in zip(shapes, dataset.score.tolist(), strict=True):
            shape["score"] = score
    return shapes
