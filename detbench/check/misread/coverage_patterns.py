"""Tells a partial run by which images have detections: those of a list, of one stretch, or all but every nth.

`seen` marks the images that the detections list, and `detectable` those with an object of a class that was detected.
"""

from pathlib import Path

import numpy as np

from detbench.base.arrays import Flags
from detbench.base.errors import InputError
from detbench.check.misread.verdict import LUCK
from detbench.hooks.source import Source
from detbench.read.image_lookup import join_images
from detbench.schema.catalogs import Images
from detbench.schema.dataset import Dataset
from detbench.schema.origin import Origin, ReadOptions

SHORTEST_GAP = 10  # images at one end
MIN_GAP_SHARE = 0.08
MAX_RANKS = 16  # One lost rank of more leaves too few images empty to be looked at.


def matching_image_set(truth: Dataset, seen: Flags, detectable: Flags) -> Path | None:
    """The shortest list in a VOC root's `ImageSets` that holds every seen image, where that is no coincidence."""
    matches = []
    for file in _image_set_files(truth.origin):
        listed = _listed_images(file, truth)
        if (seen & ~listed).any():
            continue
        is_exact = seen[detectable & listed].all() and (detectable & ~listed).sum() >= 2
        chance = _chance_all_within(int(seen[detectable].sum()), int(listed[detectable].sum()), int(detectable.sum()))
        if is_exact or chance < LUCK:
            matches.append((int(listed.sum()), file))
    return min(matches)[1] if matches else None


def _image_set_files(origin: Origin) -> list[Path]:
    if origin.path is None:
        return []
    # The ground truth is given as the root, or as a folder such as `Annotations` in it.
    for root in (origin.path, origin.path.parent, origin.path.absolute().parent):
        files = [*root.glob("ImageSets/Main/*.[tT][xX][tT]"), *root.glob("ImageSets/*.[tT][xX][tT]")]
        stems = {file.stem for file in files}
        if files:  # `cat_test.txt` lists the images of `test.txt` again.
            return [file for file in files if "_" not in file.stem or file.stem.rpartition("_")[2] not in stems]
    return []


def _listed_images(file: Path, truth: Dataset) -> Flags:
    listed = np.zeros(len(truth.images), dtype=np.bool_)
    options = ReadOptions(image_set=file, encoding=truth.origin.options.encoding)
    try:
        names = Source(Origin(options=options)).image_set or []
        position = join_images(truth.images, Images(names=names), str(truth.origin), str(file))
    except InputError:  # The user did not ask for this file, so a fault in it must not stop the run.
        return listed
    listed[position[position >= 0]] = True
    return listed


def one_stretch(seen: Flags) -> str:
    """A run that was cut short leaves all the last images empty; one that began late, all the first."""
    for end, in_order in (("first", seen), ("last", seen[::-1])):
        covered = np.flatnonzero(in_order)
        stretch = int(covered.max(initial=-1)) + 1
        is_unbroken = len(covered) >= max(4, 0.8 * stretch)
        ends_early = len(seen) - stretch >= max(SHORTEST_GAP, MIN_GAP_SHARE * len(seen))
        if is_unbroken and ends_early and _chance_all_within(len(covered), stretch, len(seen)) < LUCK:
            return f"Those that have some are the {end} in order, with hardly a gap"
    return ""


def every_nth_image(seen: Flags, detectable: Flags) -> str:
    """A distributed run deals the images out in turn, so a lost rank takes every nth with it."""
    covered = int((seen & detectable).sum())
    total = int(detectable.sum())
    for ranks in range(2, MAX_RANKS + 1):
        lost = sum(int(detectable[rank::ranks].sum()) for rank in range(ranks) if not seen[rank::ranks].any())
        # Any subset of the ranks might have been the lost one, so luck has that many tries.
        if lost and _chance_all_within(covered, total - lost, total) * 2**ranks < LUCK:
            return f"The gaps repeat every {ranks} images, as when a rank of a distributed run is lost"
    return ""


def _chance_all_within(drawn: int, within: int, total: int) -> float:
    """That `drawn` random images of `total` are all among a given `within` of them."""
    earlier = np.arange(drawn)
    return float(np.prod((within - earlier) / (total - earlier)))
