"""Looks for misread input, by aligning a sample of whole images as one machine would."""

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.base.errors import InputError
from detbench.check.pairing import align
from detbench.cluster.joining import Joined, Side, as_if_read
from detbench.cluster.parts import NO_ROWS, Columns, Whole, columns_of, filled, stacked, taken
from detbench.cluster.workers import Workers
from detbench.hooks.registry import Registry
from detbench.read.image_lookup import join_images
from detbench.schema.dataset import Dataset
from detbench.schema.pair import Pair

SAMPLE_ROWS = 250_000


def check_reading_of_sample(joined: Joined, workers: Workers, registry: Registry) -> Pair:
    def rows_on(images: Ints, side: Side) -> Dataset:
        survey, chosen = side.survey, _own_images(images, side)
        pieces = [columns_of(survey.frame), *survey.over(chosen, workers, _read_rows_on, workers.hold(chosen))]
        return as_if_read(filled(survey.frame, stacked(pieces), survey.whole), registry)

    drawn = _drawn_images(joined)
    detections = rows_on(drawn, joined.detections)
    if len(namesakes := np.setdiff1d(_namesakes(drawn, joined), drawn)):
        try:
            align(rows_on(np.union1d(drawn, namesakes), joined.truth), detections)
        except InputError as error:
            if error.code != "partial-detections":  # For coverage, this sample is not a fair one.
                raise
    return align(rows_on(drawn, joined.truth), detections)[0]


def _drawn_images(joined: Joined) -> Ints:
    """Random images of the pair, with detections and without.

    Each kind has its own allowance of rows, so that a run on a few images shows too. Those without are never drawn
    at a higher rate than the others, which would make a full run look partial.
    """
    rows = joined.rows_by_image()
    covered = joined.detections.rows_by_image(len(rows)) > 0
    order = np.random.default_rng(0).permutation(len(rows))

    def reach(kind: Flags) -> int:
        return int(np.searchsorted(np.cumsum((rows * kind)[order]), SAMPLE_ROWS)) + 1

    with_detections, without = order[: reach(covered)], order[: min(reach(covered), reach(~covered))]
    return np.union1d(with_detections[covered[with_detections]], without[~covered[without]])


def _namesakes(drawn: Ints, joined: Joined) -> Ints:
    """The images that the drawn detections would be on, if their bare ids were really file names."""
    own_images, images = joined.detections.survey.frame.images, joined.pair.truth.images
    if own_images.names is not None or images.names is None:
        return NO_ROWS
    sampled = own_images.take(np.flatnonzero(_own_images(drawn, joined.detections)).tolist())
    try:
        position = join_images(images, sampled, "", "", by_name=True).position
    except InputError:
        return NO_ROWS
    return position[position >= 0]


def _own_images(images: Ints, side: Side) -> Flags:
    """Which images of the side's survey became these of the pair."""
    return np.isin(side.went["image"], images) & side.kept_images


def _read_rows_on(whole: Whole, parts: list[int], images: Flags) -> Columns:
    rows = whole.read(parts)
    return taken(rows, images[rows["image"]])
