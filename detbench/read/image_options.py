"""Plans the options `images` and `image_set`."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.image_files import list_images
from detbench.base.wording import counted, examples
from detbench.read.image_lookup import join_images
from detbench.schema.catalogs import Images, plain_keys
from detbench.schema.dataset import Dataset
from detbench.schema.plan import Plan


def with_image_folder(plan: Plan, folder: Path) -> Plan:
    """Attaches image files. Where the format leaves out images without boxes, the folder's others join it."""
    origin = plan.origin
    images = plan.images
    names = list_images(folder)
    if not names:
        raise origin.error("is not a folder with images in it.", "Check {setting}.", "images", place=folder)
    in_folder = Images(names=names, files=[folder / name for name in names])
    positions = join_images(in_folder, images, str(folder), str(origin))
    if len(images) and positions.max() < 0:
        cause = f"its images ({examples(names)}) are not those of {origin} ({examples(images.keys)})."
        raise origin.error(cause, "Check {setting}.", "images", place=folder)
    # The files know best: annotations often keep the size from before a resize.
    sizes = np.where((positions < 0)[:, None], images.known_sizes(), np.nan)
    files = [None if position < 0 else folder / names[position] for position in positions]
    images = replace(images, sizes=sizes, files=files)
    if not images.complete and origin.role != "detections":
        images = images.extended(in_folder.take(np.setdiff1d(np.arange(len(names)), positions).tolist()))
    return plan.changed(images=images)


def waits_for_truth(dataset: Dataset) -> bool:
    """Only the ground truth can say which name in the image set a result's bare id stands for."""
    return bool(dataset.origin.listed_images) and dataset.score is not None and dataset.images.names is None


def within_image_set(plan: Plan) -> Plan:
    origin = plan.origin
    positions = _listed_positions(plan)
    absent = list(compress(origin.listed_images, positions < 0))
    if absent and plan.images.complete and not plan.has_scores:
        cause = f"lists {counted(len(absent), 'image')} that {origin} lacks ({examples(absent)})."
        remedy = "Check {setting}, or add their annotations."
        raise origin.error(cause, remedy, "image_set", code="mismatch", place=origin.options.image_set)
    all_ids = frozenset(plain_keys(plan.images.ids or ()))
    plan = plan.keeping_images(np.flatnonzero(np.bincount(positions[positions >= 0])))
    images = replace(plan.images, left_out_ids=all_ids - set(plain_keys(plan.images.ids or ())))
    if absent and not plan.has_scores:
        images = images.extended(Images(names=absent))
    return plan.changed(images=images)


def rows_in_image_set(detections: Plan) -> Plan:
    """For detections that waited, and now have the ground truth's images. Those all stay."""
    every_image = np.arange(len(detections.images))
    is_listed = np.isin(every_image, _listed_positions(detections))
    return detections.with_images(detections.images, np.where(is_listed, every_image, -1))


def _listed_positions(plan: Plan) -> Ints:
    """The position of each image of the image set, or -1. The set holds names or, failing that, ids."""
    origin = plan.origin
    listed = origin.listed_images
    set_file = str(origin.options.image_set)
    positions = join_images(plan.images, Images(names=listed), str(origin), set_file)
    if plan.images.ids is not None and (positions < 0).all():
        positions = join_images(plan.images, Images(ids=listed), str(origin), set_file)
    if len(plan.images) and (positions < 0).all():
        cause = f"none of its images ({examples(listed)}) is among those of {origin} ({examples(plan.images.keys)})."
        raise origin.error(cause, "Check {setting}.", "image_set", code="mismatch", place=set_file)
    return positions
