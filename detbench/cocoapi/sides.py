"""The two sides of an evaluation as columns: taken from `COCO` objects, and joined across batches."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.cocoapi.coco import annotations_on, images_of, is_from_results, source_of
from detbench.cocoapi.records import dataset_of
from detbench.cocoapi.settings import Settings
from detbench.schema.catalogs import Classes, Images, Key, look_up, plain_keys, valid_sizes
from detbench.schema.columns import KeyIndex
from detbench.schema.dataset import Dataset
from detbench.schema.origin import Origin, Role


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
        dataset = None if source is None else source.columns(settings.geometry, len(image_ids))
        if dataset is None:
            records = annotations_on(coco, image_ids)
            if not has_all_classes:
                records = [record for record in records if record.get("category_id") in settings.class_ids]
            dataset = dataset_of(records, settings.geometry, role)
        dataset = _for_scoring(dataset, settings.geometry, role)
        used_ids = plain_keys(dataset.classes.keys)
        label = classes.positions(used_ids) if has_all_classes else look_up(class_ids, used_ids)
        image = look_up(plain_keys(image_ids), plain_keys(dataset.images.keys))
        return _reindexed(dataset, image[dataset.image], label[dataset.label])

    datasets = [read(truth, "ground_truth"), read(results, "detections")]
    catalog = _class_catalog(classes)
    objects, detections = (replace(dataset, images=images, classes=catalog) for dataset in datasets)
    is_whole = has_all_classes and len(image_ids) == len(images_of(truth))
    return Sides(objects, detections, may_be_partial=is_whole and is_from_results(results))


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
        Images(dataset.images.ids),
        Classes(dataset.classes.ids),
        score=None if is_truth else dataset.score,
        area=dataset.area,
        crowd=dataset.flags("crowd") if is_truth else None,
        extras=extras,
        places=dataset.places,
        origin=Origin(role=role),
        shapes={} if shape == "box" else {shape: dataset.shapes[shape]},
        boxes_derived=dataset.boxes_derived,
    )


def _reindexed(dataset: Dataset, image: Ints, label: Ints) -> Dataset:
    """Rows whose image or label is -1 are dropped."""
    dataset = replace(dataset, image=image, label=label)
    if min(image.min(initial=0), label.min(initial=0)) >= 0:
        return dataset
    return dataset.take(np.flatnonzero((image >= 0) & (label >= 0)))


def join_sides(parts: Sequence[tuple[Sides, Ints]], image_ids: list[Key]) -> Sides:
    """Each part comes with the position of each of its images among `image_ids`, or -1 to leave that one out."""
    classes = KeyIndex()
    labels = [classes.positions(sides.truth.classes.keys) for sides, _ in parts]
    position = np.concatenate([positions for _, positions in parts])
    sizes = np.full((len(image_ids), 2), np.nan)
    sizes[position[position >= 0]] = np.vstack([sides.truth.images.known_sizes() for sides, _ in parts])[position >= 0]
    images = Images(image_ids, sizes=sizes, complete=True)

    def joined(datasets: list[Dataset]) -> Dataset:
        columns: dict[str, Any] = {}
        by_part: list[dict[str, Any]] = [dataset.columns() for dataset in datasets]
        for name, first in by_part[0].items():
            rest = [part[name] for part in by_part[1:]]
            columns[name] = np.concatenate([first, *rest]) if isinstance(first, np.ndarray) else first.concat(rest)
        whole = replace(
            datasets[0].with_columns(columns, None),
            images=images,
            classes=_class_catalog(classes),
            boxes_derived=any(dataset.boxes_derived for dataset in datasets),
        )
        image = [positions[dataset.image] for dataset, (_, positions) in zip(datasets, parts, strict=True)]
        label = [positions[dataset.label] for dataset, positions in zip(datasets, labels, strict=True)]
        return _reindexed(whole, np.concatenate(image), np.concatenate(label))

    return Sides(joined([sides.truth for sides, _ in parts]), joined([sides.detections for sides, _ in parts]))
