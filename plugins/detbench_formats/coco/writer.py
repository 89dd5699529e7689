"""Writes COCO JSON that pycocotools reads rightly."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detbench.hooks.helpers import Key, path_key, plain_keys
from detbench.plugin import Classes, Dataset, Images, InputError, Note, Written
from detbench_formats.coco import CocoWriteOptions
from detbench_formats.shared.bulk_text import picked
from detbench_formats.shared.file_names import extension_notes

Columns = Mapping[str, Sequence[Any]]
NOT_IN_RESULTS = ("area", "crowd", "difficult", "empty-images", "image-sizes", "extras.ignore")
HOW_TO_GET_IDS = "Set `target.ground_truth` to the COCO ground truth, which has the ids to write."
IDS_SETTING = "target.ground_truth"


def write(dataset: Dataset, path: Path, options: CocoWriteOptions) -> Written:
    as_results = _is_results(dataset, options)
    dataset = dataset.in_units(normalized=False)
    image_ids = _ids(dataset.images, "images")
    class_ids = _ids(dataset.classes, "classes")
    columns = {
        "image_id": picked(image_ids, dataset.image),
        "category_id": picked(class_ids, dataset.label),
        "bbox": dataset.boxes.to("xywh").tolist(),
    }
    if dataset.score is not None:
        columns["score"] = dataset.score.tolist()
    if as_results:
        path.write_bytes(msgspec.json.encode(_records(columns)))
        return Written(_names_notes(dataset, options), lost=NOT_IN_RESULTS)

    document = {
        "info": {},
        "licenses": [],
        "images": _records({"id": image_ids, **_named("file_name", dataset.images), **_sizes(dataset.images)}),
        "categories": _records({"id": class_ids, **_named("name", dataset.classes)}),
        "annotations": _records({"id": range(1, len(dataset) + 1), **columns, **_object_columns(dataset)}),
    }
    path.write_bytes(msgspec.json.encode(document))
    notes = extension_notes(dataset)
    if dataset.score is not None and options.style == "auto":
        cause = "Wrote {count} as a whole dataset, not as the list that pycocotools takes."
        notes.append(
            Note.of("not-a-results-list", len(dataset), "detection", cause, remedy=HOW_TO_GET_IDS, setting=IDS_SETTING)
        )
    return Written(notes)


def _is_results(dataset: Dataset, options: CocoWriteOptions) -> bool:
    """A list of results means something only by the ground truth's ids, so none is ever made up for one."""
    catalogs = dataset.images, dataset.classes
    has_ids = not len(dataset) or all(catalog.ids is not None for catalog in catalogs)
    if options.style == "auto":
        ids_are_meant = options.ground_truth is not None or not any(catalog.names for catalog in catalogs)
        return dataset.score is not None and has_ids and ids_are_meant
    if options.style == "results" and dataset.score is None:
        cause = "has no scores, and a list of results needs them."
        raise InputError(cause, place=dataset.origin, remedy="Remove `target.style`.", setting="target.style")
    if options.style == "results" and not has_ids:
        cause = "has names, but a list of results needs ids."
        raise InputError(cause, place=dataset.origin, remedy=HOW_TO_GET_IDS, setting=IDS_SETTING)
    return options.style == "results"


def _names_notes(dataset: Dataset, options: CocoWriteOptions) -> list[Note]:
    names = sum(len(catalog.names or ()) for catalog in (dataset.images, dataset.classes))
    cause = "A list of results does not store the names of images and classes, only their ids."
    return [Note.of("not-stored", names, "name", cause)] if names and options.ground_truth is None else []


def _ids(catalog: Images | Classes, what: str) -> Sequence[Key]:
    """The dataset's own ids or, failing those, numbers from 1 in name order."""
    if catalog.ids is None:
        names = list(map(path_key if what == "images" else str, map(str, catalog.keys)))
        numbers: list[int] = (np.argsort(sorted(range(len(names)), key=names.__getitem__)) + 1).tolist()
        return numbers
    if len(set(plain_keys(catalog.ids))) < len(catalog):
        raise InputError(f"two {what} have one id, which COCO does not allow.", remedy="Give each its own.")
    return catalog.ids


def _named(key: str, catalog: Images | Classes) -> Columns:
    return {} if catalog.names is None else {key: catalog.names}


def _sizes(images: Images) -> Columns:
    """An unknown size is left out."""
    return {
        name: [int(side) if side.is_integer() else side if side > 0 else msgspec.UNSET for side in sides]
        for name, sides in zip(("width", "height"), images.known_sizes().T.tolist(), strict=True)
    }


def _object_columns(dataset: Dataset) -> Columns:
    columns = {"area": dataset.areas().tolist(), "iscrowd": dataset.flags("crowd").astype(int).tolist()}
    for name, flags in (("difficult", dataset.difficult), ("ignore", dataset.extras.get("ignore"))):
        if flags is not None and flags.any():
            columns[name] = flags.astype(bool).astype(int).tolist()
    columns["segmentation"] = [()] * len(dataset)  # CVAT refuses an annotation without the key.
    return columns


def _records(columns: Columns) -> list[msgspec.Struct]:
    """Structs, which are made and encoded several times as fast as dicts."""
    return list(map(msgspec.defstruct("Record", list(columns), gc=False), *columns.values()))
