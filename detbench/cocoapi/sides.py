"""The two sides of an evaluation as columns: taken from `COCO` objects, and joined across batches."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.cocoapi.coco import annotations_on, images_of, source_of
from detbench.cocoapi.records import dataset_of
from detbench.cocoapi.settings import Settings
from detbench.schema.catalogs import Classes, Images, Key, look_up, plain_keys, valid_sizes
from detbench.schema.columns import KeyIndex
from detbench.schema.dataset import Dataset, concatenated
from detbench.schema.origin import Origin, Role

FEW_IMAGES = 0.05  # To score a smaller share of a file, as batch by batch, an index of dicts is quicker.


class Sides(NamedTuple):
    """They share their images and classes. Classes beyond `params.catIds` come last, and serve only the checks."""

    truth: Dataset
    detections: Dataset
    may_be_partial: bool = False
    """Whether nothing says that the detector saw the images on which it has no detections."""


def read_sides(truth: Any, results: Any, image_ids: list[Key], settings: Settings) -> Sides:
    class_ids = plain_keys(settings.class_ids)
    classes = KeyIndex(zip(class_ids, range(len(class_ids)), strict=True))
    has_all_classes = set(settings.class_ids).issuperset(truth.getCatIds())
    images = Images(image_ids, sizes=_image_sizes(truth, image_ids), complete=True)

    def read(coco: Any, role: Role) -> Dataset:
        source = source_of(coco)
        dataset = None
        if source and len(image_ids) >= FEW_IMAGES * len(source.image_ids):
            dataset = source.columns(settings.geometry)
        if dataset is None:
            records = annotations_on(coco, image_ids)
            if not has_all_classes:
                records = [record for record in records if record.get("category_id") in settings.class_ids]
            dataset = dataset_of(records, settings.geometry, role)
        used_ids = plain_keys(dataset.classes.ids or ())
        label = classes.positions(used_ids) if has_all_classes else look_up(class_ids, used_ids)
        image = look_up(plain_keys(image_ids), plain_keys(dataset.images.ids or ()))
        dataset = _for_scoring(dataset, settings.geometry, role)
        return dataset.reindexed("image", image, images=images).reindexed("label", label)

    datasets = [read(truth, "ground_truth"), read(results, "detections")]
    catalog = _class_catalog(classes)
    objects, detections = (replace(dataset, classes=catalog) for dataset in datasets)
    is_whole = has_all_classes and len(image_ids) == len(images_of(truth))
    return Sides(objects, detections, may_be_partial=is_whole and getattr(results, "_from_results", False))


def _image_sizes(truth: Any, image_ids: list[Key]) -> Floats:
    listed = images_of(truth)
    sizes = [listed.get(key, {}).get(side) or 0 for key in image_ids for side in ("width", "height")]
    return valid_sizes(np.array(sizes, dtype=np.float64).reshape(-1, 2))


def _class_catalog(classes: KeyIndex) -> Classes:
    return Classes([key.item() if isinstance(key, np.generic) else key for key in classes])


def _for_scoring(dataset: Dataset, shape: str, role: Role) -> Dataset:
    """With the same columns, wherever it came from. It loses its path, since no option of a reader can be set here."""
    is_truth = role == "ground_truth"
    extras = {"id": dataset.extras["id"]}
    if is_truth and shape == "keypoints":
        extras["num_keypoints"] = dataset.extras.get("num_keypoints", np.full(len(dataset), np.nan))
    return Dataset(
        dataset.image,
        dataset.label,
        dataset.boxes,
        dataset.images,
        dataset.classes,
        score=None if is_truth else dataset.score,
        area=dataset.area,
        crowd=dataset.flags("crowd") if is_truth else None,
        extras=extras,
        places=dataset.places,
        origin=Origin(role=role),
        shapes={} if shape == "box" else {shape: dataset.shapes[shape]},
        boxes_derived=dataset.boxes_derived,
    )


def join_sides(parts: Sequence[Sides], positions: Sequence[Ints], image_ids: list[Key]) -> Sides:
    """`positions` says where each part's images are among `image_ids`. -1 leaves an image out."""
    classes = KeyIndex()
    labels = [classes.positions(part.truth.classes.keys) for part in parts]
    position = np.concatenate(positions)
    sizes = np.full((len(image_ids), 2), np.nan)
    sizes[position[position >= 0]] = np.vstack([part.truth.images.known_sizes() for part in parts])[position >= 0]
    images = Images(image_ids, sizes=sizes, complete=True)

    def joined(datasets: list[Dataset]) -> Dataset:
        by_part: list[dict[str, Any]] = [dataset.columns() for dataset in datasets]
        for part, image, label in zip(by_part, positions, labels, strict=True):
            part["image"] = image[part["image"]]
            part["label"] = label[part["label"]]
            if "area" not in part:
                part["area"] = np.full(len(part["image"]), np.nan)
        columns = {name: concatenated([part[name] for part in by_part]) for name in by_part[0]}
        whole = replace(
            datasets[0].with_columns(columns, None),
            images=images,
            classes=_class_catalog(classes),
            boxes_derived=any(dataset.boxes_derived for dataset in datasets),
        )
        return whole.take(np.flatnonzero(whole.image >= 0)) if whole.image.min(initial=0) < 0 else whole

    return Sides(joined([part.truth for part in parts]), joined([part.detections for part in parts]))
