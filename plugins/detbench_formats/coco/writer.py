"""Writes COCO JSON that pycocotools reads rightly."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Key, deferred, path_key, plain_keys, to_plain
from detbench.plugin import Classes, Dataset, Images, InputError, Note, Written
from detbench_formats.coco import LVIS_TAGS, CocoWriteOptions
from detbench_formats.coco.further_keys import IMAGE_KEYS, NESTED
from detbench_formats.coco.lvis_tags import add_lvis_frequencies, lvis_image_columns
from detbench_formats.decoders.spellings import meaning_of
from detbench_formats.shared.bulk_text import picked
from detbench_formats.shared.file_names import extension_notes

Columns = dict[str, Sequence[Any]]
Metadata = Mapping[str, Any]
"""What the COCO reader left in `Dataset.metadata`."""
NOT_IN_RESULTS = ("area", "crowd", "difficult", "empty-images", "image-sizes", *LVIS_TAGS)
IDS_REMEDY = "Set `target.ground_truth` to the COCO ground truth, which has the ids to write."
IDS_SETTING = "target.ground_truth"
shape_columns = deferred("detbench_formats.coco.shape_writer:shape_columns")


def write(dataset: Dataset, path: Path, options: CocoWriteOptions) -> Written:
    as_results = _is_results(dataset, options)
    dataset = dataset.in_units(normalized=False)
    image_ids = _ids(dataset.images, "images")
    class_ids = _ids(dataset.classes, "classes")
    columns: Columns = {
        "image_id": picked(image_ids, dataset.image),
        "category_id": picked(class_ids, dataset.label),
        "bbox": dataset.boxes.to("xywh").tolist(),
    }
    if dataset.score is not None:
        columns["score"] = dataset.score.tolist()
    metadata = dataset.metadata.get("coco", {})
    categories = _categories(dataset, class_ids, metadata)
    notes: list[Note] = []
    if not as_results:
        annotation_ids, notes = _annotation_ids(dataset, metadata)
        columns = {"id": annotation_ids, **columns, **_object_columns(dataset)}
    rotation = None
    if dataset.shapes:
        angles = options.angles or metadata.get("angles")
        of_shapes, rotation, shape_notes = shape_columns(dataset, as_results, angles, categories)
        columns |= of_shapes
        notes += shape_notes
    columns |= _extra_columns(dataset, metadata, rotation, columns)
    if as_results:
        path.write_bytes(msgspec.json.encode(_records(columns)))
        return Written([*notes, *_names_notes(dataset, options)], lost=NOT_IN_RESULTS)

    file_names = {} if dataset.images.names is None else {"file_name": dataset.images.names}
    images: Columns = {"id": image_ids, **file_names, **_sizes(dataset.images)}
    images |= lvis_image_columns(dataset, class_ids)
    images |= {key: _values(column) for key, column in dataset.images.attributes.items() if key not in IMAGE_KEYS}
    document = {
        "info": {},
        "licenses": [],
        **metadata.get("sections", {}),
        "images": _records(images),
        "categories": [*_parents(categories, metadata), *categories],
        "annotations": _records(columns),
    }
    path.write_bytes(msgspec.json.encode(document))
    notes += extension_notes(dataset)
    if dataset.score is not None and options.style == "auto":
        cause = "Wrote {count} as a whole dataset, not as the list that pycocotools takes."
        note = Note.of("not-a-results-list", len(dataset), "detection", cause, remedy=IDS_REMEDY, setting=IDS_SETTING)
        notes.append(note)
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
        raise InputError(cause, place=dataset.origin, remedy=IDS_REMEDY, setting=IDS_SETTING)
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


def _sizes(images: Images) -> Columns:
    """An unknown size is left out."""
    return {
        name: [int(side) if side.is_integer() else side if side > 0 else msgspec.UNSET for side in sides]
        for name, sides in zip(("width", "height"), images.known_sizes().T.tolist(), strict=True)
    }


def _object_columns(dataset: Dataset) -> Columns:
    columns = {"area": dataset.areas().tolist(), "iscrowd": dataset.flags("crowd").astype(int).tolist()}
    for name in ("difficult", "ignore"):
        if (flags := dataset.flags(name)).any():
            columns[name] = flags.astype(int).tolist()
    columns["segmentation"] = [()] * len(dataset)  # CVAT refuses an annotation without the key.
    return columns


def _annotation_ids(dataset: Dataset, metadata: Metadata) -> tuple[Sequence[int], list[Note]]:
    """Those that a COCO file gave them, unless pycocotools would go wrong on those."""
    numbers = range(1, len(dataset) + 1)
    if "id" not in metadata.get("record_keys", ()) or "id" not in dataset.extras:
        return numbers, []
    ids = dataset.extras["id"].tolist()
    if set(map(type, ids)) <= {int} and len(set(ids) - {0}) == len(ids):
        return ids, []
    cause = "Numbered {count} from 1, since pycocotools needs ids that are distinct whole numbers other than 0."
    return numbers, [Note.of("annotations-renumbered", len(ids), "annotation", cause)]


def _extra_columns(dataset: Dataset, metadata: Metadata, rotation: Sequence[float] | None, written: Columns) -> Columns:
    """Extras go into each record's `attributes`, as CVAT has them, unless they were keys of a COCO record."""
    columns: Columns = {}
    attributes: Columns = {}
    for name, column in dataset.extras.items():
        if name in metadata.get("record_keys", ()):
            if name not in written:
                columns[name] = _values(column)
        elif meaning_of(name) == "rotation":  # A reader would turn the box by it, so it must be that of `bbox`.
            attributes[name] = [0.0] * len(dataset) if rotation is None else rotation
        elif name != "ignore" and (name != "num_keypoints" or (name not in written and column.any())):
            attributes[name.removeprefix(NESTED)] = _values(column)
    if rotation is not None:
        attributes["rotation"] = rotation
    return columns | ({"attributes": _records(attributes)} if attributes else {})


