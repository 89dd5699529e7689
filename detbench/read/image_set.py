"""Applies the `image_set` option."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.wording import counted, examples
from detbench.read.image_lookup import join_images
from detbench.schema.catalogs import Images, plain_keys
from detbench.schema.dataset import Dataset
from detbench.schema.origin import Origin


def waits_for_truth(dataset: Dataset) -> bool:
    """Only the ground truth can say which listed name a result's bare id stands for."""
    return bool(dataset.origin.listed_images) and dataset.score is not None and dataset.images.names is None


def within_image_set(dataset: Dataset) -> Dataset:
    origin, images, listed = dataset.origin, dataset.images, dataset.origin.listed_images
    position = _find(listed, images, origin)
    absent = [name for name, at in zip(listed, position, strict=True) if at < 0]
    if absent and images.complete and dataset.score is None:
        raise InputError(
            f"{origin.options.image_set}: lists {counted(len(absent), 'image')} that {origin} lacks "
            f"({examples(absent)}). Check {origin.setting('image_set')}, or add their annotations.",
            code="mismatch",
        )
    kept = np.flatnonzero(np.bincount(position[position >= 0]))
    new_position = np.full(len(images), -1)
    new_position[kept] = np.arange(len(kept))
    within = images.take(kept.tolist())
    within = replace(within, left_out_ids=frozenset(plain_keys(images.ids or ())) - set(plain_keys(within.ids or ())))
    if absent and dataset.score is None:
        within = within.extended(Images(names=absent))
    return dataset.reindexed("image", new_position, images=within)


def rows_in_image_set(detections: Dataset) -> Dataset:
    """For detections that waited, and now have the ground truth's images."""
    position = _find(detections.origin.listed_images, detections.images, detections.origin)
    return detections.take(np.flatnonzero(np.isin(detections.image, position)))


def _find(listed: Sequence[str], images: Images, origin: Origin) -> Ints:
    """The position of each listed image, or -1. The list holds names or, failing that, ids."""
    set_file = str(origin.options.image_set)
    position = join_images(images, Images(names=listed), str(origin), set_file).position
    if images.ids is not None and (position < 0).all():
        position = join_images(images, Images(ids=listed), str(origin), set_file).position
    if len(images) and (position < 0).all():
        raise InputError(
            f"{set_file}: none of its images ({examples(listed)}) is among those of {origin} "
            f"({examples(images.keys)}). Check {origin.setting('image_set')}.",
            code="mismatch",
        )
    return position
