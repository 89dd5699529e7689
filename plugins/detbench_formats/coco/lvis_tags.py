"""What LVIS adds to COCO's images and categories."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from detbench.hooks.helpers import Key, look_up, plain_keys
from detbench.plugin import Dataset, Tags
from detbench_formats.coco.records import Category, Image, text_of

IMAGE_FIELDS = {"absent": "neg_category_ids", "incomplete": "not_exhaustive_category_ids"}
FREQUENCIES = {"rare": "r", "common": "c", "frequent": "f"}


def lvis_tags(images: Sequence[Image], categories: Sequence[Category]) -> dict[str, Tags]:
    tags = {}
    class_ids: list[Any] = [category.id for category in categories]
    for name, key in IMAGE_FIELDS.items():
        listed = [getattr(image, key) for image in images]
        if listed.count(None) < len(listed):
            label = look_up(plain_keys(class_ids), plain_keys(list(chain.from_iterable(filter(None, listed)))))
            image = np.repeat(np.arange(len(images)), [len(class_list or ()) for class_list in listed])
            tags[name] = Tags(label[label >= 0], image[label >= 0])
    for name, letter in FREQUENCIES.items():
        if len(label := np.flatnonzero([text_of(category.frequency) == letter for category in categories])):
            tags[name] = Tags(label)
    return tags


def lvis_image_columns(dataset: Dataset, class_ids: Sequence[Key]) -> dict[str, Sequence[Any]]:
    columns: dict[str, Sequence[Any]] = {}
    for name, key in IMAGE_FIELDS.items():
        if (tags := dataset.tags.get(name)) is not None and tags.image is not None:
            columns[key] = [[] for _ in range(len(dataset.images))]
            for image, label in zip(tags.image.tolist(), tags.label.tolist(), strict=True):
                columns[key][image].append(class_ids[label])
    return columns


def add_lvis_frequencies(categories: Sequence[dict[str, Any]], dataset: Dataset) -> None:
    for name, letter in FREQUENCIES.items():
        for label in dataset.tags[name].label.tolist() if name in dataset.tags else ():
            categories[label]["frequency"] = letter
