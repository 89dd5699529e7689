"""Writes tasks for Label Studio to import: ground truth as annotations, and detections as predictions."""

from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import msgspec
import numpy as np

from detbench.plugin import Dataset, Written
from detbench_formats.label_studio import LabelStudioWriteOptions
from detbench_formats.shared.file_names import extension_notes, require_distinct


def write(dataset: Dataset, path: Path, options: LabelStudioWriteOptions) -> Written:
    require_distinct(dataset.images.keys, "images", dataset)
    results = _results(dataset, options)
    is_address = options.image_url.startswith(("http:", "https:", "/data/"))
    tasks = []
    for key, rows in zip(dataset.images.keys, dataset.rows_by_image(), strict=True):
        answer: dict[str, Any] = {"result": [results[row] for row in rows.tolist()]}
        data = {"image": options.image_url + (quote(str(key)) if is_address else str(key))}
        if dataset.score is None:
            tasks.append({"data": data, "annotations": [answer]})
        else:
            tasks.append({"data": data, "predictions": [{"model_version": options.model_version, **answer}]})
    path.write_bytes(msgspec.json.encode(tasks))
    return Written(extension_notes(dataset))


def _results(dataset: Dataset, options: LabelStudioWriteOptions) -> list[dict[str, Any]]:
    labels = [str(dataset.classes.keys[label]) for label in dataset.label.tolist()]
    sizes = dataset.images.known_sizes()[dataset.image].tolist()
    results = []
    for row, (value, label, (width, height)) in enumerate(zip(_values(dataset), labels, sizes, strict=True)):
        kind = "polygonlabels" if "points" in value else "rectanglelabels"
        result = {"id": f"r{row}", "type": kind, "from_name": options.from_name, "to_name": options.to_name}
        size = {"original_width": round(width), "original_height": round(height)} if width > 0 else {}
        score = {} if dataset.score is None else {"score": float(dataset.score[row])}
        results.append({**result, **size, "image_rotation": 0, "value": {**value, kind: [label]}, **score})
    return results


def _values(dataset: Dataset) -> list[dict[str, Any]]:
    """Each row's polygon or, failing that, its rotated or upright box, in percent."""
    fractions = dataset.in_units(normalized=True)
    numbers = np.column_stack([fractions.boxes.to("xywh") * 100, np.zeros(len(dataset))])
    if "rotated" in dataset.shapes:
        from detbench.hooks.shapes import RotatedBoxes

        rotated = cast(RotatedBoxes, dataset.in_units(normalized=False).shapes["rotated"])
        rows = np.flatnonzero(~rotated.missing())
        centred = rotated.take(rows).to_numbers("degrees-cw")
        first_corner = RotatedBoxes.of_numbers(centred, "degrees-cw").corners[:, 0]
        sizes = np.tile(dataset.images.known_sizes()[dataset.image[rows]], 2)
        numbers[rows, :4] = np.hstack([first_corner, centred[:, 2:4]]) / sizes * 100
        numbers[rows, 4] = centred[:, 4] % 360
    keys = ("x", "y", "width", "height", "rotation")
    values: list[dict[str, Any]] = [dict(zip(keys, row, strict=True)) for row in numbers.tolist()]
    if "mask" in dataset.shapes:
        from detbench.hooks.shapes import Masks

        masks = cast(Masks, fractions.shapes["mask"])
        for row in np.flatnonzero(~masks.missing()).tolist():
            values[row] = {"points": (masks.polygons(row)[0] * 100).tolist(), "closed": True}
    return values
