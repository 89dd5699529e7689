"""Finds keypoints in another unit or frame than the image's pixels."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np

from detbench.base.arrays import Flags, Floats
from detbench.check.misread.boxes import beyond_fractions
from detbench.check.misread.fit import best_reading, better_readings
from detbench.check.misread.readings import Reading, points_in_other_unit
from detbench.check.misread.sample import MATCH_IOU, Sample
from detbench.check.misread.verdict import Advice, Settings, misread, only
from detbench.check.misread.views import at_input_size
from detbench.geometry.keypoints import KeypointOverlap
from detbench.schema.dataset import Dataset
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.shapes.keypoints import Keypoints

MAX_DETECTIONS = 200
SIGMA = 0.07  # about the mean of COCO's, and so fit for any skeleton
MARGIN = 0.25  # of a box's size, by which its points may leave it
PROBLEM = "the keypoints look misread"
CODE = "misread-keypoints"


class PoseSample(Sample):
    """Its `iou` is an OKS."""

    @cached_property
    def iou(self) -> Floats:
        objects = _points(self.truth).take(self.object_row)
        detected = _points(self.detections).in_units(objects.normalized, self.image_sizes())
        overlap = KeypointOverlap((SIGMA,) * objects.values.shape[1])
        pairs = np.flatnonzero(objects.labelled.any(axis=1))
        prepared = overlap.prepare(objects, np.abs(self.object_boxes.areas()))
        oks = np.zeros(len(objects))
        with np.errstate(over="ignore", invalid="ignore"):
            oks[pairs] = overlap.between(overlap.prepare(detected), self.detection_row[pairs], prepared, pairs, None)
        return np.fmax(oks, 0)

    def with_boxes(self, boxes: Boxes) -> Sample:
        """The points move with their box."""
        old = self.detections.boxes.to("xywh")[:, None]  # (rows, 1, 4)
        new = boxes.to("xywh")[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            xy = (_xy(self.detections) - old[..., :2]) / old[..., 2:] * new[..., 2:] + new[..., :2]
        return replace(self, detections=_with_xy(replace(self.detections, boxes=boxes), xy))


class Frame(NamedTuple):
    """Another meaning of x and y."""

    manner: str
    remedy: Settings | Advice
    apply: Callable[[Dataset], Dataset]


def keypoints_of(dataset: Dataset) -> Keypoints | None:
    keypoints = cast(Keypoints | None, dataset.shapes.get("keypoints"))
    return None if keypoints is None or keypoints.missing().all() else keypoints


def _points(dataset: Dataset) -> Keypoints:
    return cast(Keypoints, dataset.shapes["keypoints"])


def _xy(dataset: Dataset) -> Floats:
    return _points(dataset).values[:, :, :2]


def _with_xy(dataset: Dataset, xy: Floats) -> Dataset:
    """They are in the unit of the dataset's boxes."""
    values = np.concatenate([xy, _points(dataset).values[:, :, 2:]], axis=2)
    return replace(dataset, shapes={"keypoints": Keypoints(values, dataset.boxes.normalized)})


def _frames(dataset: Dataset) -> Iterator[Frame]:
    """The likelier come first."""
    normalized = dataset.boxes.normalized

    def in_other_unit(rows: Dataset) -> Dataset:
        sizes = rows.images.known_sizes()[rows.image, None]
        return _with_xy(rows, _xy(rows) / sizes if normalized else _xy(rows) * sizes)

    def from_box(as_fractions: bool, rows: Dataset) -> Dataset:
        boxes = rows.boxes.to("xywh")[:, None]
        return _with_xy(rows, boxes[..., :2] + _xy(rows) * (boxes[..., 2:] if as_fractions else 1))

    manner, rescale = points_in_other_unit(normalized)
    yield Frame(manner, {"normalized": not normalized} if dataset.boxes_derived else rescale, in_other_unit)
    remedy = Advice("Write each point as x and then y, on both sides")
    yield Frame("With x and y exchanged", remedy, lambda rows: _with_xy(rows, _xy(rows)[:, :, ::-1]))
    if not dataset.boxes_derived:
        remedy = Advice("Add the top left corner of its box to each point")
        yield Frame("Counted from the corner of their box", remedy, partial(from_box, False))
        remedy = Advice("Multiply each point by the size of its box, and add the box's top left corner")
        yield Frame("Read as fractions of their box", remedy, partial(from_box, True))


