"""Looks for misread input in a sample of whole images, and for partial coverage in the counts."""

from contextlib import suppress

import numpy as np

from detbench.align.checks.coverage import Tally, check_coverage
from detbench.align.images import join_images
from detbench.align.join import align
from detbench.cluster.joining import Joined, Side, as_if_read
from detbench.cluster.parts import Columns, Whole, columns_of, filled, stacked, taken
from detbench.cluster.workers import Workers
from detbench.errors import InputError, default_code
from detbench.registry import Registry
from detbench.schema.arrays import Flags
from detbench.schema.dataset import Dataset

SAMPLE_ROWS = 250_000


def check_reading_of_sample(joined: Joined, workers: Workers, registry: Registry) -> None:
    sides = (joined.truth, joined.detections)
    everything = sum(side.survey.image_rows.sum() for side in sides) <= SAMPLE_ROWS
    chosen = [side.survey.image_rows > 0 for side in sides] if everything else _sampled_images(joined)
    truth, detections = (
        as_if_read(_rows_on(images, side, workers), registry) for side, images in zip(sides, chosen, strict=True)
    )
    align(truth, detections)
    if not everything:
        _check_coverage(joined)


def _sampled_images(joined: Joined) -> list[Flags]:
    """For each side, which of its own images are in the sample: random ones that have detections."""
    rows, truth, found = joined.rows_by_image(), joined.truth, joined.detections
    order = np.random.default_rng(0).permutation(np.flatnonzero(found.rows_by_image(len(rows))))
    drawn = order[: np.searchsorted(np.cumsum(rows[order]), SAMPLE_ROWS) + 1]
    of_detections = np.isin(found.went["image"], drawn) & found.kept_images

    # To see that ids are really file names, the check needs the objects of the images so named.
    own_images, images = found.survey.frame.images, joined.pair.truth.images
    if own_images.names is None and images.names is not None:
        with suppress(InputError):
            by_name = join_images(images, own_images.take(np.flatnonzero(of_detections).tolist()), "", "", by_name=True)
            drawn = np.union1d(drawn, by_name.position)
    return [np.isin(truth.went["image"], drawn) & truth.kept_images, of_detections]


def _read_rows_on(whole: Whole, parts: list[int], images: Flags) -> Columns:
    rows = whole.read(parts)
    return taken(rows, images[rows["image"]])


def _rows_on(images: Flags, side: Side, workers: Workers) -> Dataset:
    survey = side.survey
    pieces = [columns_of(survey.frame), *survey.over(images, workers, _read_rows_on, workers.hold(images))]
    return filled(survey.frame, stacked(pieces), survey.whole)


@default_code("mismatch")
def _check_coverage(joined: Joined) -> None:
    pair, found = joined.pair, joined.detections
    objects, counts = (side.rows_by_image(len(pair.truth.images)) for side in (joined.truth, found))
    check_coverage(pair.truth, pair.detections, found.went["image"], objects, lambda: Tally(objects, counts))
