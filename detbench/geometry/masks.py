"""The IoU of masks, as a ratio of pixel counts. It is computed on runs, and equals pycocotools' to the last bit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.ragged import Ragged, reduce_rows
from detbench.base.sorting import split_by_weight
from detbench.base.threads import map_in_threads
from detbench.geometry.areas import AreaOverlap, Enclosed
from detbench.geometry.boxes import Rectangles
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.shapes.masks import BLOCK_RUNS, Masks
from detbench.schema.shapes.masks.runs import MASK_BITS, Runs, join_runs


class PreparedMasks(NamedTuple):
    masks: Masks
    held: tuple[Ragged, Ragged] | None
    """The starts and stops of the runs, for objects. Detections are too many, and are decoded when they are needed."""

    def runs(self, rows: Ints) -> Runs:
        if self.held is None:
            return self.masks.take(rows).runs()
        start, stop = (column.take(rows) for column in self.held)
        return Runs(start.flat(), stop.flat(), start.length)


@dataclass(frozen=True)
class MaskOverlap(AreaOverlap):
    name = "mask IoU"
    shape = "mask"

    def prepare(self, shapes: Masks, area: Floats | None = None) -> Enclosed:
        held = None
        if area is None:
            shapes = shapes.measured()
        else:

            def drawn(block: Ints) -> tuple[Runs, Floats]:
                runs = shapes.take(block).runs()
                return runs, runs.tight_boxes(shapes.size[block, 1])

            parts, tight_boxes = zip(*map_in_threads(drawn, shapes.blocks(np.arange(len(shapes)))), strict=True)
            runs = join_runs(list(parts))
            shapes = replace(shapes, pixels=runs.areas().astype(np.float64), tight_box=np.vstack(tight_boxes))
            held = Ragged.of(runs.start, runs.count), Ragged.of(runs.stop, runs.count)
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