def by_keypoints(sample: Sample) -> Sample | None:
    """None unless both sides have the same points."""
    objects = keypoints_of(sample.truth)
    detected = keypoints_of(sample.detections)
    if objects is None or detected is None or objects.values.shape[1] != detected.values.shape[1]:
        return None
    if isinstance(sample, PoseSample):
        return sample
    return PoseSample.of(sample.truth, sample.detections, np.flatnonzero(~detected.missing())[:MAX_DETECTIONS])


def check_keypoints(sample: Sample) -> None:
    """An untrained model's points can lie anywhere, so those of detections are judged by fit."""
    if (poses := by_keypoints(sample)) is not None:
        _check_fit(poses)
    if keypoints_of(sample.detections) is not None:
        _check_range(sample.detections)


def _check_fit(poses: Sample) -> None:
    detections = poses.detections
    spanned = replace(detections, boxes=_points(detections).enclosing(), boxes_derived=True)
    is_judged = poses.matched | ~_on_unlabelled_object(poses, spanned)
    if poses.matched.sum() >= 0.6 * is_judged.sum() > 0 or (poses.top_quarter_iou() >= 0.8).mean() >= 0.6:
        return

    def apply(frame: Frame, sample: Sample) -> Sample:
        return replace(sample, detections=frame.apply(sample.detections))

    readings = [
        Reading(poses, partial(apply, frame), frame.manner, frame.remedy, CODE) for frame in _frames(detections)
    ]
    better = better_readings(readings) or better_readings(at_input_size(replace(poses, detections=spanned), False))
    if best := best_reading(better):
        evidence = (
            f"{only(poses.matched)} of the {len(detections):,} most confident detections have their points near an "
            f"object's. {best.manner}, {best.outcome.matched.mean():.0%} do"
        )
        raise misread(detections, PROBLEM, evidence, best.remedy, best.code)


def _on_unlabelled_object(poses: Sample, spanned: Dataset) -> Flags:
    """(detections,): whether the points span an object that has no labelled point, and so are where they belong."""
    by_box = Sample(poses.truth, spanned, poses.detection_row, poses.object_row, poses.object_boxes)
    is_unlabelled = ~_points(poses.truth).take(poses.object_row).labelled.any(axis=1)  # (pairs,)
    return np.isin(np.arange(len(spanned)), poses.detection_row[is_unlabelled & (by_box.iou >= MATCH_IOU)])


def check_points_alone(dataset: Dataset) -> None:
    """Points lie in their own box."""
    if keypoints_of(dataset) is None or dataset.boxes_derived:
        return
    rows = dataset.take(np.flatnonzero(_points(dataset).labelled.any(axis=1)))
    if len(rows) < 3 or (stated := _share_in_box(rows)) > 0.6:
        return
    if np.isnan(rows.images.known_sizes()[rows.image]).any():
        _check_range(rows)
    for frame in _frames(rows):
        if (other := _share_in_box(frame.apply(rows))) >= 0.95:
            evidence = f"{stated:.0%} of them lie in or near their own box. {frame.manner}, {other:.0%} do"
            raise misread(dataset, PROBLEM, evidence, frame.remedy, CODE)


def _share_in_box(rows: Dataset) -> float:
    boxes = rows.boxes.to("cxcywh")[:, None]
    inside = np.abs(_xy(rows) - boxes[..., :2]) <= (0.5 + MARGIN) * boxes[..., 2:]  # (rows, points, 2)
    return float(inside[_points(rows).labelled].all(axis=1).mean())


def _check_range(rows: Dataset) -> None:
    """For when nothing shows what they are fractions of."""
    if rows.boxes.normalized or not (rows.boxes_derived or beyond_fractions(rows.boxes.values)):
        return
    xy = _xy(rows)[~_points(rows).missing()]
    if np.count_nonzero(xy % 1) >= 10 and np.abs(xy).max() < 1.5:
        evidence = f"They should be pixels, but none exceeds {np.abs(xy).max():g}"
        raise misread(rows, PROBLEM, evidence, Advice("Give the points in pixels of the image"), CODE)
