"""Gives each metric the pair in its geometry: every shape there and sized, and the right areas."""

from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from detbench.base.arrays import Floats
from detbench.base.errors import InputError, rows_placed
from detbench.geometry.overlap import Overlap
from detbench.hooks.choices import Choice
from detbench.hooks.metric import FromMatches, Metric
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import GEOMETRIES, IN_WORDS, SHAPE_OF, Geometry
from detbench.schema.notes import Note
from detbench.schema.pair import Pair

_prepared: WeakKeyDictionary[Pair, dict[object, Pair]] = WeakKeyDictionary()  # Metrics share them, and so matches.


def default_geometry(truth: Dataset, detections: Dataset) -> str:
    """Where the detections state no box and both sides hold one other shape, that shape."""
    shared = truth.held_shapes() & detections.held_shapes()
    return shared.pop() if detections.boxes_derived and len(shared) == 1 else "box"


def pair_for(pair: Pair, metric: Choice[Metric]) -> Pair:
    """The pair as this metric is to see it."""
    if metric.filter.stated():
        from detbench.measure.filters import filtered

        pair = filtered(pair, metric.filter)
    geometry = metric.geometry
    name = geometry.geometry or default_geometry(pair.truth, pair.detections)
    if name != "box":
        in_geometry = _in_geometry(pair, msgspec.structs.replace(geometry, geometry=name))
        if _can_score(metric, in_geometry):
            return in_geometry
        if geometry.geometry:
            raise InputError(
                f"{metric.registered} cannot score {IN_WORDS[name]}.",
                "bad-setting",
                remedy="Choose another metric, or give this one `geometry: box`.",
                setting=f"metrics.{metric.label}.geometry",
            )
    return _in_geometry(pair, msgspec.structs.replace(geometry, geometry="box"))


def with_geometry_of(pair: Pair, metric: Choice[Metric]) -> Choice[Metric]:
    """The metric held to the geometry that it has on this pair, so that other pairs are scored alike."""
    return replace(metric, geometry=msgspec.structs.replace(metric.geometry, geometry=pair_for(pair, metric).geometry))


def _can_score(metric: Choice[Metric], pair: Pair) -> bool:
    """A metric that says nothing of geometries has them all if it gets its task from `pair.task`."""
    item = metric.registered.item
    if item.geometries is not None:
        return pair.geometry in item.geometries
    steps = item.stages or (item.compute if isinstance(item.compute, FromMatches) else None)
    with metric.registered.attribute_errors("building its task"):
        return steps is not None and steps.task(pair, metric.options).protocol.overlap.shape != "box"


def _in_geometry(pair: Pair, geometry: Geometry) -> Pair:
    name = str(geometry.geometry)
    if name == "box" and not pair.detections.shapes:
        return pair
    known = _prepared.setdefault(pair, {})
    key = msgspec.structs.astuple(geometry)
    if key not in known:
        if name != "box":
            from detbench.measure.shapes import with_every_shape  # Only now are the other shapes' modules needed.

            pair = with_every_shape(pair, geometry)
            pair = replace(pair, default_overlap=partial(_overlap, pair.truth, geometry))
        known[key] = replace(pair, options=geometry, detection_area=_detection_area(pair.detections, geometry))
    return known[key]


def _detection_area(detections: Dataset, geometry: Geometry) -> Floats:
    """As pycocotools has it: the box's area if the file states boxes, and otherwise the shape's."""
    shape, rule = SHAPE_OF[geometry.geometry or "box"], geometry.detection_area
    box_area = detections.boxes.areas()
    if rule == "box" or (rule == "auto" and not detections.boxes_derived and shape != "rotated"):
        return box_area
    # Given masks and keypoints without boxes, pycocotools goes by the masks whatever it scores.
    by_masks = rule == "auto" and shape == "keypoints" and "mask" in detections.shapes
    if shape != "box" and not by_masks:
        with rows_placed(detections.place):
            return detections.shapes[shape].areas()
    masks: Any = detections.shapes.get("mask")
    pixels = box_area if masks is None else masks.checked().pixels  # Known for RLE, which is all that it takes.
    return np.where(np.isnan(pixels), box_area, pixels)


def _overlap(truth: Dataset, geometry: Geometry) -> Overlap[Any]:
    from detbench.geometry.boundary import BoundaryOverlap
    from detbench.geometry.keypoints import KeypointOverlap
    from detbench.geometry.masks import MaskOverlap
    from detbench.geometry.rotated import RotatedOverlap
    from detbench.measure.shapes import sigmas_for

    if geometry.geometry == "keypoints":
        return KeypointOverlap(sigmas_for(truth, geometry.sigmas))
    return {"mask": MaskOverlap(), "boundary": BoundaryOverlap(), "rotated": RotatedOverlap()}[str(geometry.geometry)]


def unused_shape_notes(pair: Pair, scored: set[str]) -> list[Note]:
    """Where only boxes were scored, though both sides hold more."""
    shared = pair.truth.held_shapes() & pair.detections.held_shapes()
    unused = [geometry for geometry in GEOMETRIES if geometry in shared]
    if scored != {"box"} or not unused:
        return []
    cause = (
        f"These are the figures of the boxes. Both sides also hold {' and '.join(IN_WORDS[name] for name in unused)}."
    )
    remedy = f"To score those, add {' or '.join(f'`-g {name}`' for name in unused)}, or set `geometry`."
    return [Note.of("unused-shapes", len(unused), "", cause, remedy=remedy, setting="geometry")]
