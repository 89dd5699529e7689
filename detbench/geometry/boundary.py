"""Boundary IoU (Cheng et al., 2021): the lesser of the masks' IoU and that of their rims."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.geometry.areas import Enclosed, iou
from detbench.geometry.masks import MaskOverlap, in_blocks, shared_pixels
from detbench.schema.shapes.masks.runs import MASK_BITS, Runs

RIM_WIDTH = 0.02  # of the image's diagonal


@dataclass(frozen=True)
class BoundaryOverlap(MaskOverlap):
    name = "boundary IoU"

    def candidates(
        self,
        detections: Enclosed,
        detection_group: Ints,
        objects: Enclosed,
        object_group: Ints,
        region: Flags,
        min_overlap: float,
    ) -> Iterator[tuple[Ints, Ints]]:
        """Rims are costly, and matter only where the masks overlap enough."""
        blocks = super().candidates(detections, detection_group, objects, object_group, region, min_overlap)
        for detection_rows, object_rows in blocks:
            close = (
                super().between(detections, detection_rows, objects, object_rows, region[object_rows]) >= min_overlap
            )
            yield detection_rows[close], object_rows[close]

    def between(
        self, detections: Enclosed, detection_rows: Ints, objects: Enclosed, object_rows: Ints, region: Flags | None
    ) -> Floats:
        """A crowd has no boundary to speak of, so its mask alone counts."""
        size = objects.shapes.masks.size[object_rows]  # (pairs, 2)
        region = np.zeros(len(size), dtype=np.bool_) if region is None else region

        def lesser_iou(detected: Runs, truth: Runs, truth_of_pair: Ints, pairs: slice) -> Floats:
            def overlap(detected: Runs, truth: Runs, region: Flags | None = None) -> Floats:
                shared = shared_pixels(detected, truth, truth_of_pair)
                return iou(shared, detected.areas().astype(float), truth.areas()[truth_of_pair].astype(float), region)

            truth_size = np.empty((len(truth.count), 2), dtype=np.int64)
            truth_size[truth_of_pair] = size[pairs]
            of_masks = overlap(detected, truth, region[pairs])
            of_rims = overlap(rims(detected, size[pairs]), rims(truth, truth_size))
            return np.where(region[pairs], of_masks, np.minimum(of_masks, of_rims))

        return in_blocks(lesser_iou, detections.shapes, detection_rows, objects.shapes, object_rows)


def rims(runs: Runs, size: Ints) -> Runs:
    """Each mask less its erosion by a square. Outside the image is background."""
    width, height = size.T
    depth = np.maximum(np.rint(RIM_WIDTH * np.sqrt(width**2.0 + height**2.0)), 1).astype(np.int64)  # (masks,)
    columns = runs.by_column(height)
    start, stop = columns.end_to_end()

    # Erode down each column. A mask that is narrower than the square has no inside.
    run_depth = columns.per_run(np.where(2 * depth < width, depth, height))
    deep = np.flatnonzero(stop - start > 2 * run_depth)
    inside = start[deep] + run_depth[deep], stop[deep] - run_depth[deep]
    # Then across: keep what is also in the next column, the next two, the next four, up to the square's side.
    covered = np.ones_like(depth)
    while len(inside[0]) and (step := np.minimum(covered, 2 * depth + 1 - covered)).any():
        shift = (step * height)[inside[0] >> MASK_BITS]
        inside = _intersection(*inside, inside[0] - shift, inside[1] - shift)
        covered += step
    to_centre = (depth * height)[inside[0] >> MASK_BITS]

    # The inside lies within the mask, so the rim's edges are the edges of both.
    start, stop = runs.end_to_end()
    rim_start = _merged(start, inside[1] + to_centre)
    rim_stop = _merged(stop, inside[0] + to_centre)
    return Runs.from_end_to_end(rim_start, rim_stop, len(size))


def _intersection(start: Ints, stop: Ints, other_start: Ints, other_stop: Ints) -> tuple[Ints, Ints]:
    """Of two rising lists of runs. With starts and stops merged apart, a run is in both where two of them overlap."""
    start = _merged(start, other_start)[1:]
    stop = _merged(stop, other_stop)[:-1]
    shared = np.flatnonzero(start < stop)
    return start.take(shared), stop.take(shared)


def _merged(first: Ints, second: Ints) -> Ints:
    both = np.concatenate([first, second])
    both.sort(kind="stable")  # This sort finds the two rising halves, and only merges them.
    return both
