"""Looks for misread input, in a sample of whole images."""

import numpy as np

from detbench.align.join import Join
from detbench.base.arrays import Flags, Ints
from detbench.base.errors import InputError
from detbench.check.pairing import checked_pair
from detbench.cluster.joining import SurveyedSide, weight_by_image
from detbench.cluster.parts import Columns, RowColumns, Whole, flattened, taken
from detbench.read.image_lookup import join_images
from detbench.schema.dataset import Dataset
from detbench.schema.pair import Pair
from detbench.schema.plan import NO_ROWS, Plan

SAMPLE_ROWS = 250_000


def checked_sample(join: Join, truth: SurveyedSide, detections: SurveyedSide) -> Pair:
    drawn = _drawn_images(join)
    detection_rows = _rows_on(drawn, detections, join.detections)
    if len(namesakes := np.setdiff1d(_namesakes(drawn, join), drawn)):
        try:
            checked_pair(join, _rows_on(np.union1d(drawn, namesakes), truth, join.truth), detection_rows, checks=True)
        except InputError as error:
            if error.code != "partial-detections":  # For coverage, this sample is not a fair one.
                raise
    return checked_pair(join, _rows_on(drawn, truth, join.truth), detection_rows, checks=True)


def _drawn_images(join: Join) -> Ints:
    """Random images of the pair, with detections and without.

    Each kind has its own allowance of rows, so that a run on a few images shows too. Those without are never drawn
    at a higher rate than the others, which would make a full run look partial.
    """
    detection_counts = join.detections.count_by_image()
    row_counts = weight_by_image(join)
    covered = detection_counts > 0
    order = np.random.default_rng(0).permutation(len(row_counts))

    def draws_to_fill(kind: Flags) -> int:
        return int(np.searchsorted(np.cumsum((row_counts * kind)[order]), SAMPLE_ROWS)) + 1

    draws = order[: draws_to_fill(covered)]
    fewer_draws = draws[: draws_to_fill(~covered)]
    return np.union1d(draws[covered[draws]], fewer_draws[~covered[fewer_draws]])


def _namesakes(drawn: Ints, join: Join) -> Ints:
    """The images that the drawn detections would be on, if their bare ids were really file names."""
    if join.detected_images.names is not None or join.truth.images.names is None:
        return NO_ROWS
    sampled = join.detected_images.take(np.flatnonzero(np.isin(join.image_position, drawn)).tolist())
    try:
        position = join_images(join.truth.images, sampled, "", "", by_name=True)
    except InputError:
        return NO_ROWS
    return position[position >= 0]


def _rows_on(images: Ints, side: SurveyedSide, joined: Plan) -> Dataset:
    return side.loaded(side.survey.over(np.isin(side.image_map(joined), images), _taken_on))


def _taken_on(whole: Whole, rows: RowColumns, images: Flags) -> Columns:
    return flattened(taken(rows, np.flatnonzero(images[rows["image"]])))
