"""The IoU of masks, as a ratio of pixel counts. It is computed on runs, and equals pycocotools' to the last bit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.ragged import reduce_rows
from detbench.base.sorting import split_by_weight
from detbench.base.threads import map_in_threads
from detbench.geometry.areas import AreaOverlap, Enclosed
from detbench.geometry.boxes import Rectangles
from detbench.geometry.overlap import Pairs
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.shapes.masks import BLOCK_RUNS, Masks
from detbench.schema.shapes.masks.runs import MASK_BITS, Runs, join_runs
from detbench.schema.task import Objects

BATCH_RUNS = 3 * BLOCK_RUNS


class PreparedMasks(NamedTuple):
    masks: Masks
    held: Runs | None
    """None for detections that were measured before. Few of those are compared, and they are decoded then."""

    def runs(self, rows: Ints) -> Runs:
        return self.masks.take(rows).runs() if self.held is None else self.held.take(rows)


@dataclass(frozen=True)
class MaskOverlap(AreaOverlap):
    name = "mask IoU"
    shape = "mask"

    def pairs(
        self, shapes: Shapes, detection_group: Ints, objects: Objects, object_group: Ints, min_overlap: float
    ) -> Pairs:
        """A batch of groups at a time, so that a mask is decoded once and few are held."""
        groups = np.intersect1d(detection_group, object_group)
        weights = np.zeros(len(groups), dtype=np.int64)
        sides = []
        for masks, group in ((shapes, detection_group), (objects.shapes, object_group)):
            rows = np.flatnonzero(np.isin(group, groups))
            rows = rows[np.argsort(group[rows], kind="stable")]
            position = np.searchsorted(groups, group[rows])
            np.add.at(weights, position, cast(Masks, masks).run_estimates()[rows])
            sides.append((rows, position))
        all_pairs = super().pairs

        def of_batch(span: tuple[int, int]) -> Pairs:
            detected, truth = (rows[slice(*np.searchsorted(position, span))] for rows, position in sides)
            pairs = all_pairs(
                shapes.take(detected), detection_group[detected], objects.take(truth), object_group[truth], min_overlap
            )
            return Pairs(detected[pairs.detection], truth[pairs.object], pairs.overlap)

        batches = map_in_threads(of_batch, split_by_weight(weights, BATCH_RUNS) or [(0, 0)])
        pairs = Pairs(*map(np.concatenate, zip(*batches, strict=True)))
        return pairs.take(np.argsort(pairs.object, kind="stable"))

    def prepare(self, shapes: Masks, area: Floats | None = None) -> Enclosed:
        held = None
        if area is not None or np.isnan(shapes.pixels).any():

            def drawn(block: Ints) -> tuple[Runs, Floats]:
                runs = shapes.take(block).runs()
                return runs, runs.tight_boxes(shapes.size[block, 1])

            parts, tight_boxes = zip(*map_in_threads(drawn, shapes.blocks(np.arange(len(shapes)))), strict=True)
            held = join_runs(list(parts))
            shapes = replace(shapes, pixels=held.areas().astype(np.float64), tight_box=np.vstack(tight_boxes))
        return Enclosed(
            PreparedMasks(shapes, held), Rectangles(*Boxes(shapes.tight_box, "xywh").corners(), shapes.pixels)
        )

    def intersections(self, detections: Enclosed, detection_rows: Ints, objects: Enclosed, object_rows: Ints) -> Floats:
        def shared(detected: Runs, truth: Runs, truth_of_pair: Ints, pairs: slice) -> Floats:
            return shared_pixels(detected, truth, truth_of_pair)

        return in_blocks(shared, detections.shapes, detection_rows, objects.shapes, object_rows)


def in_blocks(
    compare: Callable[[Runs, Runs, Ints, slice], Floats],
    detections: PreparedMasks,
    detection_rows: Ints,
    objects: PreparedMasks,
    object_rows: Ints,
) -> Floats:
    """(pairs,). `compare` gets a block's detections, its distinct objects, each pair's object, and the block."""

    def of_block(span: tuple[int, int]) -> Floats:
        pairs = slice(*span)
        distinct, truth_of_pair = np.unique(object_rows[pairs], return_inverse=True)
        return compare(detections.runs(detection_rows[pairs]), objects.runs(distinct), truth_of_pair, pairs)

    weights = detections.masks.take(detection_rows).run_estimates() + 1
    return np.concatenate([np.empty(0), *map_in_threads(of_block, split_by_weight(weights, BLOCK_RUNS))])


def shared_pixels(detections: Runs, objects: Runs, object_of_detection: Ints) -> Floats:
    """(detections,): the pixels that each shares with its object.

    Let G(x) count the objects' pixels before the position x. A run of a detection then shares G(stop) - G(start).
    """
    if not len(objects.start):
        return np.zeros(len(detections.count))
    edges = np.empty((len(objects.start), 2))  # Whole numbers, which floats hold exactly.
    edges[:, 0], edges[:, 1] = objects.end_to_end()
    pixels_before = np.zeros(edges.size + 1)
    pixels_before[1::2] = pixels_before[2::2] = np.cumsum(objects.stop - objects.start, dtype=np.int64)
    origin = detections.per_run(object_of_detection.astype(np.int64) << MASK_BITS)
    asked = np.empty((len(origin), 2))
    np.add(origin, detections.start, out=asked[:, 0])
    np.add(origin, detections.stop, out=asked[:, 1])
    counted = np.interp(asked, edges.ravel(), pixels_before[:-1])
    return reduce_rows(np.add, counted[:, 1] - counted[:, 0], detections.count)