def _values(column: NDArray[Any]) -> list[Any]:
    """A missing value is left out."""
    values = to_plain(column) if column.dtype.kind not in "biuf" else column.tolist()
    return [msgspec.UNSET if value is None or value != value else value for value in values]


def _categories(dataset: Dataset, class_ids: Sequence[Key], metadata: Metadata) -> list[dict[str, Any]]:
    """A class keeps the further keys of the COCO category that had its name."""
    stated: dict[object, Any] = {}
    for entry in metadata.get("categories", ()):
        name = str(entry.get("name") or entry["id"])
        stated[name] = stated[name, entry["id"]] = entry
    limbs = getattr(dataset.shapes.get("keypoints"), "limbs", ())
    unstated = {"skeleton": [[start + 1, end + 1] for start, end in limbs]} if limbs else {}
    categories = []
    for key, name in zip(class_ids, map(str, dataset.classes.keys), strict=True):
        named = {"id": key} if dataset.classes.names is None else {"id": key, "name": name}
        categories.append(named | (stated.get((name, key)) or stated.get(name, unstated)) | named)
    add_lvis_frequencies(categories, dataset)
    return categories


def _parents(categories: Sequence[Mapping[str, Any]], metadata: Metadata) -> list[Any]:
    """Roboflow's category 0, which the reader left out. It goes back only if it would be left out again."""
    return [
        parent
        for parent in metadata.get("parents", ())
        if categories
        and all(str(entry["id"]) != "0" and entry.get("supercategory") == parent.get("name") for entry in categories)
    ]


def _records(columns: Columns) -> list[Any]:
    """Structs, which are made and encoded several times as fast as dicts."""
    if not all(key.isidentifier() for key in columns):  # msgspec cannot declare every key.
        rows = zip(*columns.values(), strict=True)
        return [
            {key: value for key, value in zip(columns, row, strict=True) if value is not msgspec.UNSET} for row in rows
        ]
    key_of = {f"key_{number}": key for number, key in enumerate(columns)}
    return list(map(msgspec.defstruct("Record", list(key_of), rename=key_of, gc=False), *columns.values()))
