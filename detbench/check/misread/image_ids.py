"""Finds bare image ids that are really numbered file names."""

import re
from collections.abc import Sequence

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.wording import counted
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import far_better, misread, only
from detbench.check.rows import images_with
from detbench.read.image_lookup import as_number, join_images
from detbench.schema.catalogs import Images, plain_key


def check_image_ids(sample: Sample, detected_images: Images, position: Ints) -> None:
    """Bare ids can fit the ground truth's ids by accident, when they are really numbered file names.

    Where one file is missing from 0001.jpg, 0002.jpg, ..., the two readings part only after the gap. So only the
    detections that they put on different images are judged.
    """
    images = sample.truth.images
    if detected_images.names is not None or images.ids is None or images.names is None:
        return
    if set(map(type, detected_images.keys)) == {int} and not _any_numbered(images.names):
        return
    # COCO's own 000000000139.jpg has the id 139, which spares it the join by name.
    with_misses = np.flatnonzero(images_with(sample.detections, ~sample.matched)).tolist()
    if all(as_number(images.names[image]) == plain_key(images.ids[image]) for image in with_misses):
        return
    try:
        by_name = join_images(images, detected_images, "", "", by_name=True)
    except InputError:
        return
    joined = (position >= 0) & (by_name >= 0)
    image_by_name = np.arange(len(images))
    image_by_name[position[joined]] = by_name[joined]
    other_image = image_by_name[sample.detections.image]
    disputed = other_image != sample.detections.image
    if not disputed.any():
        return
    matches_by_id = sample.matched[disputed]
    matches_by_name = sample.on_images(other_image).matched[disputed]
    gained = matches_by_name & ~matches_by_id
    if gained.all() or far_better(gained, matches_by_id & ~matches_by_name, min_count=3, min_share=0.25):
        evidence = (
            f"For {counted(len(gained), 'confident detection')}, the id is also the name of another image. "
            f"{only(matches_by_id)} of them lie on an object. Joined by file name, {matches_by_name.mean():.0%} do"
        )
        problem = "the image ids look like file names"
        raise misread(sample.detections, problem, evidence, {"image_ids": "names"}, "misread-image-ids")


def _any_numbered(names: Sequence[str]) -> bool:
    """Whether any file or folder has a number for its name. One search is far cheaper than a join by name."""
    paths = "/".join(names).replace("\\", "/")
    return re.search(r"/-?\d+[./]", f"/{paths}/") is not None
