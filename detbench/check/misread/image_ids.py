"""Finds bare image ids that are really numbered file names."""

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.wording import counted
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import far_better, misread, only
from detbench.read.image_lookup import as_number, join_images
from detbench.schema.catalogs import Images, plain_key


def check_image_ids(sample: Sample, own_images: Images, position: Ints) -> None:
    """Bare ids can fit the ground truth's ids by accident, when they are really numbered file names.

    Where one file is missing from 0001.jpg, 0002.jpg, ..., the two readings part only after the gap. So only the
    detections that they put on different images are judged.
    """
    images = sample.truth.images
    if own_images.names is not None or not _any_named_unlike_id(images, sample.found.image[~sample.landed]):
        return
    try:
        by_name = join_images(images, own_images, "", "", by_name=True).position
    except InputError:
        return
    joined = (position >= 0) & (by_name >= 0)
    image_by_name = np.arange(len(images))
    image_by_name[position[joined]] = by_name[joined]
    other_image = image_by_name[sample.found.image]
    disputed = other_image != sample.found.image
    if not disputed.any():
        return
    lands_by_id = sample.landed[disputed]
    lands_by_name = sample.on_images(other_image).landed[disputed]
    gained = lands_by_name & ~lands_by_id
    if gained.all() or far_better(gained, lands_by_id & ~lands_by_name, fewest=3, share=0.25):
        evidence = (
            f"For {counted(len(gained), 'confident detection')}, the id is also the name of another image. "
            f"{only(lands_by_id)} of them land on an object. Joined by file name, {lands_by_name.mean():.0%} do"
        )
        problem = "the image ids look like file names"
        raise misread(sample.found, problem, evidence, {"image_ids": "names"}, "misread-image-ids")


def _any_named_unlike_id(images: Images, positions: Ints) -> bool:
    """COCO's own 000000000139.jpg has the id 139, which spares it the join by name."""
    if images.ids is None or images.names is None:
        return False
    ids, names = images.ids, images.names
    return any(as_number(names[image]) != plain_key(ids[image]) for image in set(positions.tolist()))
