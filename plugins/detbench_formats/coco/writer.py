"""Writes COCO JSON that pycocotools reads rightly."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detbench.plugin import Classes, Dataset, Images, Key


def write(dataset: Dataset, path: Path) -> None:
    """Detections that have only ids become a list of results; anything else becomes a whole dataset."""
    dataset = dataset.in_units(normalized=False)
    image_ids, class_ids = _ids(dataset.images), _ids(dataset.classes)
    columns: dict[str, Sequence[Any]] = {
        "image_id": [image_ids[at] for at in dataset.image.tolist()],
        "category_id": [class_ids[at] for at in dataset.label.tolist()],
        "bbox": dataset.boxes.to("xywh").tolist(),
    }
    if dataset.score is not None:
        columns["score"] = dataset.score.tolist()
    as_results = dataset.score is not None and dataset.images.names is None and dataset.classes.names is None
    if not as_results:
        columns["id"] = range(1, len(dataset) + 1)
        columns["area"] = dataset.areas().tolist()
        columns["iscrowd"] = dataset.flags("crowd").astype(int).tolist()
        if dataset.flags("difficult").any():
            columns["difficult"] = dataset.flags("difficult").astype(int).tolist()
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if as_results:
        path.write_bytes(msgspec.json.encode(records))
        return

    images = _listing(image_ids, "file_name", dataset.images.names)
    for image, size in zip(images, dataset.images.known_sizes(), strict=True):
        if not np.isnan(size).any():
            image["width"], image["height"] = (int(side) if side.is_integer() else side for side in size.tolist())
    categories = _listing(class_ids, "name", dataset.classes.names)
    path.write_bytes(
        msgspec.json.encode({"info": {}, "images": images, "categories": categories, "annotations": records})
    )


def _ids(catalog: Images | Classes) -> Sequence[Key]:
    """The dataset's own ids or, failing those, numbers from 1 in name order."""
    if catalog.ids is not None:
        return catalog.ids
    number_of = {name: number for number, name in enumerate(sorted(map(str, catalog.keys)), 1)}
    return [number_of[str(name)] for name in catalog.keys]


def _listing(ids: Sequence[Key], name_key: str, names: Sequence[str] | None) -> list[dict[str, Any]]:
    return [{"id": key} | ({} if names is None else {name_key: names[at]}) for at, key in enumerate(ids)]
