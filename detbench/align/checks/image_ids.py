"""Finds bare image ids that are really numbered file names."""

import numpy as np

from detbench.align.checks.sample import Sample
from detbench.align.checks.verdict import far_better, misread, only
from detbench.align.images import join_images
from detbench.errors import InputError
from detbench.schema.arrays import Ints
from detbench.schema.catalog import Images


def check_image_ids(sample: Sample, own_images: Images, position: Ints) -> None:
    """Bare ids can fit the ground truth's ids by accident, when they are really numbered file names."""
    images, stated = sample.truth.images, sample.landed
    if own_images.names is not None or images.names is None or stated.mean() > 0.5:
        return
    try:
        by_name = join_images(images, own_images, "", "", by_name=True).position
    except InputError:
        return
    joined = (position >= 0) & (by_name >= 0)
    instead = np.arange(len(images))
    instead[position[joined]] = by_name[joined]
    other = sample.on_images(instead[sample.found.image]).landed
    if far_better(other & ~stated, stated & ~other, fewest=5, share=0.25):
        evidence = (
            f"{only(stated)} of the {len(stated):,} most confident detections land on an object. "
            f"Joined by file name, {other.mean():.0%} do"
        )
        problem = "the image ids look like file names"
        raise misread(sample.found, problem, evidence, {"image_ids": "names"}, "misread-image-ids")
